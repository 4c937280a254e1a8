"""The facts about one binary, each worked out from its file on first use."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

import numpy as np

from sizediff.formats.tables import Ranges, Tables
from sizediff.model.binary import Binary
from sizediff.model.columns import Column, mix
from sizediff.model.facts import Charges, DebugInfo, Edges, Facts, Nodes, Roots
from sizediff.program.image import Image, require_bytes
from sizediff.program.operations import count_operations
from sizediff.program.owners.entries import joined, read_tables
from sizediff.program.owners.graph import find_edges, find_roots
from sizediff.program.owners.ownership import Ownership
from sizediff.program.owners.ranges import starts_run
from sizediff.program.references import References, find_references


@contextmanager
def open_facts(binary: Binary) -> Iterator[Facts]:
    """`binary` has one architecture."""
    if binary.sections:
        require_bytes(binary, "finding causes")
    with ExitStack() as stack:
        yield FileFacts(binary, stack)


class FileFacts:
    def __init__(self, binary: Binary, stack: ExitStack) -> None:
        self.binary, self._stack = binary, stack
        self.image = Image(binary, stack)

    @cached_property
    def _tables(self) -> Tables:
        return read_tables(self.image)

    @cached_property
    def references(self) -> References:
        functions = joined(self._tables.functions, Ranges)
        return find_references(self.image, np.concatenate((functions.start, functions.start + functions.size)))

    @cached_property
    def _owned(self) -> Ownership:
        return Ownership(self.image, self._tables, self.references)

    @property
    def nodes(self) -> Nodes:
        return self._owned.nodes

    @property
    def node_of(self) -> Column:
        return self._owned.node_of

    @property
    def charges(self) -> Charges:
        return self._owned.charges

    @cached_property
    def edges(self) -> Edges:
        return find_edges(self._owned)

    @cached_property
    def roots(self) -> Roots:
        return find_roots(self._owned)

    @cached_property
    def debug(self) -> DebugInfo:
        from sizediff.program.debug_info import DwarfDebugInfo

        return DwarfDebugInfo(self.binary, self._stack)

    @property
    def follows_code(self) -> bool:
        return self.references.follows_code

    def fingerprints(self, nodes: Column) -> Column:
        owned = self._owned
        checksums = np.zeros(len(nodes), np.int64)
        chosen = np.flatnonzero(nodes < len(owned.start))
        chosen = chosen[np.argsort(nodes[chosen], kind="stable")]
        section = self.nodes.section[nodes[chosen]]
        for group in np.split(chosen, np.flatnonzero(starts_run(section)))[1:]:
            checksums[group] = self._checksums(nodes[group])
        return mix(checksums << 32 ^ self.nodes.size[nodes]).astype(np.uint32)

    def _checksums(self, nodes: Column) -> list[int]:
        """Of ascending nodes in one section."""
        owned, section = self._owned, int(self.nodes.section[nodes[0]])
        start, end = owned.start[nodes], owned.end[nodes]
        low, stored_end = int(start[0]), int(owned.line.bases[section]) + self.image.sections[section].file_size
        size = min(int(end.max()), stored_end) - low
        if size <= 0:
            return [0] * len(nodes)
        data = self.references.blanked(int(owned.line.addresses_of(start[:1])[0]), size).data
        bounds = zip((start - low).tolist(), (end - low).tolist(), strict=True)
        return [zlib.crc32(data[first:last]) for first, last in bounds]

    def operations(self, nodes: Column) -> Column:
        owned = self._owned
        placed = nodes < len(owned.start)
        starts, sizes = np.zeros((2, len(nodes)), np.int64)
        starts[placed] = owned.line.addresses_of(owned.start[nodes[placed]])
        sizes[placed] = (owned.end - owned.start)[nodes[placed]]
        return count_operations(self.references, starts, sizes)
