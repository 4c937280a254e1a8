"""Sets the references of two ranges side by side, and drops those that plainly agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sizediff.equivalence.side import Side
from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY

NO_ROW = -1
_PAIRS_AT_ONCE = 1 << 13


class Pair(NamedTuple):
    """Two ranges of one size, by their addresses."""

    old: int
    new: int
    size: int


class Pairs(NamedTuple):
    old: Column
    new: Column
    size: Column

    def take(self, chosen: Column | slice) -> "Pairs":
        return Pairs(*(column[chosen] for column in self))

    def at(self, index: int) -> Pair:
        return Pair(*(int(column[index]) for column in self))


class Link(NamedTuple):
    """The rows of the two tables at one offset in a pair. One may be NO_ROW."""

    pair: int
    offset: int
    old: int
    new: int


class Links(NamedTuple):
    """Ordered by `pair`."""

    pair: Column
    offset: Column
    old: Column
    new: Column

    def take(self, chosen: Column | slice) -> "Links":
        return Links(*(column[chosen] for column in self))

    def each(self) -> Iterator[Link]:
        return map(Link, *(column.tolist() for column in self))

    def of(self, pair: int) -> "Links":
        return self.take(slice(*self.pair.searchsorted((pair, pair + 1))))

    @property
    def is_lone(self) -> Column:
        lone: Column = (self.old == NO_ROW) | (self.new == NO_ROW)
        return lone


def open_links(sides: Sequence[Side], pairs: Pairs) -> Links:
    """All but those that lead to the same offset in the same function or variable."""
    parts = [Links(*np.zeros((4, 0), np.int64))]
    for first in range(0, len(pairs.size), _PAIRS_AT_ONCE):
        links = _side_by_side(sides, pairs.take(slice(first, first + _PAIRS_AT_ONCE)))
        is_open = links.is_lone
        both = links.take(~is_open)
        (was, before), (now, after) = named_targets(sides[0], both.old), named_targets(sides[1], both.new)
        is_open[~is_open] = (was == NOBODY) | (was != now) | (before != after)
        parts.append(links._replace(pair=links.pair + first).take(is_open))
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


def named_targets(side: Side, rows: Column) -> tuple[Column, Column]:
    """The subject that each row leads into, or NOBODY, and how far."""
    to = side.table.to[rows]
    node = np.where(side.table.name[rows] == 0, side.nodes_at(to), NOBODY)
    return side.subject[node], to - side.start[node]


def _side_by_side(sides: Sequence[Side], pairs: Pairs) -> Links:
    bases = np.cumsum(pairs.size) - pairs.size
    found = []
    for side, start in zip(sides, pairs[:2], strict=True):
        pair, row = side.targets.rows_in(start, pairs.size)
        found.append((pair, side.table.where[row] - start[pair], row))
    old, new = (bases[pair] + offset for pair, offset, _ in found)
    # An object may have several relocations at one place.
    partner = new.searchsorted(old) + np.arange(len(old)) - old.searchsorted(old)
    partner[np.append(new, -1)[np.minimum(partner, len(new))] != old] = len(new)
    is_lone = np.ones(len(new) + 1, bool)
    is_lone[partner] = False
    pair, offset, row = (column[is_lone[:-1]] for column in found[1])
    ours, theirs = (*found[0], np.append(found[1][2], NO_ROW)[partner]), (pair, offset, np.full(len(row), NO_ROW), row)
    links = Links(*map(np.concatenate, zip(ours, theirs, strict=True)))
    return links.take(np.argsort(links.pair, kind="stable"))
