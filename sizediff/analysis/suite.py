"""Pairs the binaries of two folders, and sums up their comparisons."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from sizediff.model.binary import CATEGORIES, TOTALS, Notice
from sizediff.model.diff import Change, Diff, Group, RegionUse, Sizes, Totals
from sizediff.model.suite import ROW_LISTS, BinaryResult, Folder, Ranking, Suite, SuiteFamily, SuiteRow

_HASH = re.compile(r"[-_.](?=[a-f]*\d)[0-9a-f]{7,}(?=[-_.]|$)")
_VERSION = re.compile(r"[-_.]v?\d+(?=[-_.]|$)")
_LIBRARY = re.compile(r"\.(?:so|dylib|dll|pyd|a|lib|rlib)(?:[-.]|$)", re.IGNORECASE)


def pair_names(
    olds: Mapping[str, Sequence[str]], news: Mapping[str, Sequence[str]]
) -> list[tuple[str | None, str | None]]:
    """Each side gives its paths, with the links to each.

    They pair by path; then by a link's path; then by path without hashes and a library's version. The last two
    passes pair only what leaves one on each side.
    """
    left = dict(olds), dict(news)
    pairs: list[tuple[str | None, str | None]] = []
    passes: list[Callable[[str, Sequence[str]], Iterable[str]]] = [
        lambda name, _: [name],
        lambda name, links: [name, *links],
        lambda name, _: [_unversioned(name)],
    ]
    for keys_of in passes:
        candidates: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for number, side in enumerate(left):
            for name, links in side.items():
                for key in keys_of(name, links):
                    candidates[key][number].append(name)
        for removed, added in candidates.values():
            if len(removed) == len(added) == 1 and removed[0] in left[0] and added[0] in left[1]:
                pairs.append((removed[0], added[0]))
                del left[0][removed[0]], left[1][added[0]]
    pairs += [(name, None) for name in left[0]] + [(None, name) for name in left[1]]
    return sorted(pairs, key=lambda pair: pair[1] or pair[0] or "")


def _unversioned(path: str) -> str:
    folder, _, name = path.rpartition("/")
    name = _HASH.sub("", name)
    return f"{folder}/{_VERSION.sub('', name) if _LIBRARY.search(name) else name}"


@dataclass
class Summary:
    """What is kept of one pair."""

    binary: BinaryResult
    warnings: list[Notice]
    accounting: list[Sizes] = field(default_factory=list)
    rows: dict[str, Ranking[SuiteRow]] = field(default_factory=dict)
    families: Ranking[SuiteFamily] = field(default_factory=lambda: Ranking(0))
    groups: list[Group] = field(default_factory=list)
    regions: list[RegionUse] = field(default_factory=list)


def summarise(diff: Diff, old_name: str | None, new_name: str | None, keep: int) -> Summary:
    name = new_name or old_name or ""
    growth = diff.totals["image"].delta
    if old_name is None or new_name is None:
        status = "added" if new_name else "removed"
    elif growth:
        status = "grown" if growth > 0 else "shrunk"
    else:
        differs = any(row.status != "unchanged" for row in diff.unfiltered) or any(
            t.delta for t in diff.totals.values()
        )
        status = "changed" if differs else "unchanged"
    binary = BinaryResult(name, status, diff.totals, old_name if old_name != name else None)
    summary = Summary(
        binary, diff.warnings, diff.accounting, regions=[replace(use, binary=name) for use in diff.regions]
    )
    if status in ("added", "removed"):  # its every function would top the list
        return summary
    listed = defaultdict(list)
    for row in diff.symbols:
        direction = "grew" if row.new > row.old else "shrank"
        listed[
            "same-size" if row.new == row.old else direction if row.kind == "function" else f"data-{direction}"
        ].append(row)
    for key, rows in listed.items():
        ranking: Ranking[Change] = Ranking(keep)
        ranking.add(rows)
        summary.rows[key] = Ranking(keep, [_detached(row, name) for row in ranking.items], ranking.rest)
    summary.families = Ranking(keep)
    summary.families.add(
        SuiteFamily(each.name, each.old, each.new, each.count, each.largest, name)
        for each in diff.families
        if each.delta > 0 and each.is_telling
    )
    summary.groups = diff.groups or []
    return summary


def _detached(row: Change, binary: str) -> SuiteRow:
    return SuiteRow(**{each.name: getattr(row, each.name) for each in fields(SuiteRow)[:-1]}, binary=binary)


def build_suite(old: Folder, new: Folder, summaries: Iterable[Summary], keep: int, by: str | None) -> Suite:
    """Takes the summaries one at a time, so that only the top rows are ever held."""
    rows: dict[str, Ranking[SuiteRow]] = {key: Ranking(keep) for key in ROW_LISTS}
    families: Ranking[SuiteFamily] = Ranking(keep)
    accounting = {name: Sizes(name, 0, 0) for name in CATEGORIES}
    groups: dict[str, Group] = {}
    binaries, warnings, regions = [], [], []
    for summary in summaries:
        binaries.append(summary.binary)
        warnings += summary.warnings
        regions += summary.regions
        families.absorb(summary.families)
        for key, ranking in summary.rows.items():
            rows[key].absorb(ranking)
        for part in summary.accounting:
            _add(accounting[part.name], part, "old", "new")
        for group in summary.groups:
            total = groups.setdefault(group.name, Group(group.name, 0, 0, 0, 0, 0))
            _add(total, group, "old", "new", "count", "old_count", "new_count")
    families.sort()
    for ranking in rows.values():
        ranking.sort()
    binaries.sort(key=lambda binary: -binary.totals["image"].delta if binary.totals else 0)

    known = {name: [binary.totals[name] for binary in binaries if binary.totals] for name in TOTALS}
    logs = {name: [math.log(each.new / each.old) for each in known[name] if each.old and each.new] for name in TOTALS}
    return Suite(
        old=old,
        new=new,
        binaries=binaries,
        totals=Totals({n: Sizes(n, sum(t.old for t in known[n]), sum(t.new for t in known[n])) for n in TOTALS}),
        accounting=list(accounting.values()),
        geomean_percent={n: 100 * math.expm1(math.fsum(logs[n]) / len(logs[n])) if logs[n] else None for n in TOTALS},
        geomean_count={name: len(logs[name]) for name in TOTALS},
        rows=rows,
        grown_families=families,
        regions=regions,
        warnings=list(dict.fromkeys(warnings)),
        groups=sorted(groups.values(), key=lambda group: (-group.delta, group.name)) if by else None,
        by=by,
    )


def _add(total: Sizes, part: Sizes, *attributes: str) -> None:
    for name in attributes:
        setattr(total, name, getattr(total, name) + getattr(part, name))
