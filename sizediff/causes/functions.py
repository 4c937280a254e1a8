"""One function's change in detail: its bytes by outermost inlined callee, and its calls."""

from collections import Counter, defaultdict

from sizediff.causes.comparison import Comparison
from sizediff.causes.inline_trees import InlineTrees
from sizediff.model.diff import Change
from sizediff.model.explanation import OWN_CODE, UNDESCRIBED, Count, Part
from sizediff.model.facts import NOBODY, Site


def _subject_of(comparison: Comparison, row: Change) -> int | None:
    side = int(row.new > 0)
    indexes, build = (row.old_indexes, row.new_indexes)[side], comparison.builds[side]
    node = NOBODY if row.pooled or not indexes else build.facts.node_of[indexes[0]]
    return None if node == NOBODY else int(build.subject[node])


def parts_of(comparison: Comparison, trees: InlineTrees, row: Change) -> list[Part]:
    """Largest change first. They sum to the row on each side, or there are none."""
    function = _subject_of(comparison, row)
    if function is None or not trees.available:
        return []
    sizes: list[Counter[str]] = [Counter(), Counter()]
    sites: defaultdict[tuple[int, str], list[Site]] = defaultdict(list)
    for side, size in enumerate((row.old, row.new)):
        tree = trees.of(side, function)
        if comparison.builds[side].size(function) != size or (size and not tree):
            return []
        if tree:
            sizes[side][OWN_CODE] = tree.size
            for call in tree.children:
                sizes[side][call.key] += call.total
                sites[side, call.key].append(call.call or Site(None, None))
            if size > tree.total:
                sizes[side][UNDESCRIBED] = size - tree.total
    parts = [
        Part(
            key if key in (OWN_CODE, UNDESCRIBED) else trees.name(key),
            sizes[0][key],
            sizes[1][key],
            sites[0, key],
            sites[1, key],
        )
        for key in sizes[0].keys() | sizes[1].keys()
    ]
    return sorted(parts, key=lambda part: (-part.delta, part.name))


def calls_of(comparison: Comparison, row: Change) -> list[Count]:
    function = _subject_of(comparison, row)
    if function is None:
        return []
    old, new = (Counter(build.calls.of(function)) for build in comparison.builds)
    callees = filter(comparison.is_named, old.keys() | new.keys())
    counts = [Count(comparison.name(callee), old[callee], new[callee]) for callee in callees]
    return sorted(counts, key=lambda each: (-abs(each.delta), each.name))
