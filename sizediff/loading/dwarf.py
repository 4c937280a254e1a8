"""Opens the DWARF that describes a binary's symbols."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sizediff.errors import InputError
from sizediff.formats import detect
from sizediff.formats.dwarf.definitions import bare_name
from sizediff.formats.dwarf.info import Dwarf, Resident
from sizediff.formats.dwarf.ranges import LOW_TOMBSTONES
from sizediff.formats.dwarf.sections import DAMAGE, DwarfError, Sections
from sizediff.formats.source import Source, open_source
from sizediff.loading.members import member_sections
from sizediff.loading.units import members_with_dwarf
from sizediff.model.binary import Binary, Notice
from sizediff.model.columns import Column
from sizediff.names.demangle import demangle
from sizediff.names.signature import split
from sizediff.names.unstable import stem_rule, without_version


class Described(NamedTuple):
    """One object's debug info, the symbols that it may describe in ascending order, and where it takes them to be."""

    dwarf: Dwarf
    symbols: Column
    addresses: Column


class DwarfObjects:
    """A binary's debug info is in one object, or in one for each member. Damage in any costs a single warning."""

    def __init__(self, binary: Binary, stack: ExitStack) -> None:
        self._binary, self._stack = binary, stack
        self.numbers = members_with_dwarf(binary)
        self.warnings: list[Notice] = []

    @cached_property
    def _sections(self) -> dict[int, range]:
        return member_sections(self._binary)

    @cached_property
    def object_of(self) -> Column:
        """For each symbol, the number of the object that would describe it."""
        members: Column = np.array([section.member for section in self._binary.sections], np.int64)
        return members[self._binary.symbols.section]

    @cached_property
    def _by_object(self) -> tuple[Column, Column]:
        order = np.argsort(self.object_of, kind="stable")
        return order, self.object_of[order]

    @cached_property
    def stem(self) -> Callable[[str], str]:
        return stem_rule(self._binary.symbols.names)

    def linkage_name(self, symbol: int) -> str:
        """As debug info would spell it."""
        name = self._binary.symbols.names[symbol]
        return without_version(self.stem(name)).removeprefix(self._binary.name_prefix)

    def bare_name(self, symbol: int) -> str:
        """As line tables alone spell it: no scopes, template arguments or parameters."""
        return _bare(self.linkage_name(symbol))

    def is_named(self, symbols: list[int], name: str) -> bool:
        """Whether debug info may mean one of the symbols by this name."""
        return any(name == self.linkage_name(symbol) or _bare(name) == self.bare_name(symbol) for symbol in symbols)

    @contextmanager
    def reading(self, number: int) -> Iterator[None]:
        """Turns whatever damaged debug info raises into a warning."""
        try:
            yield
        except InputError as error:
            self._warn(number, error.cause)
        except DAMAGE as error:
            self._warn(number, str(error) if isinstance(error, DwarfError) else "it is damaged")

    def _warn(self, number: int, cause: str) -> None:
        name = self._binary.members[number].name
        path = f"{self._binary.path}({name})" if name else self._binary.path
        if not self.warnings:
            self.warnings.append(Notice("unreadable-debug-info", f"the debug info of {path} is not used: {cause}"))

    def open(self, number: int) -> Described:
        binary, sections = self._binary, self._sections[number]
        source = self._source(number)
        reader = detect.open_reader(detect.slices(source).get(binary.arch, source))
        found = reader.debug_sections(binary.sections[sections.start : sections.stop])
        order, objects = self._by_object
        symbols = order[slice(*objects.searchsorted((number, number + 1)))]
        bases = np.array(found.addresses, np.uint64)[binary.symbols.section[symbols] - sections.start]
        addresses = bases + binary.symbols.offset[symbols].astype(np.uint64)
        dwarf = Dwarf(Sections(found.read, reader.order), self._residents(symbols, addresses))
        return Described(dwarf, symbols, addresses)

    def _source(self, number: int) -> Source:
        member = self._binary.members[number]
        if self._binary.dwarf_path:
            return self._stack.enter_context(open_source(self._binary.dwarf_path))
        if member.name is None:
            return self._stack.enter_context(open_source(member.path)).part(member.offset, member.size, "the object")
        with open_source(member.path) as file:  # an archive has more members than a process may have open files
            return Source(member.path, io.BytesIO(file.read(member.offset, member.size, "the object")), member.size)

    def _residents(self, symbols: Column, addresses: Column) -> dict[int, Resident]:
        residents = {}
        for address in LOW_TOMBSTONES:
            there = [each for each in symbols[addresses == address].tolist() if self._binary.section_of(each).loaded]
            if there:
                size = int(self._binary.symbols.extent[there].max())
                residents[address] = Resident(size, partial(self.is_named, there))
        return residents


def _bare(name: str) -> str:
    return bare_name(split(demangle(name)).unqualified)
