"""What, besides the bytes of its sections, decides how a file runs or links."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizediff.formats.source import Source
from sizediff.model.binary import Section

APPENDED = "the data after its last section"
# Linker scripts for firmware name the build ID's section as they like. If it holds more, that is among the facts.
BUILD_ID_SECTION = re.compile(r"(?:\.note)?(?:\.gnu|\.go)?[._]build.?id", re.IGNORECASE)
_SEPARATOR = re.compile(r"[.$]")


class Stamp(NamedTuple):
    """Bytes in a section that say only which build it is."""

    section: int
    offset: int
    size: int


@dataclass
class Headers:
    facts: dict[str, object] = field(default_factory=dict)  # by what a message calls them
    entries: dict[str | None, int] = field(default_factory=dict)  # addresses of exports; None is the entry point
    stamps: list[Stamp] = field(default_factory=list)
    room: int = 0  # bytes before the code that hold the build ID or point to the signature
    # Sections of an object that hold distances to its code without relocations, which its debug info lengthens.
    unrelocated_distances: list[int] = field(default_factory=list)
    # By section: what it is paired by, where its name also holds a symbol's.
    plain_names: dict[int, str] = field(default_factory=dict)


class Global(NamedTuple):
    section: int | None  # None if it is defined elsewhere, absolute or common
    value: int
    traits: object  # binding, visibility and the like


@dataclass
class Linkage:
    globals: dict[str, Global] = field(default_factory=dict)
    section_names: Sequence[str] = ()  # as in the file
    section_traits: Sequence[object] = ()
    symbol_words: frozenset[str] = frozenset()  # how the names of its symbols start

    def placement(self, section: int) -> list[str]:
        """A section's name without the symbol's name that -ffunction-sections adds. The linker sorts by the rest."""
        words = _SEPARATOR.split(self.section_names[section])
        return next((words[:at] for at in range(2, len(words)) if words[at].lstrip("_") in self.symbol_words), words)


def is_part_of_program(section: Section) -> bool:
    counts = section.loaded or section.category == "unwind"
    return counts and bool(section.size) and not section.filler and not BUILD_ID_SECTION.fullmatch(section.name)


def first_words(names: Iterable[str]) -> frozenset[str]:
    """With the empty one, for the labels that start with a dot and are in no symbol table."""
    return frozenset(["", *(_SEPARATOR.split(name, 1)[0].lstrip("_") for name in names)])


def appended(source: Source, ends: Iterable[int], limit: int = 0) -> bytes:
    """What follows the last of a file's parts, as installers and single-file bundles add."""
    start = min(max(ends, default=0), source.size)
    return source.read(start, max((limit or source.size) - start, 0), APPENDED)
