"""Who brought in each thing that only one build has. Every search here visits a reference a bounded number of times."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sizediff.causes.comparison import Comparison
from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY, NodeKind

# Of those who need one thing, this many are told apart.
MAX_ORIGINS = 4
# Real nameless structures nest less deeply than this.
_MAX_NESTING = 16


class Step(NamedTuple):
    """How a subject was first reached."""

    previous: int  # NOBODY for an origin that came or went itself
    how: int
    is_unused: bool = False  # it came along, or only what came along needs it


class Reach:
    """Over one side's lone subjects. `steps` lists them so that each comes after its previous one."""

    def __init__(self, targets: dict[int, dict[int, int]]) -> None:
        self.targets = targets
        self.origins: dict[int, tuple[int, ...]] = {}
        self.steps: dict[int, Step] = {}

    def search(self, origins: Sequence[int], passes: Callable[[int, int], bool], include: bool = False) -> None:
        """Follows references from origins of equal standing, as far as what earlier searches have not reached.

        `passes` says whether the way from one subject to another counts. With `include`, origins are reached too.
        """
        found: defaultdict[int, list[int]] = defaultdict(list)
        for origin in origins:
            pending = [origin]
            if include:
                found[origin].append(origin)
                self.steps.setdefault(origin, Step(NOBODY, NOBODY))
            for subject in pending:
                for target, how in self.targets.get(subject, {}).items():
                    if target in self.origins or not passes(subject, target):
                        continue
                    needers = found[target]
                    if len(needers) < MAX_ORIGINS and origin not in needers:
                        needers.append(origin)
                        self.steps.setdefault(target, Step(subject, how))
                        pending.append(target)
        self.origins |= {subject: tuple(needers) for subject, needers in found.items()}

    def take_along(self, carriers: Iterable[int], companions: Callable[[int], Iterable[int]]) -> None:
        """Gives the carriers' origins to their companions, and to what those need and have for companions in turn."""
        pending = list(carriers)
        for carrier in pending:
            needed = [each for each in companions(carrier) if self._adopt(each, carrier, NOBODY)]
            for subject in needed:
                needed += [
                    each for each, how in self.targets.get(subject, {}).items() if self._adopt(each, subject, how)
                ]
            pending += needed

    def _adopt(self, subject: int, previous: int, how: int) -> bool:
        if subject in self.origins:
            return False
        self.origins[subject], self.steps[subject] = self.origins[previous], Step(previous, how, True)
        return True

    def path_to(self, subject: int) -> list[int]:
        """From its first origin."""
        path = [subject]
        while path[-1] in self.steps and self.steps[path[-1]].previous != NOBODY:
            path.append(self.steps[path[-1]].previous)
        return path[::-1]


def lone_targets(comparison: Comparison, side: int) -> dict[int, dict[int, int]]:
    """For each subject, the unsettled lone ones that it refers to, and the most direct way in which it does."""
    build, is_open = comparison.builds[side], comparison.is_lone.copy()
    is_open[list(comparison.settled)] = False
    edges = build.facts.edges
    chosen = np.flatnonzero(is_open[build.subject][edges.target])
    columns = _holders(comparison, side)[edges.source[chosen]], build.subject[edges.target[chosen]], edges.how[chosen]
    targets: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for source, target, how in zip(*(column.tolist() for column in columns), strict=True):
        if source != target:
            targets[source][target] = min(how, targets[source].get(target, how))
    return dict(targets)


def _holders(comparison: Comparison, side: int) -> Column:
    """By node, its subject. Nameless data that both builds have stands for a user: one that stays, if any does."""
    build = comparison.builds[side]
    edges, kind, count = build.facts.edges, build.nodes.kind, len(build.nodes)
    is_lone = comparison.is_lone[build.subject]
    is_passage = ((kind == NodeKind.STRING) | (kind == NodeKind.CONSTANT)) & ~is_lone
    chosen = is_passage[edges.target]
    source, target = edges.source[chosen], edges.target[chosen]
    nodes = np.arange(count)
    user = nodes + count * (is_lone + 2 * is_passage)  # the least is the best
    for _ in range(_MAX_NESTING):
        better = user[source] < np.minimum(user[target], 2 * count)
        if not better.any():
            break
        np.minimum.at(user, target[better], user[source[better]])
        source, target = source[is_passage[source]], target[is_passage[source]]
    holders: Column = build.subject[user % max(count, 1)]
    return holders
