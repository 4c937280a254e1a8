"""ELF relocations: an object's, and those that the loader applies. Type numbers follow each processor's ABI."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sizediff.errors import InputError
from sizediff.formats.elf import file as elf
from sizediff.formats.elf.file import ElfFile
from sizediff.formats.elf.symbols import STT_FUNC, STT_SECTION, symbol_table
from sizediff.formats.relocations import Fixups, Relocation
from sizediff.formats.source import byte_order
from sizediff.model.symbols import Column

_SHT_RELR, _SHT_ANDROID_PACKED, _SHT_CREL = (19, 0x6FFFFF00), (0x60000001, 0x60000002), 0x40000014

# By machine: the types that store an address whole, with its width.
_ABSOLUTE = {
    elf.EM_386: {1: 4},
    elf.EM_MIPS: {2: 4},
    20: {1: 4, 24: 4},
    elf.EM_PPC64: {1: 4, 38: 8},
    22: {4: 4, 22: 8},
    elf.EM_ARM: {2: 4, 38: 4},
    elf.EM_X86_64: {1: 8, 10: 4},
    elf.EM_AARCH64: {257: 8, 258: 4},
    elf.EM_RISCV: {1: 4, 2: 8},
}
_RELATIVE = {
    elf.EM_386: {2, 4},
    elf.EM_X86_64: {2, 4, 9, 19, 20, 22, 24, 26, 34, 41, 42, 43},
    elf.EM_AARCH64: {260, 261, 314},
    elf.EM_ARM: {3, 42},
}
# Types of REL entries whose addend is a whole word. The others keep theirs inside an instruction.
_WORD_ADDENDS = {
    elf.EM_386: {1, 2, 3, 4, 9, 10, 15, 16, 17, 18, 19, 32, 43},
    elf.EM_ARM: {2, 3, 24, 25, 26, 38, 41, 96},
}
# Hints to the linker, which name no target.
_HINTS = {elf.EM_RISCV: (43, 51), elf.EM_ARM: (40,)}
# RISC-V's linker shortens code, so lengths in debug info are left as sums: (width, factor of the old value, sign).
_RISCV_SUMS = {33 + n: (1 << n, 1, 1) for n in range(4)} | {37 + n: (1 << n, 1, -1) for n in range(4)}
_RISCV_SUMS |= {54 + n: (1 << n, 0, 1) for n in range(3)}
_RISCV_SET_ULEB128, _RISCV_SUB_ULEB128 = 60, 61


class ElfRelocations:
    def __init__(self, file: ElfFile) -> None:
        self.file = file
        self._symbol_tables: dict[int, tuple[Column, Column]] = {}
        self._tables_of = defaultdict(list)
        for index, header in enumerate(file.headers):
            if header.sh_type in (elf.SHT_REL, elf.SHT_RELA, _SHT_CREL) and header.sh_size:
                self._tables_of[header.sh_info].append(index)

    def of(self, section: int) -> list[Relocation]:
        """An object's relocations for one section."""
        machine, found = self.file.e_machine, []
        relative, hints = _RELATIVE.get(machine, ()), _HINTS.get(machine, ())
        for table in self._tables_of.get(section, ()):
            offsets, kinds, symbols, addends = self._entries(table)
            entries, sections = self._symbols(table, symbols)
            in_place = _WORD_ADDENDS.get(machine, ()) if addends is None else ()
            data = self.file.contents(section, "a relocated section") if in_place else b""
            thumb_bit = (entries["st_info"] & 0xF == STT_FUNC) * int(machine == elf.EM_ARM)
            values = entries["st_value"].astype(np.int64) & ~thumb_bit
            columns = (offsets, kinds, symbols, sections, values, 0 * offsets if addends is None else addends)
            for offset, kind, symbol, home, value, addend in zip(*(each.tolist() for each in columns), strict=True):
                if kind and kind not in hints:
                    width = 4 * (kind in in_place)
                    if width:
                        addend = int.from_bytes(data[offset : offset + 4], byte_order(self.file.order), signed=True)
                    name = self._names[symbol] if symbol < len(self._names) else None
                    found.append(Relocation(offset, kind, name, home or None, value, addend, width, kind in relative))
        return found

    def apply(self, section: int, data: bytes, addresses: Sequence[int]) -> bytes:
        """A debug section of an object, as it would be with the object's sections at `addresses`."""
        file = self.file
        for table in self._tables_of.get(section, ()):
            if file.e_machine not in _ABSOLUTE or (file.e_machine == elf.EM_MIPS and file.wide):
                raise InputError(file.source.path, f"sizediff can't apply the relocations of {file.arch} objects")
            offsets, kinds, symbols, addends = self._entries(table)
            entries, sections = self._symbols(table, symbols)
            values = np.array(addresses, np.int64)[sections] + entries["st_value"].astype(np.int64)
            buffer = bytearray(data)
            for kind, width in _ABSOLUTE[file.e_machine].items():
                if (chosen := kinds == kind).any():
                    words = self._words(buffer, width, offsets[chosen])
                    extra = words[offsets[chosen]].astype(np.int64) if addends is None else addends[chosen]
                    words[offsets[chosen]] = values[chosen] + extra
            if file.e_machine == elf.EM_RISCV and addends is not None:
                _apply_riscv_sums(buffer, offsets, kinds, values + addends)
            data = bytes(buffer)
        return data

    def fixups(self) -> Fixups:
        """What the loader of a linked file applies."""
        file, width = self.file, 8 if self.file.wide else 4
        names, parts = [""], []
        for index, header in enumerate(file.headers):
            if not header.sh_flags & elf.SHF_ALLOC or not header.sh_size:
                continue
            if header.sh_type in _SHT_RELR:
                addresses = _unpack_relr(file.contents(index, "the relocations"), width, file.order)
                parts.append((addresses, self._stored(addresses, width), 0 * addresses))
            elif header.sh_type in (elf.SHT_REL, elf.SHT_RELA):
                addresses, _, symbols, addends = self._entries(index)
                if addends is None:
                    # A slot that is bound by name holds only the address of the code that binds it.
                    addends = self._stored(addresses, width) * ((symbols == 0) | ("plt" not in file.names[index]))
                used, numbers = np.unique(symbols, return_inverse=True)
                ids = np.where(symbols > 0, len(names) + numbers, 0)
                if symbols.any():
                    strings = file.contents(file.headers[self._link(index)].sh_link, "the symbols' names")
                    offsets, _ = dynamic_symbols(file, self._link(index))
                    if used[-1] >= len(offsets):
                        raise file.source.damaged("a relocation names a symbol that doesn't exist")
                    names += file.source.strings(strings, offsets[used])
                parts.append((addresses, addends, ids))
        packed = any(header.sh_type in _SHT_ANDROID_PACKED for header in file.headers)
        complete = file.e_type == elf.ET_DYN and not packed
        if not parts:
            return Fixups(complete=complete)
        address, target, name = (np.concatenate(column) for column in zip(*parts, strict=True))
        return Fixups(address, target, name, names, complete)

    @cached_property
    def _names(self) -> list[str | None]:
        index = self.file.find(elf.SHT_SYMTAB) or 0
        strings = self.file.contents(self.file.headers[index].sh_link, "the symbols' names")
        entries, _ = symbol_table(self.file, index)
        names = self.file.source.strings(strings, entries["st_name"])
        own = (entries["st_info"] & 0xF == STT_SECTION).tolist()
        return [None if is_section else name or None for name, is_section in zip(names, own, strict=True)]

    def _entries(self, index: int) -> tuple[Column, Column, Column, Column | None]:
        file, header = self.file, self.file.headers[index]
        if header.sh_type == _SHT_CREL:
            raise InputError(file.source.path, "has compact relocations, which sizediff can't follow; omit --crel")
        columns = 3 if header.sh_type == elf.SHT_RELA else 2
        word = np.dtype(file.order + ("i8" if file.wide else "i4"))
        count = header.sh_size // (columns * word.itemsize)
        table = file.source.table(word, header.sh_offset, count * columns, "the relocations").reshape(-1, columns)
        table = table.astype(np.int64)
        info, shift = table[:, 1], 32 if file.wide else 8
        kinds, symbols = info & (1 << shift) - 1, info >> shift & (0xFFFFFFFF if file.wide else 0xFFFFFF)
        if file.e_machine == elf.EM_MIPS and file.wide and file.order == "<":
            kinds, symbols = symbols, kinds
        offsets = table[:, 0] if file.wide else table[:, 0] & 0xFFFFFFFF
        return offsets, kinds, symbols, table[:, 2] if columns == 3 else None

    def _link(self, index: int) -> int:
        link = self.file.headers[index].sh_link
        if not 0 < link < len(self.file.headers):
            raise self.file.source.damaged("its relocations have no symbol table")
        return link

    def _symbols(self, index: int, wanted: Column) -> tuple[Column, Column]:
        link = self._link(index)
        if link not in self._symbol_tables:
            self._symbol_tables[link] = symbol_table(self.file, link)
        entries, sections = self._symbol_tables[link]
        if len(wanted) and wanted.max() >= len(entries):
            raise self.file.source.damaged("a relocation names a symbol that doesn't exist")
        return entries[wanted], sections[wanted]

    def _words(self, buffer: bytes | bytearray, width: int, offsets: Column) -> Column:
        """A view with a word at every byte offset."""
        if offsets.min() < 0 or offsets.max() > len(buffer) - width:
            raise self.file.source.damaged("a relocation lies outside its section")
        return np.ndarray(len(buffer) - width + 1, f"{self.file.order}u{width}", buffer, strides=(1,))

    def _stored(self, addresses: Column, width: int) -> Column:
        values = np.zeros(len(addresses), np.int64)
        for index, section in enumerate(self.file.sections):
            if section.loaded and section.file_size >= width and section.address < 1 << 62:
                offsets = addresses - section.address
                if (inside := (offsets >= 0) & (offsets <= section.file_size - width)).any():
                    data = self.file.contents(index, "a relocated section")
                    values[inside] = self._words(data, width, offsets[inside])[offsets[inside]]
        return values


def dynamic_symbols(file: ElfFile, index: int) -> tuple[Column, Column]:
    """Each entry's st_name and st_shndx. The loader ignores the section's number, so BOLT leaves wrong ones."""
    size, at = (24, 6) if file.wide else (16, 14)
    formats = [file.order + "u4", file.order + "u2"]
    row = np.dtype({"names": ["st_name", "st_shndx"], "formats": formats, "offsets": [0, at], "itemsize": size})
    header = file.headers[index]
    table = file.source.table(row, header.sh_offset, header.sh_size // size, "the dynamic symbols")
    return table["st_name"], table["st_shndx"]


def _unpack_relr(data: bytes, width: int, order: str) -> Column:
    """An even word is an address, and an odd one a bitmap of the words that follow."""
    addresses, base, bits = [], 0, 8 * width - 1
    for word in np.frombuffer(data, f"{order}u{width}", len(data) // width).tolist():
        if word & 1:
            addresses += [base + bit * width for bit in range(bits) if word >> bit + 1 & 1]
            base += bits * width
        else:
            addresses.append(word & (1 << 62) - 1)
            base = addresses[-1] + width
    return np.array(addresses, np.int64)


def _apply_riscv_sums(buffer: bytearray, offsets: Column, kinds: Column, values: Column) -> None:
    minuend, chosen = 0, (kinds > 2) & (offsets >= 0) & (offsets < len(buffer))
    for offset, kind, value in zip(*(each[chosen].tolist() for each in (offsets, kinds, values)), strict=True):
        if kind in _RISCV_SUMS:
            width, factor, sign = _RISCV_SUMS[kind]
            total = factor * int.from_bytes(buffer[offset : offset + width], "little") + sign * value
            buffer[offset : offset + width] = (total % (1 << 8 * width)).to_bytes(width, "little")
        elif kind == _RISCV_SET_ULEB128:
            minuend = value
        elif kind == _RISCV_SUB_ULEB128:
            for digit, byte in enumerate(buffer[offset : offset + 10]):
                buffer[offset + digit] = byte & 0x80 | minuend - value >> 7 * digit & 0x7F
                if byte < 0x80:
                    break
