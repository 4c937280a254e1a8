"""Ranges of positions, in columns."""

from typing import NamedTuple

import numpy as np

from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY
from sizediff.program.references.layout import last_before


class Cover(NamedTuple):
    """Ascending ranges that share no position, each with its owner's number."""

    start: Column
    end: Column
    owner: Column

    def find(self, positions: Column) -> Column:
        """The index of the range that holds each position, or NOBODY."""
        if not len(self.start):
            return np.full(len(positions), NOBODY)
        last = last_before(self.start, positions)
        return np.where((last >= 0) & (positions < self.end[last]), last, NOBODY)

    def owners(self, positions: Column) -> Column:
        return pick(self.owner, self.find(positions))

    def where(self, keep: Column) -> "Cover":
        return Cover(self.start[keep], self.end[keep], self.owner[keep])


def pick(values: Column, indexes: Column) -> Column:
    """`values[indexes]`, where NOBODY picks NOBODY."""
    picked: Column = np.append(values, NOBODY)[indexes]
    return picked


def starts_run(values: Column) -> Column:
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return is_first


def spread(starts: Column, counts: Column) -> Column:
    """The `count` numbers from each `start` on, in one column."""
    numbers: Column = np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return numbers


def flatten(start: Column, end: Column) -> Cover:
    """Owners are indexes into the arguments. A shared position goes to the range that starts last, then the shorter."""
    order = np.flatnonzero(end > start)
    order = order[np.argsort(start[order], kind="stable")]
    start, end = start[order], end[order]
    inside = np.zeros(len(order) + 1, bool)
    inside[1:-1] = start[1:] < np.maximum.accumulate(end)[:-1]
    tangled = inside[:-1] | inside[1:]
    cover = Cover(start, end, order)
    if not tangled.any():
        return cover
    rivals = cover.where(tangled)
    return merged(cover.where(~tangled), _untangle(rivals.where(np.lexsort((-rivals.end, rivals.start)))))


def merged(*covers: Cover) -> Cover:
    joined = Cover(*(np.concatenate(column) for column in zip(*covers, strict=True)))
    return joined.where(np.argsort(joined.start, kind="stable"))


def _untangle(rivals: Cover) -> Cover:
    starts, ends = rivals.start.tolist(), rivals.end.tolist()
    pieces, open_ranges, position = [], list[int](), 0
    for number, boundary in enumerate([*starts, max(ends)]):
        while open_ranges and position < boundary:
            innermost = open_ranges[-1]
            stop = min(ends[innermost], boundary)
            if stop > position:
                pieces.append((position, stop, innermost))
                position = stop
            if ends[innermost] <= position:
                open_ranges.pop()
        position = boundary
        open_ranges.append(number)
    start, end, number_of = np.array(pieces, np.int64).T
    return Cover(start, end, rivals.owner[number_of])


def gaps(cover: Cover, bases: Column, ends: Column) -> Cover:
    """What a cover leaves of the sections between `bases` and `ends`. A gap's owner is its section."""
    start = np.sort(np.concatenate((bases, cover.end)), kind="stable")
    end = np.sort(np.concatenate((cover.start, ends)), kind="stable")
    keep = end > start
    return Cover(start[keep], end[keep], np.searchsorted(ends, start[keep]))
