"""The report of `show`."""

from collections.abc import Callable, Iterator, Sequence

from sizediff.model.diff import Change, Inventory, Sizes
from sizediff.report.data import Json, binary_json
from sizediff.report.document import Document, Figure, Heading, Item, Row, Table, cut, plural, sizes_table
from sizediff.report.views.diff import CATEGORY_NAMES, describe, lists_json, place_json, regions_table, row_notes


def document(inventory: Inventory, top: int) -> Document:
    diff = inventory.diff

    def table(
        title: str,
        items: Sequence[Item],
        top: int,
        note: Callable[[Item], Sequence[str]] = lambda _: (),
        of: str = "image",
    ) -> Table:
        def figures(item: Sizes) -> tuple[Figure, ...]:
            whole = diff.totals[of].new
            return item.size, f"{item.size / whole:.1%}" if whole else None

        return sizes_table(title, items, top, note, (Heading("size"), Heading(f"of {of}", "word")), figures)

    totals = Table("Totals", [Heading("size")], [Row((each.size,), each.name) for each in diff.totals.values()])
    parts = [Sizes(CATEGORY_NAMES[each.name], 0, each.size) for each in diff.accounting if each.size]
    accounting = table("What the file holds", sorted(parts, key=lambda each: -each.size), 0, of="file")
    totals.own_names = accounting.own_names = True
    report = Document()
    report.say(*describe(diff.new))
    report.add(totals, regions_table(diff.regions, top, has_baseline=False), accounting)
    if diff.new.coverage != "full":
        report.add(table("Sections", [each for each in diff.sections if each.size], top, of="file"))
    if diff.groups is not None:
        noun = "instance" if diff.by == "template" else "row"
        report.add(table(f"By {diff.by}", diff.groups, top, lambda group: [plural(group.count, noun)]))
        return report
    report.add(table("Families", diff.families, top, lambda family: [plural(family.count, "function")]))
    note = row_notes(diff.symbols, with_status=False)
    for kind, title in (("function", "Functions"), ("data", "Data")):
        rows = [row for row in diff.symbols if row.kind == kind]
        report.add(table(f"{title}: {len(rows):,}", rows, top, note))
    return report


def to_json(inventory: Inventory, top: int) -> Json:
    def row_json(row: Change) -> Json:
        return {"name": row.name, "kind": row.kind, "size": row.size, "symbols": row.new_symbols, **place_json(row)}

    lists = lists_json(inventory.diff, top, lambda item: {"size": item.size}, row_json)
    return {"binary": binary_json(inventory.diff.new), **lists}


def csv_rows(inventory: Inventory, top: int) -> Iterator[Sequence[object]]:
    diff = inventory.diff
    if diff.groups is not None:
        groups, rest = cut(diff.groups, top)
        yield "name", "count", "size"
        yield from ((group.name, group.count, group.size) for group in groups)
        if rest:
            yield f"[{rest.name}]", sum(group.count for group in diff.groups[top:]), rest.size
        return
    rows, rest = cut(diff.symbols, top)
    yield "name", "kind", "size", "section", "file", "member", "inferred"
    yield from ((row.name, row.kind, row.size, *place_json(row).values()) for row in rows)
    if rest:
        yield f"[{rest.name}]", "remainder", rest.size, None, None, None, None
