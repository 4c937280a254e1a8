"""What sizediff asks of DWARF: which unit an address is from, and what was inlined into a function."""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from sizediff.formats.dwarf import entries as dw
from sizediff.formats.dwarf.entries import Entry, Range, Sections, Unit, uleb
from sizediff.formats.dwarf.outline import TAG_NAMESPACE, Outline, file_names, join_path, outline
from sizediff.model.symbols import Column

_MAX_LINKS = 64  # from an entry to its origin, its declaration or its scope
_SCOPE_TAGS = (0x02, 0x13, 0x17, 0x2E, TAG_NAMESPACE)  # class, structure, union, subprogram
_LANG_ASSEMBLER = 0x8001
_OP_ADDR, _OPS_ADDRX = 0x03, (0xA1, 0xFB)
LTO_UNIT = "<artificial>"  # GCC's name for a unit that it compiled at link time


class InlinedCall(NamedTuple):
    callee: str  # its linkage name, else its name within its scopes
    file: str | None
    line: int | None
    ranges: tuple[Range, ...]


class Function(NamedTuple):
    ranges: list[Range]
    calls: list[InlinedCall]  # only the outermost


class Dwarf:
    """The debug info of one object. `addresses` says where it takes each of the object's sections to be."""

    def __init__(self, sections: Sections, addresses: Sequence[int], code_at_zero: bool) -> None:
        self.addresses = addresses
        self.sections, self.units = sections, dw.read_units(sections)
        self._code_at_zero = code_at_zero
        self._offsets = [unit.offset for unit in self.units]
        self._outline = cache(outline)
        self._skipped = cache(lambda unit: list(self._outline(unit, None, True).skipped))
        self._file_names = cache(file_names)
        self._functions = cache(self._read_functions)
        self._name = cache(self._read_name)

    def live_ranges(self, unit: Unit, entry: Entry) -> list[Range]:
        """A linker leaves the debug info of the code that it drops at address 0."""
        return [each for each in unit.ranges(entry) if each[0] or self._code_at_zero]

    @cached_property
    def _unit_ranges(self) -> tuple[Column, Column, Column]:
        """From .debug_aranges, which spares reading the units. Clang writes none, so its units are read."""
        listed = dict(_address_tables(self.sections))
        tables = [
            listed[unit.offset] if unit.offset in listed else np.array(unit.ranges(unit.root), np.uint64).reshape(-1, 2)
            for unit in self.units
        ]
        numbers = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        starts, ends = np.concatenate([np.zeros((0, 2), np.uint64), *tables]).T
        live = (starts > 0) | self._code_at_zero
        return starts[live], ends[live], numbers[live]

    def units_at(self, address: int) -> Iterator[Unit]:
        starts, ends, numbers = self._unit_ranges
        return (self.units[number] for number in sorted(set(numbers[(starts <= address) & (ends > address)].tolist())))

    def function_at(self, start: int, end: int) -> Function | None:
        """The function whose code starts at `start`, if the debug info describes any."""
        units, candidates = list(self.units_at(start)), list[tuple[int, int, Unit, int, bool]]()
        for shallow, unit in product((True, False), units):  # a local class's functions are found only in depth
            if split := unit.root.get(dw.AT_DWO_NAME) or unit.root.get(dw.AT_GNU_DWO_NAME):
                raise dw.DwarfError(f"split DWARF is not read, so {unit.text(split)} is missing; omit -gsplit-dwarf")
            ranges, entries = self._functions(unit, shallow)
            # Of several, the others are dropped or folded functions that the linker left in the same place.
            for at in np.flatnonzero((ranges[:, 0] <= start) & (ranges[:, 1] > start)).tolist():
                low, high = ranges[at].tolist()
                if low or not start:
                    candidates.append((start - low + abs(high - end), len(candidates), unit, entries[at], shallow))
            if candidates and not min(candidates)[0]:
                break  # every unit that uses an inline function may describe the one copy
        if not candidates:
            # With line tables only, clang describes just the functions that have something inlined.
            compiled = [unit for unit in units if unit.root.get(dw.AT_LANGUAGE, (0, 0))[1] != _LANG_ASSEMBLER]
            covered = [each for unit in compiled for each in unit.ranges(unit.root) if 0 < each[0] <= start < each[1]]
            return Function(covered, []) if covered else None
        *_, unit, offset, shallow = min(candidates)
        found = self._outline_around(unit, offset) if shallow else self._outline(unit, None, False)
        calls = [self._call(unit, call) for call in found.functions[offset]]
        return Function(self.live_ranges(unit, unit.entry(offset)), calls)

    def _outline_around(self, unit: Unit, offset: int) -> Outline:
        """The smallest outline that has an entry and its children."""
        top = self._outline(unit, None, True)
        starts = self._skipped(unit)
        start = starts[at - 1] if (at := bisect_right(starts, offset)) else 0
        return self._outline(unit, (start, top.skipped[start]), False) if offset < top.skipped.get(start, 0) else top

    def _read_functions(self, unit: Unit, shallow: bool) -> tuple[Column, list[int]]:
        functions = self._outline(unit, None, shallow).functions
        rows = [(each, at) for at in functions for each in self.live_ranges(unit, unit.extent(at))]
        return np.array([each for each, _ in rows], np.uint64).reshape(-1, 2), [at for _, at in rows]

    def _call(self, unit: Unit, offset: int) -> InlinedCall:
        entry, files = unit.entry(offset), self._file_names(unit)
        file = files[entry[dw.AT_CALL_FILE][1]] if dw.AT_CALL_FILE in entry and files else None
        line = int(entry.get(dw.AT_CALL_LINE, (0, 0))[1])
        callee = self._name(unit.reference(entry[dw.AT_ABSTRACT_ORIGIN]))
        return InlinedCall(callee, file and source_path(unit, file), line or None, tuple(unit.ranges(entry)))

    def _origins(self, offset: int) -> Iterator[tuple[Unit, int, Entry]]:
        """An entry, then those that it is an instance or the definition of."""
        for _ in range(_MAX_LINKS):
            unit = self.units[bisect_right(self._offsets, offset) - 1]
            entry = unit.entry(offset)
            yield unit, offset, entry
            link = entry.get(dw.AT_ABSTRACT_ORIGIN) or entry.get(dw.AT_SPECIFICATION)
            if not link:
                return
            offset = unit.reference(link)
        raise dw.DwarfError("its entries refer to each other in a circle")

    def _read_name(self, offset: int) -> str:
        for unit, _, entry in self._origins(offset):
            if linkage := unit.text(entry.get(dw.AT_LINKAGE_NAME) or entry.get(dw.AT_MIPS_LINKAGE_NAME)):
                return linkage
        # GCC gives no linkage name to what is local to a file.
        path: list[str] = []
        while offset and len(path) < _MAX_LINKS:
            origins = list(self._origins(offset))
            unit, offset, _ = origins[-1]
            tag = unit.abbreviations[uleb(unit.data, offset)[0]].tag
            if tag in _SCOPE_TAGS or not path:
                name = next((owner.text(entry[dw.AT_NAME]) for owner, _, entry in origins if dw.AT_NAME in entry), None)
                path.append(name or ("(anonymous namespace)" if tag == TAG_NAMESPACE else "'unnamed'"))
            parent = self._outline_around(unit, offset).parent(offset) or self._outline(unit, None, True).parent(offset)
            offset = parent if parent < offset else 0
        return "::".join(reversed(path))

    def owners(self, with_variables: bool) -> Iterator[tuple[int, int, Unit]]:
        """Ranges of code, and the first bytes of variables, each with the unit of its source file."""
        for unit in self.units:
            linked = unit.text(unit.root.get(dw.AT_NAME)) == LTO_UNIT
            if not linked:
                yield from ((*each, unit) for each in self.live_ranges(unit, unit.root))
            if not linked and not with_variables:
                continue
            found = outline(unit)
            for offset in [*found.variables, *(found.functions if linked else ())]:
                entry = unit.entry(offset)
                if ranges := self._variable_range(unit, entry) or self.live_ranges(unit, entry):
                    owner = list(self._origins(offset))[-1][0] if linked else unit
                    yield from ((*each, owner) for each in ranges)

    def _variable_range(self, unit: Unit, entry: Entry) -> list[Range]:
        expression = entry.get(dw.AT_LOCATION, (0, None))[1]
        if not isinstance(expression, bytes) or not expression:
            return []
        if expression[0] == _OP_ADDR:
            address, end = unit.value(expression, 1, dw.FORM_ADDR)
        elif expression[0] in _OPS_ADDRX:
            index, end = uleb(expression, 1)
            address = unit.indexed_address(index)
        else:
            return []
        if expression[end : end + 1] == b"\x23":  # DW_OP_plus_uconst, into merged globals
            distance, end = uleb(expression, end + 1)
            address += distance
        return [(address, address + 1)] if address and end == len(expression) else []


def _address_tables(sections: Sections) -> Iterator[tuple[int, Column]]:
    """Each listed unit's offset, with the starts and ends of its code."""
    data, end = sections["aranges"], 0
    while end < len(data):
        first = end
        at, end, offset_size = sections.length(data, first)
        unit, width = sections.number(data, at + 2, offset_size), data[at + 2 + offset_size]
        if width not in (2, 4, 8):
            raise dw.DwarfError("a table of addresses has an impossible address size")
        at += 4 + offset_size
        at += (first - at) % (2 * width)
        word = np.dtype(f"u{width}").newbyteorder(sections.order)
        pairs = np.frombuffer(data[at:end], word, (end - at) // (2 * width) * 2).astype(np.uint64).reshape(-1, 2)
        yield unit, pairs.cumsum(axis=1)


def full_path(unit: Unit, path: str) -> str:
    return posixpath.normpath(join_path(unit.text(unit.root.get(dw.AT_COMP_DIR)) or "", path))


def source_path(unit: Unit, path: str) -> str:
    """A path without the folders that it shares with the place of the build, so that a build elsewhere has the same."""
    folder, whole = full_path(unit, ".").split("/"), full_path(unit, path).split("/")
    shared = 0
    while shared < min(len(folder), len(whole) - 1) and folder[shared] == whole[shared]:
        shared += 1
    return "/".join(whole[shared:] if any(whole[:shared]) else whole)
