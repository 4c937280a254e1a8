"""Sums rows by where they belong, to show where a long tail sits."""

from collections import defaultdict
from collections.abc import Callable

from sizediff.analysis.instances import count_instances, template_of
from sizediff.model.binary import Binary
from sizediff.model.diff import Change, Group
from sizediff.model.suite import SuiteRow
from sizediff.model.symbols import NO_FILE
from sizediff.names.signature import split

UNPLACED = "[unplaced]"
GLOBAL_SCOPE = "[global]"


def namespace_path(row: Change | SuiteRow) -> tuple[str, ...]:
    """The scopes around a row, outermost first."""
    return (UNPLACED,) if row.pooled else split(row.plain_name).scopes or (GLOBAL_SCOPE,)


def _namespace(row: Change) -> str | None:
    if row.pooled:
        return None
    signature = split(row.plain_name)
    scopes = signature.scopes
    if signature.separator == ".":
        scopes = scopes[:1]  # Go's package, Swift's module
    return "::".join(scopes) or GLOBAL_SCOPE


def _file(row: Change) -> str | None:
    binary, index = row.lead
    units = binary.symbols.unit
    if row.pooled or units is None or units[index] < 0:
        return row.file
    return binary.symbols.files[int(units[index])]


def _units_by_file_entry(*binaries: Binary) -> dict[str, str]:
    """A file entry has no folders, and a unit has. They are one file where only one unit has that name."""
    paths = defaultdict(set)
    for symbols in (part.symbols for binary in binaries for part in binary.parts):
        for unit in set() if symbols.unit is None else set(symbols.unit.tolist()) - {NO_FILE}:
            paths[symbols.files[unit].rpartition("/")[2]].add(symbols.files[unit])
    return {name: found.pop() for name, found in paths.items() if len(found) == 1}


_PLACES: dict[str, Callable[[Change], str | None]] = {
    "namespace": _namespace,
    "template": lambda row: None if row.pooled else template_of(row.plain_name),
    "file": _file,
    "member": lambda row: row.member,
    "section": lambda row: row.section,
}
GROUPINGS = tuple(_PLACES)


def group_rows(rows: list[Change], by: str, old: Binary, new: Binary) -> list[Group]:
    units = _units_by_file_entry(old, new) if by == "file" else {}
    members = defaultdict(list)
    for row in rows:
        place = _PLACES[by](row)
        members[units.get(place, place) if place else UNPLACED].append(row)
    groups = [
        Group(
            name,
            sum(row.old for row in group),
            sum(row.new for row in group),
            len(group),
            sum(row.status != "added" for row in group),
            sum(row.status != "removed" for row in group),
        )
        for name, group in members.items()
    ]
    if by == "template":
        before, after = (count_instances(binary, members.keys() - {UNPLACED}) for binary in (old, new))
        for group in groups:
            if group.name != UNPLACED:
                group.old_count, group.new_count = before[group.name], after[group.name]
    return sorted(groups, key=lambda group: (-group.delta, group.name))
