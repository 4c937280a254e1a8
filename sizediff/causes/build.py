"""One side of a comparison: its facts, asked by subject."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from sizediff.model.binary import Section
from sizediff.model.columns import Column, order_of
from sizediff.model.facts import NOBODY, Facts, How, NodeKind, Site


class Build:
    """A subject stays itself from one build to the next: a row, an import, a string. It may be several nodes."""

    def __init__(self, facts: Facts, subject: Column, count: int) -> None:
        self.facts, self.binary, self.nodes = facts, facts.binary, facts.nodes
        self.subject = subject  # of each node
        self._order = order_of(subject)
        self._bounds = np.append(0, np.cumsum(np.bincount(subject, minlength=count)))
        self.has: Column = np.diff(self._bounds) > 0
        self.sizes: Column = np.bincount(subject, self.nodes.size, count).astype(np.int64)
        self.calls = cache(self._calls)

    def nodes_of(self, subject: int) -> list[int]:
        nodes: list[int] = self._order[self._bounds[subject] : self._bounds[subject + 1]].tolist()
        return nodes

    def first_node(self, subject: int) -> int:
        return int(self._order[self._bounds[subject]])

    def symbols_of(self, subject: int) -> list[int]:
        """One for each of its nodes that has a name."""
        symbols = (int(self.nodes.symbol[node]) for node in self.nodes_of(subject))
        return [symbol for symbol in symbols if symbol != NOBODY]

    def size(self, subject: int) -> int:
        return int(self.sizes[subject])

    def section(self, subject: int) -> Section:
        return self.binary.sections[int(self.nodes.section[self.first_node(subject)])]

    def source(self, subject: int) -> Site | None:
        return next(filter(None, map(self.facts.debug.source, self.symbols_of(subject))), None)

    def operations(self, subjects: list[int]) -> dict[int, Column]:
        """For each function, its pieces' rows of `Facts.operations`, summed."""
        nodes = np.flatnonzero(np.isin(self.subject, subjects) & (self.nodes.kind == NodeKind.FUNCTION))
        found, at = np.unique(self.subject[nodes], return_inverse=True)
        rows = self.facts.operations(nodes)
        sums = np.zeros((len(found), rows.shape[1]), np.uint8)
        np.add.at(sums, at, rows)
        return dict(zip(found.tolist(), sums, strict=True))

    @cached_property
    def _edge_bounds(self) -> Column:
        return np.append(0, np.cumsum(np.bincount(self.facts.edges.source, minlength=len(self.nodes))))

    def references(self, subject: int) -> Iterator[tuple[int, int, int]]:
        """The nodes that a subject refers to, each with how, and how often."""
        edges, bounds = self.facts.edges, self._edge_bounds
        for node in self.nodes_of(subject):
            own = slice(bounds[node], bounds[node + 1])
            yield from zip(edges.target[own].tolist(), edges.how[own].tolist(), edges.count[own].tolist(), strict=True)

    def _calls(self, subject: int) -> Counter[int]:
        """Calls and tail calls, by the subject called."""
        calls: Counter[int] = Counter()
        for node, how, count in self.references(subject):
            if how <= How.JUMP and (callee := int(self.subject[node])) != subject:
                calls[callee] += count
        return calls

    def variables(self, subject: int) -> set[int]:
        """The variables that a function names. Inlining keeps these, whatever it does to the code."""
        used = (node for node, how, _ in self.references(subject) if how == How.ADDRESS)
        return {int(self.subject[node]) for node in used if self.nodes.kind[node] == NodeKind.VARIABLE}
