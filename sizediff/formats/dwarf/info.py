"""What sizediff asks of one object's DWARF: which unit, function or variable an address belongs to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from sizediff.formats.dwarf import constants as dw
from sizediff.formats.dwarf.definitions import Definition, Definitions
from sizediff.formats.dwarf.entries import Entry, Unit, Units
from sizediff.formats.dwarf.inlines import InlineTree, inline_tree
from sizediff.formats.dwarf.outline import Outlines
from sizediff.formats.dwarf.range_map import NOTHING, RangeMap, as_bounds
from sizediff.formats.dwarf.ranges import LOW_TOMBSTONES, Range, listed_ranges, ranges
from sizediff.formats.dwarf.sections import DAMAGE, DwarfError, Sections
from sizediff.formats.leb128 import uleb
from sizediff.model.columns import Column

LTO_UNIT = "<artificial>"  # GCC's name for a unit that it compiled at link time


class Resident(NamedTuple):
    """What the symbol table puts at an address that is also a tombstone."""

    size: int
    is_named: Callable[[str], bool]  # whether a name from the debug info is one of its names


class _Functions(NamedTuple):
    """Some of a unit's, by address. Several that start together were folded into one."""

    map: RangeMap
    starting_at: dict[int, list[tuple[Entry, list[Range]]]]


class Dwarf:
    def __init__(self, sections: Sections, residents: dict[int, Resident]) -> None:
        self.sections, self.units = sections, Units(sections).all
        self._residents = residents
        self._outlines = cache(Outlines)
        self.definitions = Definitions(self._outlines)
        self._functions = cache(self._read_functions)
        self.inlined_in = cache(self._read_inlined)
        self.variables = cache(self._read_variables)
        self._trees: dict[tuple[Unit, int], InlineTree] = {}
        self._next_id = 0
        self._damaged: set[Unit] = set()

    @cached_property
    def code(self) -> RangeMap:
        """Gives indexes into `units`. Several may claim an inline function; the first one's copy was kept."""
        listed = dict(listed_ranges(self.sections))  # which spares reading the units. Clang lists none
        tables = [self._unit_bounds(unit, listed.get(unit.offset)) for unit in self.units]
        numbers = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        return RangeMap(np.concatenate([as_bounds([]), *tables]), numbers)

    def _unit_bounds(self, unit: Unit, listed: Column | None) -> Column:
        if listed is not None and not self._residents:
            live: Column = listed[listed[:, 0] > max(LOW_TOMBSTONES)]
            return live
        found = ranges(unit.root, LOW_TOMBSTONES)
        for address, resident in self._residents.items():
            lengths = [high - low for low, high in ranges(unit.root) if low == address and high - low >= resident.size]
            if lengths and self._describes(unit, address):
                found.append((address, address + min(lengths)))
        return as_bounds(found)

    def _describes(self, unit: Unit, address: int) -> bool:
        return address in self._functions(unit, True).starting_at

    def unit_at(self, start: int, end: int) -> Unit | None:
        at = self.code.first_within(start, end)
        return None if at == NOTHING else self.units[self.code.owners.data[at]]

    def function_at(
        self, unit: Unit, start: int, end: int, is_named: Callable[[str], bool]
    ) -> tuple[Entry, list[Range]] | None:
        """The first function with code in a range, and all of its ranges. `is_named` chooses among folded ones."""
        if unit in self._damaged:
            raise DwarfError("it is damaged")
        for whole in (False, True):  # a local class's functions are found only in depth
            functions = self._functions(unit, whole)
            at = functions.map.first_within(start, end)
            if at != NOTHING and (whole or functions.map.starts.data[at] <= start):
                folded = functions.starting_at[functions.map.owners.data[at]]
                named = [each for each in folded if len(folded) > 1 and is_named(self.definitions.of(each[0]).name)]
                return (named or folded)[0]
        return None

    def _read_functions(self, unit: Unit, whole: bool) -> _Functions:
        if split := unit.root.text(dw.AT_dwo_name) or unit.root.text(dw.AT_GNU_dwo_name):
            raise DwarfError(f"split DWARF is not read, so {split} is missing; omit -gsplit-dwarf")
        starting_at, found = defaultdict(list), []
        try:
            outlines = self._outlines(unit).whole() if whole else [self._outlines(unit).top]
            for offset in sorted({offset for outline in outlines for offset in outline.functions}):
                entry = unit.entry(offset)
                own = self._live_ranges(entry)
                found += own
                for low, _ in own:
                    starting_at[low].append((entry, own))
        except DAMAGE:
            self._damaged.add(unit)  # so that it isn't read again for each of its functions
            raise
        bounds = as_bounds(found)
        return _Functions(RangeMap(bounds, bounds[:, 0]), dict(starting_at))

    def _live_ranges(self, function: Entry) -> list[Range]:
        found = ranges(function, LOW_TOMBSTONES)
        for address, resident in self._residents.items():
            there = [each for each in ranges(function) if each[0] == address and each[1] - address <= resident.size]
            if there and resident.is_named(self.definitions.of(function).name):
                found += there
        return found

    def tree(self, function: Entry, own: list[Range]) -> InlineTree:
        key = function.unit, function.offset
        if key not in self._trees:
            outline = self._outlines(function.unit).around(function.offset)
            self._trees[key] = inline_tree(function, own, outline, self.definitions, self._next_id)
            self._next_id += len(self._trees[key].calls)
        return self._trees[key]

    def has_bare_names(self, unit: Unit) -> bool:
        """Whether it was compiled with line tables only, which leaves out scopes and linkage names."""
        first = next(iter(self._functions(unit, False).starting_at.values()), None)
        return first is None or self.definitions.of(first[0][0]).site is None

    def _read_inlined(self, unit: Unit) -> list[Definition]:
        offsets = (offset for outline in self._outlines(unit).whole() for offset in outline.inlined)
        origins = {unit.entry(offset).reference(dw.AT_abstract_origin) for offset in offsets}
        return [self.definitions.at(*origin) for origin in origins]

    def _read_variables(self, unit: Unit) -> dict[int, int]:
        """Offsets of entries, by address."""
        found: dict[int, int] = {}
        for outline in self._outlines(unit).whole():
            for offset in outline.variables:
                entry = unit.entry(offset)
                address = _variable_address(entry)
                if address is not None and (address not in LOW_TOMBSTONES or self._is_resident(entry, address)):
                    found.setdefault(address, offset)
        return found

    def _is_resident(self, entry: Entry, address: int) -> bool:
        return address in self._residents and self._residents[address].is_named(self.definitions.of(entry).name)

    def owners(self, with_variables: bool) -> Iterator[tuple[int, int, Unit]]:
        """Ranges of code, and the first bytes of variables, each with the unit of its source file."""
        linked = {unit for unit in self.units if unit.root.text(dw.AT_name) == LTO_UNIT}
        code = self.code
        for start, end, number in zip(code.starts.tolist(), code.ends.tolist(), code.owners.tolist(), strict=True):
            if self.units[number] not in linked:
                yield start, end, self.units[number]
        for unit in self.units:
            if unit in linked:
                yield from self._declaring_units(self._functions(unit, True).starting_at.values())
            if unit in linked or with_variables:
                for address, offset in self.variables(unit).items():
                    yield address, address + 1, _declaring_unit(unit.entry(offset)) if unit in linked else unit

    def _declaring_units(self, functions: Iterable[list[tuple[Entry, list[Range]]]]) -> Iterator[tuple[int, int, Unit]]:
        for (entry, own), *_ in functions:
            unit = _declaring_unit(entry)
            yield from ((low, high, unit) for low, high in own)


def _declaring_unit(entry: Entry) -> Unit:
    return list(entry.origins())[-1].unit


def unit_name(unit: Unit) -> str | None:
    # rustc adds the name of a codegen unit to the crate's root file.
    name = (unit.root.text(dw.AT_name) or "").partition("/@/")[0]
    return None if name in ("", LTO_UNIT) else name


def _variable_address(entry: Entry) -> int | None:
    expression, unit = entry.values[dw.AT_location], entry.unit
    address: int
    if not expression:
        return None
    if expression[0] == dw.OP_addr:
        address, end = unit.encoding.read(expression, 1, dw.FORM_addr)
    elif expression[0] in (dw.OP_addrx, dw.OP_GNU_addr_index):
        index, end = uleb(expression, 1)
        address = unit.indexed_address(index)
    else:
        return None
    if end < len(expression) and expression[end] == dw.OP_plus_uconst and address not in LOW_TOMBSTONES:
        distance, end = uleb(expression, end + 1)  # into merged globals
        address += distance
    return address if end == len(expression) and address < (1 << 8 * unit.address_size) - 2 else None
