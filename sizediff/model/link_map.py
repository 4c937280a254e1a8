"""Whose bytes a linked file holds, as its linker's map tells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizediff.model.binary import Section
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
        return not self.library.startswith("[") and self.member != LITERALS

    @property
    def is_compiled(self) -> bool:
        return self.library not in (LINKER, PADDING.library, UNLISTED.library)


# These stand in for a library. The linker's members are the sections that it filled.
LINKER = "[linker]"
LTO = LinkInput("[LTO]")
PADDING = LinkInput("[padding]")
TEMPORARY = LinkInput("[temporary objects]")
UNLISTED = LinkInput("[unplaced]")
# Stands in for a member: the library's part of the strings and constants that the linker merged.
LITERALS = "[literals]"


class Contribution(NamedTuple):
    input: int  # index into LinkMap.inputs
    section: int  # index into Binary.sections
    size: int


class Stretches(NamedTuple):
    """Where in a section each input's bytes start. They reach to the next one's."""

    starts: Column
    inputs: Column


@dataclass(eq=False, repr=False)
class LinkMap:
    inputs: list[LinkInput]  # the first is UNLISTED
    contributions: list[Contribution]  # they sum to each loaded section
    symbol_inputs: Column  # for each of the binary's symbols, an index into `inputs`
    regions: list[Region]  # the linker script's MEMORY
    pools_divided: bool = False
    layout: dict[int, Stretches] = field(default_factory=dict)  # by section; a snapshot doesn't keep it

    def pools(self, sections: Sequence[Section]) -> list[Contribution]:
        """The linker's own bytes where it can have merged literals: in plain data, or among a firmware's code."""
        return [
            each
            for each in self.contributions
            if self.inputs[each.input].library == LINKER
            and sections[each.section].category in ("other-code", "other-data")
            and not sections[each.section].zero_filled
        ]

    def input_of(self, symbol: int) -> LinkInput:
        return self.inputs[int(self.symbol_inputs[symbol])]
