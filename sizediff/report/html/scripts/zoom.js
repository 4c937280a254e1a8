// A zoom is a trail of steps, and each step keeps the rows that have one of its `keys` at its `depth`.
// Each zoom is an entry in the browser's history, so Back undoes it and a reload keeps it.

const keyAt = (row, depth) => row.path[depth] ?? row;
const isWithin = (row, trail) => trail.every(({ keys, depth }) => keys.has(keyAt(row, depth)));
const depthAfter = (trail) => trail.filter((step) => step.type === "scope").length;
const trailTo = (binary) => [{ type: "scope", label: binary, keys: new Set([binary]), depth: 0 }];

class Zoom {
  // `rows` must stay in one order, since the history names a row by its place there.
  constructor(rows, onChange) {
    Object.assign(this, { rows, onChange, places: new Map(rows.map((row, place) => [row, place])) });
    this.restore();
    addEventListener("popstate", () => {
      this.restore();
      onChange();
    });
  }

  restore() {
    const keyOf = (saved) => (typeof saved === "string" ? saved : this.rows[saved]);
    this.trail = (history.state ?? []).map((step) => ({ ...step, keys: new Set(step.keys.map(keyOf)) }));
  }

  to(trail) {
    const saved = trail.map(({ type, label, depth, keys }) => ({
      type,
      label,
      depth,
      keys: [...keys].map((key) => this.places.get(key) ?? key),
    }));
    if (JSON.stringify(saved) !== JSON.stringify(history.state ?? [])) history.pushState(saved, "");
    this.trail = trail;
    this.onChange();
  }
}
