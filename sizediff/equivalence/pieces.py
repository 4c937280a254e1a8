"""Pairs the pieces of functions and variables, for the judge to compare."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sizediff.equivalence.links import Pairs
from sizediff.equivalence.side import Side
from sizediff.model.columns import Column, runs_of, spread


class Paired(NamedTuple):
    pairs: Pairs
    owner: Column  # of each pair, as an index into the subjects that were given
    unlike: Column  # a mask of those subjects whose pieces differ in number or size, and so have no pairs

    def whose(self, chosen: Column) -> Column:
        """From a mask of pairs to a mask of subjects."""
        found: Column = np.bincount(self.owner[chosen], minlength=len(self.unlike)) > 0
        return found


class Pieces:
    """One build's nodes by subject, as they are numbered when it is made. Those of one are ordered by size."""

    def __init__(self, side: Side) -> None:
        self.side = side
        nodes = np.flatnonzero(side.is_compared)
        self.nodes = nodes[np.lexsort((side.extent[nodes], side.subject[nodes]))]
        self._subjects = side.subject[self.nodes]

    def counts(self, subjects: Column) -> Column:
        counts: Column = self._subjects.searchsorted(subjects, "right") - self._subjects.searchsorted(subjects)
        return counts

    def of(self, subjects: Column) -> tuple[Column, Column]:
        """Their nodes, and for each the index of its subject."""
        counts = self.counts(subjects)
        nodes = self.nodes[spread(self._subjects.searchsorted(subjects), counts)]
        return nodes, runs_of(counts)

    def first(self, subjects: Column) -> Column:
        nodes: Column = self.nodes[self._subjects.searchsorted(subjects)]
        return nodes

    def sizes(self, subjects: Column) -> Column:
        nodes, owner = self.of(subjects)
        return np.bincount(owner, self.side.image.symbols.size[self.side.symbol[nodes]], len(subjects)).astype(np.int64)

    @property
    def subjects(self) -> Column:
        return np.unique(self._subjects)


def pair_pieces(pieces: Sequence[Pieces], olds: Column, news: Column) -> Paired:
    """Of each old subject with the new one at its index."""
    old, new = (each.side for each in pieces)
    unlike = pieces[0].counts(olds) != pieces[1].counts(news)
    chosen = np.flatnonzero(~unlike)
    (was, owner), (now, _) = pieces[0].of(olds[chosen]), pieces[1].of(news[chosen])
    owner = chosen[owner]
    unlike[owner[old.extent[was] != new.extent[now]]] = True
    was, now, owner = (column[~unlike[owner]] for column in (was, now, owner))
    # A variable whose size is inferred may be seen to end sooner in one build.
    return Paired(Pairs(old.start[was], new.start[now], np.minimum(old.size[was], new.size[now])), owner, unlike)
