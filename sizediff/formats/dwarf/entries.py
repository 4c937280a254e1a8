"""DWARF 2 to 5 units and their entries."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from sizediff.formats.dwarf import constants as dw
from sizediff.formats.dwarf import forms
from sizediff.formats.dwarf.abbreviations import Abbreviations
from sizediff.formats.dwarf.sections import DwarfError, Sections
from sizediff.formats.leb128 import uleb
from sizediff.formats.source import decode

ADDRESS_SIZES = (2, 4, 8)
MAX_LINKS = 64  # from an entry to its origin, its declaration or its scope
_ID_BYTES = 8


class Units:
    """All that one .debug_info holds."""

    def __init__(self, sections: Sections) -> None:
        self.sections = sections
        self.abbreviations = cache(partial(Abbreviations, sections))
        self.all: list[Unit] = []
        at = 0
        while at < len(sections["info"]):
            self.all.append(Unit(self, at))
            at = self.all[-1].end
        self._offsets = [unit.offset for unit in self.all]

    def holding(self, offset: int) -> "Unit":
        return self.all[bisect_right(self._offsets, offset) - 1]


class Unit:
    def __init__(self, units: Units, offset: int) -> None:
        self.units, self.offset = units, offset
        self.sections = sections = units.sections
        self.data = data = sections["info"]
        at, self.end, self.offset_size = sections.length(data, offset)
        self.version = sections.number(data, at, 2)
        if not 2 <= self.version <= 5:
            raise DwarfError(f"it has DWARF version {self.version}")
        if self.version == 5:
            self.kind, self.address_size, table_at = data[at + 2], data[at + 3], at + 4
            self.first = table_at + self.offset_size
            if self.kind in (dw.UT_skeleton, dw.UT_split_compile):
                self.first += _ID_BYTES
            elif self.kind in (dw.UT_type, dw.UT_split_type):
                self.first += _ID_BYTES + self.offset_size
        else:
            table_at, self.first = at + 2, at + 3 + self.offset_size
            self.kind, self.address_size = dw.UT_compile, data[self.first - 1]
        if self.address_size not in ADDRESS_SIZES:
            raise DwarfError("a unit has an impossible address size")
        self.encoding = forms.encoding(sections.order, self.version, self.address_size, self.offset_size)
        self.layouts = units.abbreviations(sections.number(data, table_at, self.offset_size), self.encoding)

    @cached_property
    def root(self) -> "Entry":
        return self.entry(self.first)

    def entry(self, offset: int) -> "Entry":
        code, at = uleb(self.data, offset)
        if not code:
            return Entry(self, offset, 0, {}, {})
        layout = self.layouts[code]
        values, entry_forms, _ = layout.read(self.data, at)
        return Entry(self, offset, layout.tag, values, entry_forms)

    def text(self, form: int, value: Any) -> str:
        if form == dw.FORM_string:
            return decode(value)
        if form in forms.SUPPLEMENTARY_STRINGS:
            raise DwarfError("dwz has moved part of it to a supplementary file")
        if form in forms.STRING_INDEXES:
            at = self.root.values[dw.AT_str_offsets_base] + value * self.offset_size
            value = self.sections.number(self.sections["str_offsets"], at, self.offset_size)
        return self.sections.string("line_str" if form == dw.FORM_line_strp else "str", value)

    def indexed_address(self, index: int) -> int:
        values = self.root.values
        base = values[dw.AT_addr_base if dw.AT_addr_base in values else dw.AT_GNU_addr_base]
        return self.sections.number(self.sections["addr"], base + index * self.address_size, self.address_size)

    @cached_property
    def base_address(self) -> int:
        """What its range lists count from."""
        return self.root.address(dw.AT_low_pc) if dw.AT_low_pc in self.root.values else 0


class Entry(NamedTuple):
    unit: Unit
    offset: int
    tag: int
    values: dict[int, Any]  # by attribute, as stored
    forms: dict[int, int]

    def text(self, name: int) -> str | None:
        return self.unit.text(self.forms[name], self.values[name]) if name in self.values else None

    def number(self, name: int) -> int | None:
        value = self.values.get(name)
        return value if isinstance(value, int) else None

    def address(self, name: int) -> int:
        value: int = self.values[name]
        return self.unit.indexed_address(value) if self.forms[name] in forms.ADDRESS_INDEXES else value

    def reference(self, name: int) -> tuple[Unit, int]:
        form, offset = self.forms[name], self.values[name]
        if form in forms.LOCAL_REFERENCES:
            return self.unit, self.unit.offset + offset
        if form in forms.SUPPLEMENTARY_REFERENCES:
            raise DwarfError("dwz has moved part of it to a supplementary file")
        return self.unit.units.holding(offset), offset

    def origins(self) -> Iterator["Entry"]:
        """Itself, then those that it is an instance or the definition of."""
        entry = self
        for _ in range(MAX_LINKS):
            yield entry
            link = dw.AT_abstract_origin if dw.AT_abstract_origin in entry.values else dw.AT_specification
            if link not in entry.values:
                return
            unit, offset = entry.reference(link)
            entry = unit.entry(offset)
        raise DwarfError("its entries refer to each other in a circle")
