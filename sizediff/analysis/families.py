"""Finds changed functions that share an unqualified name, which usually share a cause."""

from collections import defaultdict
from collections.abc import Iterable

from sizediff.model.diff import Change, Family
from sizediff.names.signature import unqualified


def find_families(rows: Iterable[Change]) -> list[Family]:
    members = defaultdict(list)
    for row in rows:
        if row.kind == "function" and row.status != "unchanged" and not row.pooled:
            members[family_name(row.plain_name)].append((row.old, row.new, abs(row.new - row.old)))
    families = []
    for name, family in members.items():
        if len(family) > 1:
            olds, news, changes = zip(*family, strict=True)
            families.append(Family(f"*::{name}", sum(olds), sum(news), len(family), max(changes)))
    return sorted(families, key=lambda family: (family.old - family.new, family.name))


def family_name(name: str) -> str:
    """A Rust closure or shim has no name of its own, so it goes by its function's as well."""
    if not name.endswith("}"):
        return unqualified(name)
    end = len(name)
    while name.endswith("}", 0, end) and (start := name.rfind("::{", 0, end)) > 0:
        end = start
    return unqualified(name[:end]) + name[end:]
