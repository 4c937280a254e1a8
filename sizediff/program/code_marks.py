"""What a linker or an assembler notes about code: where it is ARM, Thumb or data, and the global pointer."""

import struct
from bisect import bisect_right
from collections import defaultdict
from functools import cache, cached_property

import numpy as np

from sizediff.formats.elf import file as elf
from sizediff.formats.elf.relocations import ElfRelocations
from sizediff.formats.elf.symbols import STT_FUNC, symbol_table
from sizediff.formats.macho.relocations import MachORelocations
from sizediff.program.image import Image, Span

# As in the names of ELF's mapping symbols.
ARM, THUMB, DATA, CODE = "a", "t", "d", "x"
_LC_DATA_IN_CODE = 0x29
_GLOBAL_POINTER = b"__global_pointer$\0"


class CodeMarks:
    def __init__(self, image: Image) -> None:
        self.image = image
        self._marks = cache(self._read)
        self.usual = THUMB if image.binary.format != "elf" else ARM

    def runs(self, span: Span) -> list[tuple[int, int, str]]:
        """The span cut where its kind changes: start and end from its own start, and the kind."""
        member = self.image.sections[span.section].member
        marks = self._marks(member).get(span.section - self.image.members[member].start, [])
        first = bisect_right(marks, (span.offset, "~"))
        inside = marks[first : bisect_right(marks, (span.offset + span.size, ""))]
        starts = [0, *(offset - span.offset for offset, _ in inside)]
        kinds = [marks[first - 1][1] if first else self.usual, *(kind for _, kind in inside)]
        return [run for run in zip(starts, [*starts[1:], span.size], kinds, strict=True) if run[0] < run[1]]

    def _read(self, member: int) -> dict[int, list[tuple[int, str]]]:
        reader, marks = self.image.reader(member), defaultdict[int, dict[int, str]](dict)
        if isinstance(reader, ElfRelocations) and not self.image.binary.arch.startswith(("x", "i")):
            _read_mapping_symbols(reader.file, marks)
        elif isinstance(reader, MachORelocations) and (command := reader.file.command(_LC_DATA_IN_CODE, "II")):
            file = reader.file
            table = file.source.read(command[0], command[1] // 8 * 8, "the data-in-code table")
            base = 0 if self.image.binary.relocatable else self.image.base
            for offset, length, _ in struct.iter_unpack(file.order + "IHH", table):
                for index, section in enumerate(file.sections):
                    if 0 <= (at := base + offset - section.address) < section.size:
                        marks[index][at] = DATA
                        marks[index].setdefault(at + length, self.usual)
        return {section: sorted(kinds.items()) for section, kinds in marks.items()}

    @cached_property
    def global_pointer(self) -> int | None:
        """RISC-V's `gp`."""
        reader = self.image.reader(0)
        if not isinstance(reader, ElfRelocations) or not (index := reader.file.find(elf.SHT_SYMTAB)):
            return None
        entries, _ = symbol_table(reader.file, index)
        at = reader.file.contents(reader.file.headers[index].sh_link, "the symbols' names").find(_GLOBAL_POINTER)
        return next(iter(entries["st_value"][entries["st_name"].astype(np.int64) == at].tolist()), None)


def _read_mapping_symbols(file: elf.ElfFile, marks: defaultdict[int, dict[int, str]]) -> None:
    index = file.find(elf.SHT_SYMTAB) or file.find(elf.SHT_DYNSYM)
    if not index:
        return
    entries, sections = symbol_table(file, index)
    strings = np.frombuffer(file.contents(file.headers[index].sh_link, "the symbols' names") + bytes(3), np.uint8)
    at = np.minimum(entries["st_name"].astype(np.int64), len(strings) - 3)
    values = entries["st_value"].astype(np.uint64)
    if file.e_type != elf.ET_REL:
        values = values - np.array([header.sh_addr for header in file.headers], np.uint64)[sections]
    if file.e_machine == elf.EM_ARM:
        functions = entries["st_info"] & 0xF == STT_FUNC
        for section, value in zip(sections[functions].tolist(), values[functions].tolist(), strict=True):
            marks[section][value & ~1] = THUMB if value & 1 else ARM
    chosen = (
        (strings[at] == ord("$")) & np.isin(strings[at + 1], list(b"atdx")) & np.isin(strings[at + 2], list(b"\0.r"))
    )
    columns = (column[chosen].tolist() for column in (sections, values, strings[at + 1]))
    for section, value, letter in zip(*columns, strict=True):
        marks[section][value] = chr(letter)
