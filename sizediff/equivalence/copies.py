"""Finds which old function is which new one by their bodies, where their names don't tell."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import product

import numpy as np

from sizediff.equivalence.judge import Judge
from sizediff.equivalence.links import Pairs, named_targets
from sizediff.equivalence.pieces import Pieces, pair_pieces
from sizediff.model.columns import Column, mix
from sizediff.model.facts import NOBODY

_MAX_RIVALS = 16  # of one outline, on a side, that are each compared with each


def find_renamed(judge: Judge, pieces: Sequence[Pieces], lone: Sequence[Column]) -> Column:
    """Pairs of a removed and an added subject that no other one is like. The sides then have one number for each."""
    keys = [
        _outlines(each, subjects, np.concatenate(lone)).tolist() for each, subjects in zip(pieces, lone, strict=True)
    ]
    pairs = _rivals(lone, keys)
    if not len(pairs):
        return pairs
    old, new = judge.sides
    own = old.subject, new.subject
    # They may call each other. So at first any is taken for any, then all as renamed until one turns out not to be.
    anyone = max(int(subject.max()) for subject in own) + 1
    old.subject, new.subject = (np.where(np.isin(own[at], lone[at]), anyone, own[at]) for at in (0, 1))
    pairs = pairs[_are_same(judge, pieces, pairs)]
    olds, news = (Counter(column.tolist()) for column in pairs.T)
    pairs = pairs[np.array([olds[was] == news[now] == 1 for was, now in pairs.tolist()], bool)]
    while True:
        numbers = np.append(np.arange(anyone), NOBODY)
        numbers[pairs[:, 0]] = pairs[:, 1]
        old.subject, new.subject = numbers[own[0]], own[1]
        confirmed: Column = pairs[_are_same(judge, pieces, pairs)]
        if len(confirmed) == len(pairs):
            return confirmed
        pairs = confirmed


def changed_pairs(judge: Judge, pairs: Pairs) -> Column:
    """A mask of those that differ, and did not merely trade places with another of their name and size."""
    differs = judge.differing(pairs)
    chosen, keys = np.flatnonzero(differs), []
    for side, start in zip(judge.sides, pairs[:2], strict=True):
        symbols, own = side.image.symbols, side.symbol[side.nodes_at(start[chosen])]
        names = [side.targets.key(side.image.stem(name)) for name in symbols.names.take(own)]
        files = map(symbols.file_of, own.tolist())
        keys.append(list(zip(names, files, pairs.size[chosen].tolist(), strict=True)))
    rivals = _rivals((chosen, chosen), keys)
    was, now = rivals[rivals[:, 0] != rivals[:, 1]].T
    same = ~judge.differing(Pairs(pairs.old[was], pairs.new[now], pairs.size[now]))
    taken = set()
    for old, new in zip(was[same].tolist(), now[same].tolist(), strict=True):
        if differs[new] and old not in taken:
            differs[new] = False
            taken.add(old)
    return differs


def _are_same(judge: Judge, pieces: Sequence[Pieces], pairs: Column) -> Column:
    paired = pair_pieces(pieces, pairs[:, 0], pairs[:, 1])
    same: Column = ~(paired.unlike | paired.whose(judge.differing(paired.pairs)))
    return same


def _rivals(subjects: Sequence[Column], keys: Sequence[Sequence[Hashable]]) -> Column:
    """A row for each old and new number that have one key."""
    groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for at in (0, 1):
        for subject, key in zip(subjects[at].tolist(), keys[at], strict=True):
            groups[key][at].append(subject)
    pairs = [pair for group in groups.values() if max(map(len, group)) <= _MAX_RIVALS for pair in product(*group)]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _outlines(pieces: Pieces, subjects: Column, lone: Column) -> Column:
    """What a function's copy has in common with it: its bytes, and the lasting names and the C strings that it uses."""
    side = pieces.side
    nodes, owner = pieces.of(subjects)
    start, size = side.start[nodes], side.size[nodes]
    holder, rows = side.targets.rows_in(start, size)
    subject, _ = named_targets(side, rows)
    marks = np.where(np.isin(subject, lone), NOBODY, subject).astype(np.uint64)
    to = side.table.to[rows]
    lengths = np.where(side.table.name[rows] == 0, side.string_sizes(to), 0)
    marks[lengths > 0] = side.digests(to[lengths > 0], lengths[lengths > 0])
    outlines = np.zeros(len(subjects), np.uint64)
    np.add.at(outlines, owner, mix(side.digests(start, size)))
    np.add.at(outlines, owner[holder], mix(marks + mix(side.table.where[rows] - start[holder])))
    return outlines
