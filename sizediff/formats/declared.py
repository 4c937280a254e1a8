"""What a reader hands on: the file's own statements, before any size is inferred."""

from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from sizediff.model.binary import Coverage, Member, Notice, Section
from sizediff.model.symbols import NO_FILE, Column

UNKNOWN_SIZE = -1
# Keeps every sum of sizes inside 64 bits.
MAX_TOTAL_SIZE = 1 << 56


def _no_rows() -> Column:
    return np.zeros(0, np.int64)


@dataclass(eq=False)
class DeclaredSymbols:
    """Columns as in model.Symbols. `flags` holds FUNCTION, WEAK, LOCAL, UNTYPED and SECONDARY."""

    names: list[str] = field(default_factory=list)
    section: Column = field(default_factory=_no_rows)
    offset: Column = field(default_factory=_no_rows)
    size: Column = field(default_factory=_no_rows)  # UNKNOWN_SIZE asks for it to be inferred
    flags: Column = field(default_factory=_no_rows)
    file: Column = field(default_factory=_no_rows)
    files: list[str] = field(default_factory=list)

    @classmethod
    def from_rows(cls, rows: list[tuple[str, int, int, int, int]]) -> "DeclaredSymbols":
        """From (name, section, offset, size, flags), for formats that are read a symbol at a time."""
        columns = np.array([row[1:] for row in rows], np.int64).reshape(-1, 4).T.copy()
        section, offset, size, flags = columns
        return cls([row[0] for row in rows], section, offset, size, flags, np.full(len(rows), NO_FILE))

    def where(self, keep: Column) -> "DeclaredSymbols":
        if keep.all():
            return self
        columns = (column[keep] for column in (self.section, self.offset, self.size, self.flags, self.file))
        section, offset, size, flags, file = columns
        return DeclaredSymbols(
            list(compress(self.names, keep.tolist())), section, offset, size, flags, file, self.files
        )


@dataclass(eq=False)
class Places:
    """Positions in sections."""

    section: Column = field(default_factory=_no_rows)
    offset: Column = field(default_factory=_no_rows)


class Table(NamedTuple):
    """Bytes of the file that are in no section, such as Mach-O's symbol table."""

    name: str
    offset: int
    size: int
    category: str
    member: int = 0


@dataclass(eq=False)
class Declared:
    format: str
    arch: str
    file_size: int
    sections: list[Section]
    symbols: DeclaredSymbols
    coverage: Coverage
    members: list[Member] = field(default_factory=list)  # empty for a file that is one object
    tables: list[Table] = field(default_factory=list)
    function_starts: Places = field(default_factory=Places)  # one without a symbol becomes an unnamed function
    boundaries: Places = field(default_factory=Places)  # they end an inferred size, and start nothing
    has_locals: bool = True
    name_prefix: str = ""
    relocatable: bool = False
    build_id: str | None = None
    warnings: list[Notice] = field(default_factory=list)
