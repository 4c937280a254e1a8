"""The debug sections of one object. Damage in them raises one of DAMAGE, which the callers turn into a warning."""

import struct
from collections import Counter
from collections.abc import Callable
from typing import Literal

from sizediff.formats.source import decode

# Entries can all name one long list or table. Real ones are read about once each.
MAX_READS_PER_BYTE = 16
_DWARF64 = 0xFFFFFFFF


class DwarfError(Exception):
    """The debug info can't be used, and the message says why."""


DAMAGE = (DwarfError, IndexError, KeyError, ValueError, TypeError, OverflowError, struct.error)


class Sections:
    """Each is read when first needed, and is empty if missing. Names lack the `.debug_`."""

    def __init__(self, read: Callable[[str], bytes], order: Literal["little", "big"]) -> None:
        self._read, self.order = read, order
        self._data: dict[str, bytes] = {}
        self._bytes_read = Counter[str]()

    def __getitem__(self, name: str) -> bytes:
        if name not in self._data:
            self._data[name] = self._read(name)
        return self._data[name]

    def number(self, data: bytes, at: int, width: int) -> int:
        if at + width > len(data):
            raise DwarfError("an offset lies outside its section")
        return int.from_bytes(data[at : at + width], self.order)

    def length(self, data: bytes, at: int) -> tuple[int, int, int]:
        """Where a unit's contents start and end, and the width of its offsets."""
        length, start, width = self.number(data, at, 4), at + 4, 4
        if length == _DWARF64:
            length, start, width = self.number(data, start, 8), at + 12, 8
        if start + length > len(data):
            raise DwarfError("a unit runs past the end of its section")
        return start, start + length, width

    def string(self, name: str, at: int) -> str:
        table = self[name]
        return decode(table[at : table.index(0, at)])

    def count_read(self, name: str, size: int) -> None:
        """Keeps the time spent on a section in proportion to the file."""
        self._bytes_read[name] += size
        if self._bytes_read[name] > MAX_READS_PER_BYTE * (len(self[name]) + len(self["info"])):
            raise DwarfError(f"its entries use the same parts of .debug_{name} over and over")
