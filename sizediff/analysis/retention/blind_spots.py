"""What code reaches without naming it: by its distance from a neighbour, or through a table of a runtime's."""

import re
from functools import cached_property

import numpy as np

from sizediff.model.columns import Column, spread
from sizediff.model.facts import ANCHOR_REACH, Edges, Facts, How, NodeKind
from sizediff.model.reasons import Doubt
from sizediff.names.unstable import is_go

_THREAD_LOCAL_SECTION = re.compile(r"\.t(?:data|bss|ls)\b|.*__thread_(?:data|bss)$")
_MOST_NEW_EDGES = 1 << 22


def kept_by_users(facts: Facts) -> Edges:
    """The edges, with a variable that is reached from its neighbour's address kept by whoever takes that address.

    The neighbour doesn't keep it: without the neighbour, the address would be that of the next variable.
    """
    edges, count = facts.edges, len(facts.nodes)
    follows = (edges.how == How.ONWARD.value) & (edges.target == edges.source + 1)
    follows[follows] = facts.nodes.kind[edges.target[follows]] == NodeKind.VARIABLE
    if not follows.any():
        return edges
    is_follower = np.zeros(count, bool)
    is_follower[edges.target[follows]] = True
    head = np.maximum.accumulate(np.where(is_follower, 0, np.arange(count)))
    lengths = np.bincount(head[is_follower], minlength=count)
    uses = np.flatnonzero((lengths > 0)[edges.target])
    heads = edges.target[uses]
    if lengths[heads].sum() > _MOST_NEW_EDGES:
        return edges
    source, target = np.repeat(edges.source[uses], lengths[heads]), spread(heads + 1, lengths[heads])
    # A root needs no users, and an entry of a list that points to the list's start is none.
    is_replaced = np.isin(head, heads[head[edges.source[uses]] != heads]) & ~np.isin(head, facts.roots.node)
    kept, new = ~(follows & is_replaced[edges.target]), is_replaced[target] & (head[source] != head[target])
    added = source[new], target[new], np.full(new.sum(), How.ONWARD), np.ones(new.sum())
    columns = [
        np.concatenate((own[kept], more.astype(own.dtype)))
        for own, more in zip((edges.source, edges.target, edges.how, edges.count), added, strict=True)
    ]
    order = np.argsort(columns[0], kind="stable")
    return Edges(*(column[order] for column in columns))


class BlindSpots:
    def __init__(self, facts: Facts, is_reached: Column) -> None:
        self._facts, self._is_reached = facts, is_reached

    def doubt(self, node: int) -> Doubt | None:
        """Why a node that nothing is seen to refer to may be in use all the same."""
        nodes, binary = self._facts.nodes, self._facts.binary
        if nodes.kind.item(node) == NodeKind.FUNCTION:
            return "go-method" if self._is_go else None
        if nodes.kind.item(node) != NodeKind.VARIABLE or binary.relocatable:
            return None
        if _THREAD_LOCAL_SECTION.match(binary.sections[nodes.section.item(node)].name):
            return "thread-local"
        return "neighbour" if binary.has_section_anchors and self._is_near_anchor(node) else None

    @cached_property
    def _is_go(self) -> bool:
        return is_go(self._facts.binary.symbols.names)

    def _is_near_anchor(self, node: int) -> bool:
        """Any data whose address code takes may hold an anchor, and distances from one go both ways."""
        sections, place = self._facts.nodes.section, int(self._anchors.searchsorted(node))
        return any(
            sections[anchor] == sections[node]
            and self._bytes_before[max(anchor, node)] - self._bytes_before[min(anchor, node) + 1] < ANCHOR_REACH
            for anchor in self._anchors[max(place - 1, 0) : place + 1].tolist()
        )

    @cached_property
    def _anchors(self) -> Column:
        edges = self._facts.edges
        taken = np.unique(edges.target[(edges.how == How.ADDRESS.value) & self._is_reached[edges.source]])
        anchors: Column = taken[~np.isin(self._facts.nodes.kind[taken], (NodeKind.FUNCTION, NodeKind.CODE))]
        return anchors

    @cached_property
    def _bytes_before(self) -> Column:
        return np.append(0, np.cumsum(self._facts.nodes.size, dtype=np.int64))
