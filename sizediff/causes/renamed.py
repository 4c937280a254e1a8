"""Pairs a removed and an added row that are one thing under two names, so that neither is said to come or go."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from sizediff.model.columns import Column
from sizediff.model.diff import Change
from sizediff.model.facts import NOBODY, Facts
from sizediff.names.signature import split, unqualified

# Smaller bodies are often equal by chance, so they need the same users too.
_LEAST_TELLING_SIZE = 32
# A renamed caller is known only once it has been paired, so each round reaches one call further.
_MAX_ROUNDS = 8
# A function that was renamed and edited keeps its users and this much of what it does.
_LEAST_LIKENESS = 0.7
_LEAST_OPERATIONS = 6


def joined_row(removed: Change, added: Change) -> Change:
    return replace(added, status="renamed", old=removed.old, old_indexes=removed.old_indexes, old_name=removed.name)


def find_renamed(facts: Sequence[Facts], subject: Sequence[Column], rows: dict[int, Change]) -> list[tuple[int, int]]:
    """Each pair's old subject and new one."""
    lone = [
        [number for number, row in rows.items() if row.status == status and not row.pooled and row.delta]
        for status in ("removed", "added")
    ]
    if not lone[0] or not lone[1]:
        return []
    return _Search([_Lone(*side) for side in zip(facts, subject, lone, strict=True)], rows).run()


class _Lone:
    """The subjects that only one build has."""

    def __init__(self, facts: Facts, subject: Column, lone: list[int]) -> None:
        self.facts, self.unpaired = facts, dict.fromkeys(lone)
        is_lone = np.isin(subject, lone, kind="table")
        nodes = np.flatnonzero(is_lone)
        self.nodes: defaultdict[int, list[int]] = defaultdict(list)
        self.body: defaultdict[int, int] = defaultdict(int)
        columns = (column.tolist() for column in (nodes, subject[nodes], facts.fingerprints(nodes)))
        for node, number, fingerprint in zip(*columns, strict=True):
            self.nodes[number].append(node)
            self.body[number] += fingerprint
        self.users: defaultdict[int, set[int]] = defaultdict(set)
        chosen = is_lone[facts.edges.target]
        ends = (subject[column[chosen]].tolist() for column in (facts.edges.source, facts.edges.target))
        for user, number in zip(*ends, strict=True):
            if user not in (number, NOBODY):
                self.users[number].add(user)


class _Search:
    def __init__(self, sides: list[_Lone], rows: dict[int, Change]) -> None:
        self.sides, self.rows = sides, rows
        self.pairs: dict[int, int] = {}

    def run(self) -> list[tuple[int, int]]:
        old, new = (
            {number: unqualified(self.rows[number].plain_name) for number in side.unpaired} for side in self.sides
        )
        shared = set(old.values()) & set(new.values())
        templates = {
            number: split(self.rows[number].plain_name).template
            for number, name in (old | new).items()
            if name in shared
        }

        def body(side: _Lone, number: int) -> Hashable:
            return side.body[number] if abs(self.rows[number].delta) >= _LEAST_TELLING_SIZE else None

        def both(first: Hashable, second: Hashable) -> Hashable:
            return (first, second) if first and second else None

        self._pair(lambda side, number: both(side.body[number], templates.get(number)), in_order=True)
        self._pair(body)
        for _ in range(_MAX_ROUNDS):
            before = len(self.pairs)
            self._pair(lambda side, number: both(side.body[number], self._users(side, number)), in_order=True)
            self._pair(lambda side, number: both(templates.get(number), self._users(side, number)))
            if len(self.pairs) == before:
                break
        self._pair(lambda _, number: templates.get(number))
        self._pair_edited()
        return list(self.pairs.items())

    def _users(self, side: _Lone, number: int) -> frozenset[int]:
        return frozenset([self.pairs.get(user, user) for user in side.users[number]])

    def _groups(self, key: Callable[[_Lone, int], Hashable]) -> list[tuple[list[int], list[int]]]:
        groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for at, side in enumerate(self.sides):
            for number in side.unpaired:
                if found := key(side, number):
                    groups[self.rows[number].kind, found][at].append(number)
        return [group for group in groups.values() if len(group[0]) == len(group[1])]

    def _pair(self, key: Callable[[_Lone, int], Hashable], in_order: bool = False) -> None:
        """Only where one on each side has a key, or with `in_order`, as many on each."""
        for group in self._groups(key):
            if in_order or len(group[0]) == 1:
                olds, news = (sorted(side, key=lambda number: self.rows[number].plain_name) for side in group)
                for was, now in zip(olds, news, strict=True):
                    self._join(was, now)

    def _pair_edited(self) -> None:
        groups = self._groups(self._users)
        pairs = [
            (olds[0], news[0]) for olds, news in groups if len(olds) == 1 and self.rows[olds[0]].kind == "function"
        ]
        if not pairs or not all(side.facts.follows_code for side in self.sides):
            return
        old, new = (
            side.facts.operations(np.array([side.nodes[number][0] for number in numbers])).astype(np.int64)
            for side, numbers in zip(self.sides, zip(*pairs, strict=True), strict=True)
        )
        common, larger = np.minimum(old, new).sum(axis=1), np.maximum(old.sum(axis=1), new.sum(axis=1))
        for at in np.flatnonzero((common >= _LEAST_OPERATIONS) & (common >= _LEAST_LIKENESS * larger)).tolist():
            self._join(*pairs[at])

    def _join(self, was: int, now: int) -> None:
        self.pairs[was] = now
        del self.sides[0].unpaired[was], self.sides[1].unpaired[now]
