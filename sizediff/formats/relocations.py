"""What the readers of relocations hand on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sizediff.model.binary import Section
from sizediff.model.symbols import Column

_FIRST_ADDRESS = 0x10000
_GAP = 64  # keeps the end of one section apart from the start of the next


class Relocation(NamedTuple):
    """A place in an object's section that the linker fills in."""

    offset: int
    kind: int
    symbol: str | None  # None for a section's own symbol
    section: int | None  # where the symbol is defined, in the object's own numbering
    value: int  # the symbol's offset there
    addend: int
    width: int = 0  # bytes at `offset` that held the addend, and so say nothing more
    relative: bool = False  # counted from `offset`, in x86 code or in data


@dataclass(eq=False)
class Fixups:
    """The pointers that a loader fills in, by address. A target is an address, or an addend to a name."""

    address: Column = field(default_factory=lambda: np.zeros(0, np.int64))
    target: Column = field(default_factory=lambda: np.zeros(0, np.int64))
    name: Column = field(default_factory=lambda: np.zeros(0, np.int64))  # index into `names`; 0 is no name
    names: Sequence[str] = ("",)
    complete: bool = False  # whether every pointer in the data has a fixup

    def __post_init__(self) -> None:
        order = np.argsort(self.address, kind="stable")
        self.address, self.target, self.name = self.address[order], self.target[order], self.name[order]

    @classmethod
    def from_dict(cls, pointers: dict[int, tuple[str, int]], complete: bool) -> "Fixups":
        ids = {"": 0}
        rows = [(signed(at), signed(to), ids.setdefault(name, len(ids))) for at, (name, to) in pointers.items()]
        address, target, name = np.array(rows, np.int64).reshape(-1, 3).T
        return cls(address, target, name, list(ids), complete)


def signed(value: int, bits: int = 64) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def lay_out(sections: Sequence[Section]) -> list[int]:
    """Addresses for an object's sections, which have none yet. What is not loaded stays at 0."""
    addresses, end = [], _FIRST_ADDRESS
    for section in sections:
        addresses.append(end if section.loaded else 0)
        if section.loaded:
            end += (section.size + 2 * _GAP) // _GAP * _GAP
    return addresses
