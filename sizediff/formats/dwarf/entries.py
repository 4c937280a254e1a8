"""DWARF 2 to 5 units and their entries. Reads only the attributes asked for, and skips the rest by their lengths.

Damaged input raises one of DAMAGE, which the callers turn into a warning.
"""

import re
import struct
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from sizediff.formats.source import decode


class DwarfError(Exception):
    """The debug info can't be used, and the message says why."""


DAMAGE = (DwarfError, IndexError, KeyError, ValueError, TypeError, OverflowError, struct.error)

AT_LOCATION, AT_NAME, AT_STMT_LIST, AT_LOW_PC, AT_HIGH_PC, AT_LANGUAGE, AT_COMP_DIR = 2, 3, 0x10, 0x11, 0x12, 0x13, 0x1B
AT_ABSTRACT_ORIGIN, AT_SPECIFICATION, AT_RANGES, AT_CALL_FILE, AT_CALL_LINE = 0x31, 0x47, 0x55, 0x58, 0x59
AT_LINKAGE_NAME, AT_STR_OFFSETS_BASE, AT_ADDR_BASE, AT_RNGLISTS_BASE, AT_DWO_NAME = 0x6E, 0x72, 0x73, 0x74, 0x76
AT_MIPS_LINKAGE_NAME, AT_GNU_DWO_NAME, AT_GNU_ADDR_BASE = 0x2007, 0x2130, 0x2133
FORM_ADDR, FORM_STRING, FORM_SDATA, FORM_STRP, FORM_REF_ADDR, FORM_INDIRECT = 0x01, 0x08, 0x0D, 0x0E, 0x10, 0x16
FORM_LINE_STRP, FORM_IMPLICIT_CONST, FORM_RNGLISTX = 0x1F, 0x21, 0x23
_UT_TYPES, _UT_WITH_ID = (2, 6), (4, 5)

_WIDTHS = {0x05: 2, 0x06: 4, 0x07: 8, 0x0B: 1, 0x0C: 1, 0x11: 1, 0x12: 2, 0x13: 4, 0x14: 8, 0x19: 0, 0x1C: 4, 0x1E: 16}
_WIDTHS |= {0x20: 8, FORM_IMPLICIT_CONST: 0, 0x24: 8} | {first + n: n + 1 for first in (0x25, 0x29) for n in range(4)}
_OFFSET_FORMS = (FORM_STRP, FORM_REF_ADDR, 0x17, 0x1D, FORM_LINE_STRP, 0x1F20, 0x1F21)
_LEB_FORMS = frozenset([FORM_SDATA, 0x0F, 0x15, 0x1A, 0x1B, 0x22, FORM_RNGLISTX, 0x1F01, 0x1F02])
_BLOCK_FORMS = {0x03: 2, 0x04: 4, 0x09: 0, 0x0A: 1, 0x18: 0}  # the width of the length; 0 is LEB128
_STRING_INDEXES = (0x1A, 0x25, 0x26, 0x27, 0x28, 0x1F02)
_ADDRESS_INDEXES = (0x1B, 0x29, 0x2A, 0x2B, 0x2C, 0x1F01)
_LOCAL_REFERENCES = range(0x11, 0x16)
_SUPPLEMENTARY = (0x1C, 0x1D, 0x24, 0x1F20, 0x1F21)
_MAX_ATTRIBUTES = 256
# A tag, whether it has children, then names and forms up to two zeros. An implicit constant follows its form.
_LEB = rb"[\x80-\xff]{0,18}+[\0-\x7f]"
_ABBREVIATION = re.compile(
    rb"%s.(?:(?!\0\0)%s(?>\x21%s|%s)){0,%d}+\0\0" % (_LEB, _LEB, _LEB, _LEB, _MAX_ATTRIBUTES), re.DOTALL
)
# Entries can all name one long list or table. Real ones are read about once each.
_MAX_READS_PER_BYTE = 16

Value = tuple[int, Any]  # form, and what it holds
Entry = dict[int, Value]
Range = tuple[int, int]


def uleb(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    value = data[at]
    if value < 0x80:
        return value, at + 1
    value = 0
    for shift in range(0, 133, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise DwarfError("a number has no end")


class Sections:
    """The debug sections of one object, each read when first needed. Names lack the `.debug_`."""

    def __init__(self, read: Callable[[str], bytes], order: Literal["little", "big"]) -> None:
        self._read, self.order = read, order
        self._data: dict[str, bytes] = {}
        self.abbreviations: dict[int, _AbbreviationTable] = {}
        self.range_reads = self.abbreviation_bytes = 0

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
        if length == 0xFFFFFFFF:
            length, start, width = self.number(data, start, 8), at + 12, 8
        if start + length > len(data):
            raise DwarfError("a unit runs past the end of its section")
        return start, start + length, width


class Abbreviation(NamedTuple):
    tag: int
    has_children: int
    attributes: list[tuple[int, int, int]]  # name, form, and an implicit constant


class _AbbreviationTable:
    """Parsed only as far as the codes asked for, since most units are read no further than their first entry."""

    def __init__(self, sections: Sections, at: int) -> None:
        self._sections, self._data, self._at = sections, sections["abbrev"], at
        self._known: dict[int, bytes] = {}

    def __getitem__(self, wanted: int) -> Abbreviation:
        data = self._data
        while wanted not in self._known:
            code, at = uleb(data, self._at)
            if not code:
                raise DwarfError("an entry has an unknown abbreviation")
            if not (match := _ABBREVIATION.match(data, at)):
                raise DwarfError(f"an abbreviation has no end within {_MAX_ATTRIBUTES} attributes")
            self._known[code], at = match[0], match.end()
            self._sections.abbreviation_bytes += at - self._at
            if self._sections.abbreviation_bytes > _MAX_READS_PER_BYTE * len(data):
                raise DwarfError("its tables of abbreviations overlap")
            self._at = at
        return _abbreviation(self._known[wanted])


@lru_cache(4096)  # a compiler gives every unit much the same ones
def _abbreviation(data: bytes) -> Abbreviation:
    tag, at = uleb(data, 0)
    abbreviation, at = Abbreviation(tag, data[at], []), at + 1
    while at < len(data) - 2:
        name, at = uleb(data, at)
        form, at = uleb(data, at)
        constant, at = uleb(data, at) if form == FORM_IMPLICIT_CONST else (0, at)
        abbreviation.attributes.append((name, form, constant))
    return abbreviation


class Unit:
    def __init__(self, sections: Sections, offset: int) -> None:
        self.sections, self.offset = sections, offset
        self.data = data = sections["info"]
        at, self.end, self.offset_size = sections.length(data, offset)
        self.version = sections.number(data, at, 2)
        if not 2 <= self.version <= 5:
            raise DwarfError(f"it has DWARF version {self.version}")
        if self.version == 5:
            kind, self.address_size, table_at = data[at + 2], data[at + 3], at + 4
            self.first = table_at + self.offset_size + 8 * (kind in _UT_WITH_ID)
            self.first += (8 + self.offset_size) * (kind in _UT_TYPES)
        else:
            table_at, self.first = at + 2, at + 3 + self.offset_size
            self.address_size = data[self.first - 1]
        if self.address_size not in (2, 4, 8):
            raise DwarfError("a unit has an impossible address size")
        table = sections.number(data, table_at, self.offset_size)
        self.abbreviations = sections.abbreviations.setdefault(table, _AbbreviationTable(sections, table))
        self.widths = _widths(self.address_size, self.offset_size, self.version)
        self._extents: dict[int, list[tuple[int, int, int, int]] | None] = {}

    @cached_property
    def root(self) -> Entry:
        return self.entry(self.first)

    def entry(self, at: int) -> Entry:
        code, at = uleb(self.data, at)
        entry: Entry = {}
        for name, form, constant in self.abbreviations[code].attributes if code else ():
            if form == FORM_INDIRECT:
                form, at = uleb(self.data, at)
            value, at = self.value(self.data, at, form)
            entry[name] = form, constant if form == FORM_IMPLICIT_CONST else value
        return entry

    def extent(self, at: int) -> Entry:
        """Of an entry, at least what `ranges` needs. Most functions hold that at fixed offsets."""
        code, start = uleb(self.data, at)
        if code not in self._extents:
            self._extents[code] = self._fixed_extent(code)
        fields, data, order = self._extents[code], self.data, self.sections.order
        if fields is None:
            return self.entry(at)
        return {name: (form, int.from_bytes(data[start + a : start + b], order)) for name, form, a, b in fields}

    def _fixed_extent(self, code: int) -> list[tuple[int, int, int, int]] | None:
        fields, at, fixed = [], 0, True
        for name, form, _ in self.abbreviations[code].attributes:
            fixed &= form in self.widths
            width = self.widths.get(form, 0)
            if name in (AT_LOW_PC, AT_HIGH_PC, AT_RANGES):
                if not fixed or not width:
                    return None
                fields.append((name, form, at, at + width))
            at += width
        return fields

    def value(self, data: bytes, at: int, form: int) -> tuple[Any, int]:
        """What a form holds, and the offset after it."""
        width = self.widths.get(form)
        if width is not None:
            return int.from_bytes(data[at : at + width], self.sections.order), at + width
        if form in _LEB_FORMS:
            return uleb(data, at)
        if form == FORM_STRING:
            end = data.index(0, at)
            return data[at:end], end + 1
        if form == FORM_INDIRECT and data[at] != FORM_INDIRECT:
            return self.value(data, at + 1, data[at])
        if form not in _BLOCK_FORMS:
            raise DwarfError(f"it uses the unknown form {form:#x}")
        width = _BLOCK_FORMS[form]
        length, at = (self.sections.number(data, at, width), at + width) if width else uleb(data, at)
        return data[at : at + length], at + length

    def text(self, value: Value | None) -> str | None:
        if value is None:
            return None
        form, held = value
        if form == FORM_STRING:
            return decode(held)
        _refuse_supplementary(form)
        if form in _STRING_INDEXES:
            held = self._indexed("str_offsets", self.root[AT_STR_OFFSETS_BASE][1], held, self.offset_size)
        table = self.sections["line_str" if form == FORM_LINE_STRP else "str"]
        return decode(table[held : table.index(0, held)])

    def reference(self, value: Value) -> int:
        form, held = value
        _refuse_supplementary(form)
        return int(held) + self.offset * (form in _LOCAL_REFERENCES)

    def address(self, value: Value) -> int:
        return self.indexed_address(value[1]) if value[0] in _ADDRESS_INDEXES else int(value[1])

    def indexed_address(self, index: int) -> int:
        _, base = self.root.get(AT_ADDR_BASE) or self.root[AT_GNU_ADDR_BASE]
        return self._indexed("addr", base, index, self.address_size)

    def _indexed(self, section: str, base: int, index: int, width: int) -> int:
        return self.sections.number(self.sections[section], base + index * width, width)

    def ranges(self, entry: Entry) -> list[Range]:
        """The addresses that an entry covers."""
        if AT_RANGES in entry:
            form, at = entry[AT_RANGES]
            if form == FORM_RNGLISTX:
                table = self.root[AT_RNGLISTS_BASE][1]
                at = table + self._indexed("rnglists", table, at, self.offset_size)
            base = self.address(self.root[AT_LOW_PC]) if AT_LOW_PC in self.root else 0
            found = list(self._range_list(at, base) if self.version == 5 else self._range_pairs(at, base))
        elif AT_LOW_PC in entry and AT_HIGH_PC in entry:
            low, high = self.address(entry[AT_LOW_PC]), entry[AT_HIGH_PC]
            found = [(low, self.address(high) if high[0] in (FORM_ADDR, *_ADDRESS_INDEXES) else low + int(high[1]))]
        else:
            return []
        # A linker marks what it dropped with an empty range, or with the highest addresses.
        return [(low, high) for low, high in found if low < high < 1 << 8 * self.address_size]

    def _count_range(self, data: bytes) -> None:
        self.sections.range_reads += 1
        if self.sections.range_reads > _MAX_READS_PER_BYTE * (len(data) + len(self.data)):
            raise DwarfError("its entries repeat their address ranges without end")

    def _range_pairs(self, at: int, base: int) -> Iterator[Range]:
        data, width, number = self.sections["ranges"], self.address_size, self.sections.number
        while (pair := (number(data, at, width), number(data, at + width, width))) != (0, 0):
            self._count_range(data)
            if pair[0] == (1 << 8 * width) - 1:
                base = pair[1]
            else:
                yield base + pair[0], base + pair[1]
            at += 2 * width

    def _range_list(self, at: int, base: int) -> Iterator[Range]:
        data = self.sections["rnglists"]
        while kind := data[at]:
            self._count_range(data)
            if kind == _RLE_OFFSET_PAIR:
                low, at = uleb(data, at + 1)
                high, at = uleb(data, at)
                yield base + low, base + high
                continue
            start, end = _RANGE_OPERANDS[kind]
            low, at = self._range_operand(data, at + 1, start)
            if end:
                high, at = self._range_operand(data, at, end)
                yield low, high + low * (end == "length")
            else:
                base = low

    def _range_operand(self, data: bytes, at: int, kind: str) -> tuple[int, int]:
        if kind == "address":
            return self.sections.number(data, at, self.address_size), at + self.address_size
        value, at = uleb(data, at)
        return self.indexed_address(value) if kind == "index" else value, at


# By DW_RLE code. One operand alone is a new base.
_RANGE_OPERANDS = {1: ("index", ""), 2: ("index", "index"), 3: ("index", "length")}
_RANGE_OPERANDS |= {5: ("address", ""), 6: ("address", "address"), 7: ("address", "length")}
_RLE_OFFSET_PAIR = 4


@cache
def _widths(address_size: int, offset_size: int, version: int) -> dict[int, int]:
    widths = _WIDTHS | dict.fromkeys(_OFFSET_FORMS, offset_size) | {FORM_ADDR: address_size}
    return widths | ({FORM_REF_ADDR: address_size} if version == 2 else {})


def _refuse_supplementary(form: int) -> None:
    if form in _SUPPLEMENTARY:
        raise DwarfError("dwz has moved part of it to a supplementary file")


def read_units(sections: Sections) -> list[Unit]:
    units, at = [], 0
    while at < len(sections["info"]):
        units.append(Unit(sections, at))
        at = units[-1].end
    return units
