"""Whose bytes a linked file holds, as its linker's map tells."""

from dataclasses import dataclass
from typing import NamedTuple

from sizediff.model.columns import Column
from sizediff.model.diff import Region


class LinkInput(NamedTuple):
    """An archive and its member. An object that was linked on its own is a library without members."""

    library: str
    member: str = ""

    @property
    def name(self) -> str:
        return f"{self.library}({self.member})" if self.member else self.library

    @property
    def is_file(self) -> bool:
        return not self.library.startswith("[")


# These stand in for a library. The linker's members are the sections that it filled.
LINKER = "[linker]"
LTO = LinkInput("[LTO]")
PADDING = LinkInput("[padding]")
TEMPORARY = LinkInput("[temporary objects]")
UNLISTED = LinkInput("[unplaced]")


class Contribution(NamedTuple):
    input: int  # index into LinkMap.inputs
    section: int  # index into Binary.sections
    size: int


@dataclass(eq=False, repr=False)
class LinkMap:
    inputs: list[LinkInput]
    contributions: list[Contribution]  # they sum to each loaded section
    symbol_inputs: Column  # for each of the binary's symbols, an index into `inputs`
    regions: list[Region]  # the linker script's MEMORY

    def input_of(self, symbol: int) -> LinkInput:
        return self.inputs[int(self.symbol_inputs[symbol])]
