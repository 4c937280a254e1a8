"""Finds changed functions that share an unqualified name, which usually share a cause."""

from collections import defaultdict
from collections.abc import Iterable

from sizediff.model.diff import Change, Family
from sizediff.names.signature import unqualified


def find_families(rows: Iterable[Change]) -> list[Family]:
    members = defaultdict(list)
    for row in rows:
        if row.kind == "function" and row.status != "unchanged" and not row.pooled:
            members[family_name(row.plain_name)].append(row)
    families = [
        Family(
            f"*::{name}",
            sum([row.old for row in family]),
            sum([row.new for row in family]),
            len(family),
            max([abs(row.new - row.old) for row in family]),
        )
        for name, family in members.items()
        if len(family) > 1
    ]
    return sorted(families, key=lambda family: (family.old - family.new, family.name))


def family_name(name: str) -> str:
    """A Rust closure or shim has no name of its own, so it goes by its function's as well."""
    if not name.endswith("}"):
        return unqualified(name)
    end = len(name)
    while name.endswith("}", 0, end) and (start := name.rfind("::{", 0, end)) > 0:
        end = start
    return unqualified(name[:end]) + name[end:]
