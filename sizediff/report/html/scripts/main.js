// Holds what the reader has chosen, and keeps the treemap and the table on the same rows.

function explore({ rows, omitted }) {
  const [search, kind, status, chip] = ["search", "kind", "status", "family"].map(byId);
  const order = { key: null, isDescending: true };
  let trail = [];
  let family = null;

  document.body.classList.toggle("few-rows", rows.length < FIRST_PAGE);
  const table = new RowTable({ onSort: sortBy });
  const treemap = new Treemap({ onZoom: zoomTo, onPick: (row) => table.reveal(row) });

  function refresh() {
    const tests = [
      kind.value && ((row) => row.kind === kind.value),
      status.value && ((row) => row.status === status.value),
      family && ((row) => row.kind === "function" && row.status !== "unchanged" && row.own === family),
      search.value.trim() && searchFor(search.value),
    ].filter(Boolean);
    const chosen = rows.filter((row) => isWithin(row, trail) && tests.every((test) => test(row)));
    const beyond = tests.length ? [] : omitted.filter((rest) => isWithin(rest, trail));
    const part = chosen.length < rows.length ? `${grouped(chosen.length)} of ` : "";
    const unknown = omitted.length ? `; ${grouped(sum(omitted).count)} more are beyond --top` : "";
    byId("count").textContent = part + plural(rows.length, "row") + unknown;
    chip.hidden = !family;
    chip.textContent = `*::${family}`;
    table.show(chosen, beyond);
    treemap.show(chosen.concat(beyond), trail);
  }

  function sortBy(key) {
    order.isDescending = key === order.key ? !order.isDescending : key !== "order";
    order.key = key;
    const sign = order.isDescending ? -1 : 1;
    rows.sort((a, b) => sign * (a[key] - b[key]) || b.delta - a.delta || a.order - b.order);
    table.markSorted(key, order.isDescending);
    refresh();
  }

  function zoomTo(steps) {
    trail = steps;
    refresh();
  }

  function pickFamily(picked) {
    family = picked.textContent.slice("*::".length);
    search.value = kind.value = status.value = "";
    // Between folders, a family belongs to one binary, which its note names.
    const binary = picked.parentElement.querySelector(".note code")?.textContent;
    zoomTo(binary ? [{ type: "scope", label: binary, keys: new Set([binary]), depth: 0 }] : []);
    chip.focus({ preventScroll: true });
    byId("symbols").scrollIntoView();
  }

  if (hasBaseline) status.append(...[...new Set(rows.map((row) => row.status))].sort().map((each) => new Option(each)));
  for (const control of [search, kind, status]) control.addEventListener("input", refresh);
  for (const each of document.querySelectorAll(".family")) each.addEventListener("click", () => pickFamily(each));
  chip.addEventListener("click", () => {
    family = null;
    refresh();
    search.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.target === search || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape" && trail.length) zoomTo(trail.slice(0, -1));
    if (event.key === "/") {
      event.preventDefault();
      search.focus();
    }
  });
  sortBy("delta");
}

byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

if (byId("packed-rows")) explore(await loadRows());
