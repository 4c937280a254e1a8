"""A Mach-O object's relocations, and the pointers that dyld fills in. Names follow <mach-o/reloc.h> and loader.h."""

import struct
from collections.abc import Iterator
from functools import cached_property

from sizediff.formats.dwarf.sections import DAMAGE
from sizediff.formats.leb128 import uleb
from sizediff.formats.macho.file import MachOFile
from sizediff.formats.macho.symbols import N_SECT, N_TYPE, symbol_table
from sizediff.formats.relocations import Fixups, Relocation, signed
from sizediff.formats.source import byte_order, decode

LC_DYLD_INFO_ONLY, LC_DYLD_CHAINED_FIXUPS = 0x80000022, 0x80000034
_ARM64_RELOC_ADDEND, _R_SCATTERED = 10, 0x80000000
# DYLD_CHAINED_PTR formats: their stride, and whether a plain target counts from the image's start.
_CHAIN_FORMATS = {1: (8, False), 2: (4, False), 6: (4, True), 9: (8, True), 12: (8, True)}
_NO_CHAIN, MH_EXECUTE, _MH_PIE = 0xFFFF, 2, 0x200000

Pointers = Iterator[tuple[int, tuple[str, int]]]


class MachORelocations:
    def __init__(self, file: MachOFile) -> None:
        self.file = file
        self.width = 8 if file.wide else 4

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
        header, found, extra = file.headers[section], [], 0
        table = file.source.read(header.reloff, 8 * header.nreloc, "the relocations")
        data = file.source.read(header.offset, file.sections[section].file_size, "a relocated section")
        intel = file.arch.startswith(("x86", "i386"))
        for offset, info in struct.iter_unpack(file.order + "II", table):
            if offset & _R_SCATTERED and not file.wide:  # the bytes and `info` together say where it leads
                found.append(Relocation(offset & 0xFFFFFF, offset >> 24, None, None, 0, info))
                continue
            number, relative, external, kind = info & 0xFFFFFF, bool(info >> 24 & 1), info >> 27 & 1, info >> 28
            if file.arch.startswith("arm64") and kind == _ARM64_RELOC_ADDEND:
                extra = signed(number, 24)
                continue
            width = (1 << (info >> 25 & 3)) * (intel or not kind)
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

    def fixups(self) -> Fixups:
        file = self.file
        chains, info = file.command(LC_DYLD_CHAINED_FIXUPS, "II"), file.command(LC_DYLD_INFO_ONLY, "8I")
        pointers: dict[int, tuple[str, int]] = {}
        try:
            if chains:
                pointers.update(self._chained(file.source.read(chains[0], chains[1], "the chained fixups")))
            elif info:
                tables = [file.source.read(info[at], info[at + 1], "the dynamic linker's info") for at in (0, 2, 4, 6)]
                pointers.update(self._rebases(tables[0]))
                for table in tables[1:]:
                    pointers.update(self._binds(table))
        except DAMAGE as error:
            raise file.source.damaged("the dynamic linker's info is malformed") from error
        slides = file.flags & _MH_PIE or file.filetype != MH_EXECUTE
        return Fixups.from_dict(pointers, complete=bool(slides and pointers))

    def _segment(self, number: int) -> bytes:
        segment = self.file.segments[number]
        return self.file.source.read(segment.fileoff, segment.filesize, f"segment {segment.segname}")

    def _run(self, segment: int, offset: int, count: int, skip: int, budget: list[int]) -> range:
        """The offsets of `count` pointers. A file has room for only so many, however its opcodes repeat."""
        budget[0] -= count
        step = (skip + self.width) % (1 << 64) or 1
        if budget[0] < 0 or (count and offset + (count - 1) * step >= self.file.segments[segment].vmsize):
            raise ValueError("a fixup lies outside its segment")
        return range(offset, offset + count * step, step)

    def _rebases(self, table: bytes) -> Pointers:
        at = segment = offset = 0
        budget, contents, order = [self.file.source.size // self.width], {}, byte_order(self.file.order)
        while at < len(table) and table[at]:
            opcode, immediate = divmod(table[at], 16)
            operands, at = _numbers(table, at + 1, {2: 1, 3: 1, 6: 1, 7: 1, 8: 2}.get(opcode, 0))
            if opcode == 2:
                segment, offset = immediate, operands[0]
            elif opcode in (3, 4):
                offset = (offset + (operands[0] if operands else immediate * self.width)) % (1 << 64)
            elif opcode >= 5:
                count, skip = (1, operands[0]) if opcode == 7 else [*(operands or [immediate]), 0][:2]
                if segment not in contents:
                    contents[segment] = self._segment(segment)
                for each in self._run(segment, offset, count, skip, budget):
                    target = int.from_bytes(contents[segment][each : each + self.width], order)
                    yield self.file.segments[segment].vmaddr + each, ("", target)
                offset = (offset + count * (skip + self.width)) % (1 << 64)

    def _binds(self, table: bytes) -> Pointers:
        at = segment = offset = addend = 0
        name, budget = "", [self.file.source.size // self.width]
        while at < len(table):
            opcode, immediate = divmod(table[at], 16)
            start = at + 1
            operands, at = _numbers(table, start, {2: 1, 6: 1, 7: 1, 8: 1, 10: 1, 12: 2}.get(opcode, 0))
            if opcode == 4:
                at = table.index(0, start) + 1
                name = decode(table[start : at - 1])
            elif opcode == 6:
                addend = signed(operands[0], 7 * (at - start))
            elif opcode == 7:
                segment, offset = immediate, operands[0]
            elif opcode == 8:
                offset = (offset + operands[0]) % (1 << 64)
            elif 9 <= opcode <= 12:
                count, skip = operands if opcode == 12 else (1, operands[0] if operands else immediate * self.width)
                for each in self._run(segment, offset, count, skip, budget):
                    yield self.file.segments[segment].vmaddr + each, (name, addend)
                offset = (offset + count * (skip + self.width)) % (1 << 64)

    def _chained(self, table: bytes) -> Pointers:
        starts, imports_at, names_at, count, import_format = struct.unpack_from("<4x5I", table)
        layout = struct.Struct({1: "<I", 2: "<Ii", 3: "<Qq"}[import_format])
        imports = []
        for word, *addend in layout.iter_unpack(table[imports_at : imports_at + count * layout.size]):
            at = names_at + (word >> 32 if import_format == 3 else word >> 9)
            imports.append((decode(table[at : table.index(0, at)]), sum(addend)))
        base = next((each.vmaddr for each in self.file.segments if each.filesize), 0)
        budget = self.file.source.size // 4
        for number, at in enumerate(struct.unpack_from(f"<{len(self.file.segments)}I", table, starts + 4)):
            if not at or number >= struct.unpack_from("<I", table, starts)[0]:
                continue
            page_size, pointer_format, page_count = struct.unpack_from("<4xHH12xH", table, starts + at)
            if pointer_format not in _CHAIN_FORMATS:
                continue
            data, address = self._segment(number), self.file.segments[number].vmaddr
            for page, first in enumerate(struct.unpack_from(f"<{page_count}H", table, starts + at + 22)):
                offset, step = page * page_size + first, first != _NO_CHAIN
                while step:
                    if (budget := budget - 1) < 0:
                        raise ValueError("more fixups than the file has room for")
                    target, step = _link(struct.unpack_from("<Q", data, offset)[0], pointer_format, base, imports)
                    yield address + offset, target
                    offset += step


def _link(word: int, pointer_format: int, base: int, imports: list[tuple[str, int]]) -> tuple[tuple[str, int], int]:
    """One pointer of a chain: its target, and the distance to the next."""
    stride, from_base = _CHAIN_FORMATS[pointer_format]
    if stride == 4:
        step, bound, signs = word >> 51 & 0xFFF, word >> 63, 0
        ordinal, addend, target = word & 0xFFFFFF, word >> 24 & 0xFF, word & (1 << 36) - 1
    else:
        step, bound, signs = word >> 51 & 0x7FF, word >> 62 & 1, word >> 63
        ordinal = word & (0xFFFFFF if pointer_format == 12 else 0xFFFF)
        addend, target = 0 if signs else signed(word >> 32, 19), word & (1 << (32 if signs else 43)) - 1
    if bound:
        return (imports[ordinal][0], imports[ordinal][1] + addend), step * stride
    return ("", target + base * bool(from_base or signs)), step * stride


def _numbers(table: bytes, at: int, count: int) -> tuple[list[int], int]:
    numbers = []
    for _ in range(count):
        number, at = uleb(table, at)
        numbers.append(number)
    return numbers, at
