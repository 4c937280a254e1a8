"""The counted sections laid end to end, so that one number, a position, says where any byte is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sizediff.formats.relocations import signed
from sizediff.formats.tables import NOWHERE
from sizediff.model.columns import Column
from sizediff.program.image import Image, Span

_BATCH_BYTES = 1 << 22
_BETWEEN_SECTIONS = b"\xfe"  # neither text nor fill


class Batch(NamedTuple):
    """The bytes from position `low` on. Those that the file doesn't store may be missing from the end."""

    low: int
    data: bytes
    chosen: slice


class Line:
    """A spare position after each section keeps ranges in neighbouring sections apart."""

    def __init__(self, image: Image) -> None:
        self.image, sections = image, image.sections
        self.sizes = np.array([each.size if each.total else 0 for each in sections], np.int64)
        self.ends = np.cumsum(self.sizes + 1) - 1
        self.bases = self.ends - self.sizes
        self.addresses = np.array([signed(address) for address in image.addresses], np.int64)
        self.executable = np.array([each.executable for each in sections], bool)
        # .tbss takes no addresses of its own.
        placed = np.flatnonzero((self.sizes > 0) & np.array([each.name != ".tbss" for each in sections], bool))
        self._placed = placed[np.argsort(self.addresses[placed], kind="stable")]

    def positions(self, addresses: Column) -> Column:
        """NOWHERE for an address in no section."""
        if not len(self._placed):
            return np.full(len(addresses), NOWHERE)
        section = self._placed[np.searchsorted(self.addresses[self._placed], addresses, "right") - 1]
        offsets = addresses - self.addresses[section]
        return np.where((offsets >= 0) & (offsets < self.sizes[section]), self.bases[section] + offsets, NOWHERE)

    def sections(self, positions: Column) -> Column:
        return np.searchsorted(self.ends, positions)

    def addresses_of(self, positions: Column) -> Column:
        addresses: Column = positions + (self.addresses - self.bases)[self.sections(positions)]
        return addresses

    def read(self, position: int, size: int) -> bytes:
        section = int(self.ends.searchsorted(position))
        return self.image.read(Span(section, position - int(self.bases[section]), size))

    def batches(self, positions: Column) -> Iterator[Batch]:
        """The bytes around ascending positions: a large section at a time, or many small ones."""
        first = 0
        while first < len(positions):
            start = int(self.ends.searchsorted(positions[first]))
            low = int(self.bases[start])
            stop = max(int(self.ends.searchsorted(low + _BATCH_BYTES)), start + 1)
            last = int(positions.searchsorted(self.ends[stop - 1], "right"))
            parts = [self.image.read(Span(index, 0, int(self.sizes[index]))) for index in range(start, stop)]
            if len(parts) > 1:
                parts = [part.ljust(size, b"\0") for part, size in zip(parts, self.sizes[start:stop], strict=True)]
            yield Batch(low, _BETWEEN_SECTIONS.join(parts), slice(first, last))
            first = last
