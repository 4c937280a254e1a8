"""Joins a removed and an added function that differ only in their parameters."""

from collections import defaultdict

from sizediff.model.diff import Change
from sizediff.names.signature import last_component, split


def join_renames(changes: list[Change]) -> list[Change]:
    removed, added = (
        [each for each in changes if each.status == status and each.kind == "function" and _has_parameters(each)]
        for status in ("removed", "added")
    )
    if not removed or not added:
        return changes
    # A function's own name is quick to find, and rules out most.
    own_names = [
        [last_component(each.plain_name) or split(each.plain_name).path[-1] for each in side]
        for side in (removed, added)
    ]
    on_both_sides = set(own_names[0]) & set(own_names[1])
    candidates: defaultdict[str, tuple[list[Change], list[Change]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate((removed, added)):
        for change, own_name in zip(side, own_names[number], strict=True):
            if own_name in on_both_sides and (signature := split(change.plain_name)).tail:
                candidates[signature.qualified][number].append(change)
    pairs = [(olds[0], news[0]) for olds, news in candidates.values() if len(olds) == len(news) == 1]
    pairs = [(old, new) for old, new in pairs if None in (old.file, new.file) or old.file == new.file]
    changes = rename(changes, pairs)
    for old, new in pairs:
        # Only the return type is spelled another way, as in each new version of libc++.
        if split(old.plain_name).tail == split(new.plain_name).tail:
            new.status = "grown" if new.delta > 0 else "shrunk" if new.delta else "unchanged"
            new.old_name = None
    return changes


def rename(changes: list[Change], pairs: list[tuple[Change, Change]]) -> list[Change]:
    """Turns each pair of a removed and an added row into one renamed row."""
    for removed, added in pairs:
        added.status, added.old, added.old_indexes = "renamed", removed.old, removed.old_indexes
        added.old_name = removed.name
    absorbed = {removed for removed, _ in pairs}
    return [change for change in changes if change not in absorbed]


def _has_parameters(change: Change) -> bool:
    binary, index = change.lead
    return "(" in change.plain_name and not binary.symbols.names[index].startswith(("_R", "__R"))
