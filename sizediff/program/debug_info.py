"""What a binary's DWARF says of each symbol: its inline tree, its unit and its place in the source."""

import posixpath
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from sizediff.formats.dwarf import constants as dw
from sizediff.formats.dwarf.entries import Entry, Unit
from sizediff.formats.dwarf.info import LTO_UNIT, Dwarf, unit_name
from sizediff.formats.dwarf.inlines import InlineTree
from sizediff.formats.dwarf.paths import source_path
from sizediff.formats.dwarf.ranges import Range
from sizediff.loading.dwarf import Described, DwarfObjects
from sizediff.loading.units import MAX_BYTES_FOR_VARIABLES
from sizediff.model.binary import Binary
from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY, Frame, Site
from sizediff.model.symbols import FUNCTION, NO_FILE

_T = TypeVar("_T")
_NEVER_DESCRIBED = ("_ZT", "_ZGV")  # vtables, type information and guard variables


class _Place(NamedTuple):
    """A symbol, at the address that its debug info gives it."""

    symbol: int
    object: int
    dwarf: Dwarf
    start: int
    end: int


class DwarfDebugInfo:
    """The `DebugInfo` of one architecture's binary. Files are opened when first needed, and closed by `stack`."""

    def __init__(self, binary: Binary, stack: ExitStack) -> None:
        self._binary, self._symbols = binary, binary.symbols
        self._objects = DwarfObjects(binary, stack)
        self.warnings = self._objects.warnings
        self._open = cache(self._read_object)
        self._callee = cache(lambda name: self._objects.stem(name))
        self._inlined_in = cache(self._read_inlined)
        self._unit_path = cache(_unit_path)
        self._variables = cache(_Variables)

    @property
    def available(self) -> bool:
        return bool(self._objects.numbers)

    def frames(self, symbol: int) -> Sequence[Frame]:
        return self._ask(symbol, self._frames) or []

    def unit(self, symbol: int) -> str | None:
        return self._ask(symbol, self._unit)

    def source(self, symbol: int) -> Site | None:
        return self._ask(symbol, self._source)

    def inlined_nearby(self, symbol: int) -> frozenset[str]:
        return self._ask(symbol, self._inlined_nearby) or frozenset()

    def _ask(self, symbol: int, question: Callable[[_Place], _T]) -> _T | None:
        if not self.available:
            return None
        number = int(self._objects.object_of[symbol])
        if described := self._open(number):
            start = int(described.addresses[described.symbols.searchsorted(symbol)])
            with self._objects.reading(number):
                return question(
                    _Place(symbol, number, described.dwarf, start, start + int(self._symbols.extent[symbol]))
                )
        return None

    def _read_object(self, number: int) -> Described | None:
        if number in self._objects.numbers:
            with self._objects.reading(number):
                described = self._objects.open(number)
                _ = described.dwarf.code  # so that damage there is met once, and not for each symbol
                return described
        return None

    def _function(self, place: _Place, unit: Unit) -> tuple[Entry, list[Range]] | None:
        return place.dwarf.function_at(unit, place.start, place.end, partial(self._objects.is_named, [place.symbol]))

    def _frames(self, place: _Place) -> list[Frame]:
        if not (unit := place.dwarf.unit_at(place.start, place.end)):
            return []
        if function := self._function(place, unit):
            return self._frames_of(place, place.dwarf.tree(*function))
        if unit.root.number(dw.AT_language) == dw.LANG_Mips_Assembler:
            return []
        # With line tables only, Clang describes just the functions that have something inlined.
        name = self._objects.bare_name if place.dwarf.has_bare_names(unit) else self._objects.linkage_name
        size = sum(place.dwarf.code.bytes_within(start, end) for start, end in self._owned(place))
        return [Frame(_frame_id(place, ~place.start), NOBODY, name(place.symbol), size, None, None)]

    def _frames_of(self, place: _Place, tree: InlineTree) -> list[Frame]:
        calls, stretches = tree
        sizes = Counter({0: 0})
        for start, end in self._owned(place):
            at = bisect_right(stretches, start, key=attrgetter("end"))
            while at < len(stretches) and stretches[at].start < end:
                low, high, call = stretches[at]
                sizes[call] += min(high, end) - max(low, start)
                at += 1
        for index in list(sizes):
            while (index := calls[index].parent) != NOBODY and index not in sizes:
                sizes[index] = 0
        frames = []
        for index in sorted(sizes):
            number, parent, callee, site = calls[index]
            parent_id = NOBODY if parent == NOBODY else _frame_id(place, calls[parent].id)
            frames.append(
                Frame(_frame_id(place, number), parent_id, self._callee(callee.name), sizes[index], site, callee.site)
            )
        return frames

    def _owned(self, place: _Place) -> Iterator[Range]:
        """A symbol's addresses, less those of the symbols inside it."""
        symbols, symbol, position = self._symbols, place.symbol, place.start
        if symbols.size[symbol] != symbols.extent[symbol]:
            order, positions, own = self._in_order
            near = order[slice(*positions.searchsorted((own[symbol], own[symbol] + symbols.extent[symbol])))]
            starts = own[near] - own[symbol]
            for offset, extent in zip(starts.tolist(), symbols.extent[near].tolist(), strict=True):
                start = place.start + offset
                if offset or start + extent < place.end:
                    if position < start:
                        yield position, start
                    position = max(position, start + extent)
        if position < place.end:
            yield position, place.end

    @cached_property
    def _in_order(self) -> tuple[Column, Column, Column]:
        """With the sections laid end to end: the symbols in order, their positions in that order, and by symbol."""
        sizes = np.array([section.size for section in self._binary.sections], np.int64)
        positions = (np.cumsum(sizes) - sizes)[self._symbols.section] + self._symbols.offset
        order = np.argsort(positions, kind="stable")
        return order, positions[order], positions

    def _unit(self, place: _Place) -> str | None:
        unit = place.dwarf.unit_at(place.start, place.end)
        if unit and unit.root.text(dw.AT_name) == LTO_UNIT and (function := self._function(place, unit)):
            unit = place.dwarf.definitions.of(function[0]).unit
        return self._unit_path(unit) if unit else None

    def _source(self, place: _Place) -> Site | None:
        unit = place.dwarf.unit_at(place.start, place.end)
        if unit and (function := self._function(place, unit)):
            return place.dwarf.definitions.of(function[0]).site
        if self._symbols.flags[place.symbol] & FUNCTION or self._objects.linkage_name(place.symbol).startswith(
            _NEVER_DESCRIBED
        ):
            return None
        file = int(self._symbols.file[place.symbol])
        entry = self._variables(place.dwarf).find(place.start, None if file == NO_FILE else self._symbols.files[file])
        return place.dwarf.definitions.of(entry).site if entry else None

    def _inlined_nearby(self, place: _Place) -> frozenset[str] | None:
        unit = place.dwarf.unit_at(place.start, place.end)
        return self._inlined_in(place.dwarf, unit) if unit else None

    def _read_inlined(self, dwarf: Dwarf, unit: Unit) -> frozenset[str]:
        return frozenset(self._callee(each.name) for each in dwarf.inlined_in(unit))


class _Variables:
    """No table says which unit has a variable, so units are read until it is found, or too many have been."""

    def __init__(self, dwarf: Dwarf) -> None:
        self._dwarf, self._unread = dwarf, iter(dwarf.units)
        self._found: dict[int, tuple[Unit, int]] = {}

    @cached_property
    def _by_file(self) -> dict[str, list[Unit]]:
        units: dict[str, list[Unit]] = {}
        for unit in self._dwarf.units:
            units.setdefault(posixpath.basename(unit_name(unit) or ""), []).append(unit)
        return units

    def find(self, address: int, file: str | None) -> Entry | None:
        """`file` is the symbol table's hint."""
        if file and address not in self._found:
            for unit in self._by_file.pop(posixpath.basename(file), []):
                self._read(unit)
        while address not in self._found and (following := next(self._unread, None)):
            if following.end <= MAX_BYTES_FOR_VARIABLES:
                self._read(following)
        if address not in self._found:
            return None
        unit, offset = self._found[address]
        return unit.entry(offset)

    def _read(self, unit: Unit) -> None:
        for address, offset in self._dwarf.variables(unit).items():
            self._found.setdefault(address, (unit, offset))


def _unit_path(unit: Unit) -> str | None:
    name = unit_name(unit)
    return name and source_path(unit, name)


def _frame_id(place: _Place, number: int) -> int:
    return place.object << 40 | number % (1 << 40)
