"""A Mach-O object's relocations. Names follow <mach-o/reloc.h>."""

import struct
from functools import cached_property

from sizediff.formats.macho.file import MachOFile
from sizediff.formats.macho.symbols import N_SECT, N_TYPE, symbol_table
from sizediff.formats.relocations import Relocation, signed
from sizediff.formats.source import byte_order

_ARM64_RELOC_ADDEND, _R_SCATTERED = 10, 0x80000000
_RELOC_VANILLA, _RELOC_PAIR = 0, 1  # on every 32-bit machine


class MachORelocations:
    def __init__(self, file: MachOFile) -> None:
        self.file = file

    @cached_property
    def _symbols(self) -> list[tuple[str, int | None, int]]:
        entries, strings = symbol_table(self.file)
        names, sections = self.file.source.strings(strings, entries["n_strx"]), self.file.sections
        return [
            (name, number - 1, value - sections[number - 1].address)
            if kind & N_TYPE == N_SECT and 0 < number <= len(sections)
            else (name, None, 0)
            for name, (_, kind, number, _, value) in zip(names, entries.tolist(), strict=True)
        ]

    def of(self, section: int) -> list[Relocation]:
        file = self.file
        if section >= len(file.headers) or not file.headers[section].nreloc:
            return []
        header, extra = file.headers[section], 0
        found: list[Relocation] = []
        table = file.source.read(header.reloff, 8 * header.nreloc, "the relocations")
        data = file.source.read(header.offset, file.sections[section].file_size, "a relocated section")
        intel = file.arch.startswith(("x86", "i386"))
        for offset, info in struct.iter_unpack(file.order + "II", table):
            if offset & _R_SCATTERED and not file.wide:  # the bytes and `info` together say where it leads
                if offset >> 24 & 0xF == _RELOC_PAIR and found:
                    found.append(Relocation(found[-1].offset, offset & ~_R_SCATTERED, None, None, 0, info))
                else:
                    found.append(Relocation(offset & 0xFFFFFF, offset >> 24, None, None, 0, info))
                continue
            number, relative, external, kind = info & 0xFFFFFF, bool(info >> 24 & 1), info >> 27 & 1, info >> 28
            if kind == _RELOC_PAIR and not file.wide and not file.arch.startswith("arm64"):
                # It has no place or symbol of its own, but holds the other half of the last entry's addend.
                if found:
                    found.append(Relocation(found[-1].offset, kind, None, None, 0, offset))
                continue
            if file.arch.startswith("arm64") and kind == _ARM64_RELOC_ADDEND:
                extra = signed(number, 24)
                continue
            width = 1 << (info >> 25 & 3) if intel or kind == _RELOC_VANILLA else 0
            addend = extra + int.from_bytes(data[offset : offset + width], byte_order(file.order), signed=True)
            if relative and intel:
                addend += -4 if external and file.wide else header.addr + offset
            target: tuple[str | None, int | None, int] = None, None, 0
            if external and number < len(self._symbols):
                target = self._symbols[number]
            elif external or number > len(file.sections):
                raise file.source.damaged("a relocation names a symbol or section that doesn't exist")
            elif number:
                target, addend = (None, number - 1, 0), addend - file.sections[number - 1].address
            found.append(Relocation(offset, kind, *target, addend, width, relative and intel))
            extra = 0
        return found
