// The treemap. A tile that can be zoomed into is also a step of the zoom's trail.

const LEAST_TILE_AREA = 1500; // in pixels; smaller tiles join the remainder
const LEAST_TILES = 6; // at the outermost level, so that zooming into a remainder always gets somewhere
const LEAST_FRAME = { width: 110, height: 76 }; // a scope this large shows what is in it
const MAX_NESTING = 3;
const FRAME_TITLE_HEIGHT = 19;
const LINE_HEIGHT = 14;
const GAP = 2;

// Lets a label wrap between the words of camelCase and snake_case.
const withBreaks = (label) => label.split(/(?<=[a-z])(?=[A-Z])|(?<=[a-z]_)/).flatMap((word) => [word, element("wbr")]);

function tileOf(type, label, keys, rows, depth) {
  const total = sum(rows);
  return { type, label, keys, rows, depth, ...total, weight: total.first + total.second };
}

function tilesOf(rows, depth, area, leastCount) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyAt(row, depth);
    if (groups.has(key)) groups.get(key).push(row);
    else groups.set(key, [row]);
  }
  const ranked = [];
  let whole = 0;
  for (const [key, members] of groups) {
    const weight = members.reduce((total, row) => total + Math.abs(row.delta), 0);
    ranked.push({ key, members, weight });
    whole += weight;
  }
  ranked.sort((a, b) => b.weight - a.weight);
  const fitting = ranked.filter(({ weight }) => (weight / whole) * area >= LEAST_TILE_AREA).length;
  // A long, flat tail has no tile that is large enough. Its head is drawn all the same.
  let shown = Math.max(fitting, leastCount);
  if (shown === ranked.length - 1) shown++;
  const tiles = ranked.slice(0, shown).map(({ key, members }) => {
    const [type, label] =
      typeof key === "string" ? ["scope", key]
      : key.isOmitted ? ["omitted", `${plural(key.count, "row")} beyond --top`]
      : ["leaf", key.own];
    return tileOf(type, label, new Set([key]), members, depth);
  });
  const rest = ranked.slice(shown);
  if (rest.length) {
    const keys = new Set(rest.map(({ key }) => key));
    tiles.push(tileOf("rest", `${grouped(rest.length)} more`, keys, rest.flatMap(({ members }) => members), depth));
  }
  return tiles.filter((tile) => tile.weight);
}

function describeTile(tile, trail) {
  const scopes = trail.filter((step) => step.type === "scope").map((step) => step.label);
  if (tile.type === "leaf") return `${hasBaseline ? `${grouped(tile.old)} → ${grouped(tile.new)} · ` : ""}${tile.rows[0].name}`;
  const parts = hasBaseline ? ` (${signed(tile.first)}, ${signed(-tile.second || 0)})` : "";
  return `in ${plural(tile.count, "row")}${parts} · ${[...scopes, tile.label].join(" › ")}`;
}

class Treemap {
  constructor({ onZoom, onPick }) {
    Object.assign(this, { onZoom, onPick, area: byId("treemap"), readout: byId("readout"), rows: [], trail: [] });
    this.hint = this.readout.textContent;
    this.area.addEventListener("mouseleave", () => this.readout.replaceChildren(this.hint));
    rove(this.area, () => this.outermost); // in order of size
    new ResizeObserver(() => this.width !== this.area.clientWidth && this.show(this.rows, this.trail)).observe(this.area);
  }

  show(rows, trail) {
    const hadFocus = byId("map").contains(document.activeElement);
    Object.assign(this, { rows, trail, width: this.area.clientWidth, outermost: [] });
    const { first, second } = sum(rows);
    byId("first-total").textContent = amount(first);
    byId("second-total").textContent = hasBaseline ? signed(-second || 0) : grouped(second);
    this.readout.replaceChildren(this.hint);
    this.area.replaceChildren();
    this.draw(rows, trail, { x: 0, y: 0, width: this.width + GAP, height: this.area.clientHeight + GAP }, 0);
    if (this.outermost.length) this.outermost[0].tabIndex = 0;
    else this.area.append(element("p", "", "Nothing to draw."));
    this.drawTrail();
    if (hadFocus) (this.outermost[0] ?? byId("trail").lastChild).focus({ preventScroll: true });
  }

  drawTrail() {
    const crumbs = ["all", ...this.trail.map((step) => step.label)].map((label, length) =>
      button("", () => this.onZoom(this.trail.slice(0, length)), label),
    );
    crumbs.at(-1).setAttribute("aria-current", "location");
    byId("trail").replaceChildren(...crumbs.flatMap((crumb) => ["›", crumb]).slice(1));
  }

  draw(rows, trail, box, nesting) {
    const tiles = tilesOf(rows, depthAfter(trail), box.width * box.height, nesting ? 1 : LEAST_TILES);
    layOut(tiles.map((tile) => tile.weight), box).forEach(({ x, y, width, height }, at) => {
      const tile = tiles[at];
      const isFrame =
        tile.type === "scope" && nesting < MAX_NESTING && width >= LEAST_FRAME.width && height >= LEAST_FRAME.height;
      const made = this.tileButton(tile, trail, nesting, width, height);
      made.classList.toggle("frame", isFrame);
      made.classList.toggle("odd", nesting % 2 === 1);
      const pixels = { left: x, top: y, width: Math.max(width - GAP, 1), height: Math.max(height - GAP, 1) };
      for (const [property, value] of Object.entries(pixels)) made.style[property] = `${value}px`;
      this.area.append(made);
      if (!nesting) this.outermost.push(made);
      if (!isFrame) return;
      const top = FRAME_TITLE_HEIGHT;
      const inside = { x: x + GAP, y: y + top, width: width - 2 * GAP, height: height - top - GAP };
      this.draw(tile.rows, [...trail, tile], inside, nesting + 1);
    });
  }

  tileButton(tile, trail, nesting, width, height) {
    const activate = () => {
      if (tile.type === "scope" || tile.type === "rest") this.onZoom([...trail, tile]);
      else if (nesting) this.onZoom(trail);
      else if (tile.type === "leaf") this.onPick(tile.rows[0]);
    };
    const made = button(`tile ${tile.type}`, activate);
    const figure = amount(tile.delta);
    if (width > 34 && height > 18) made.append(element("span", "", ...withBreaks(tile.label)));
    if (width > 7 * figure.length + 13 && height > 33) made.append(element("span", "", figure));
    made.classList.toggle("leaf", tile.type === "leaf" && !nesting);
    made.style.setProperty("--share", `${(100 * tile.first) / tile.weight}%`);
    made.style.setProperty("--lines", Math.max(Math.floor((height - 20) / LINE_HEIGHT), 1));
    made.style.setProperty("--toward", width > height ? "to right" : "to bottom");
    made.tabIndex = -1;
    const description = describeTile(tile, trail);
    made.setAttribute("aria-label", `${figure} ${description}`);
    for (const type of ["mouseenter", "focus"]) {
      made.addEventListener(type, () => this.readout.replaceChildren(element("b", "", figure), " ", description));
    }
    return made;
  }
}
