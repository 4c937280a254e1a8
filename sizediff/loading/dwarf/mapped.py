"""The objects that a debug map names. One that was rebuilt after the program was linked is refused."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from sizediff.formats import detect, magic
from sizediff.formats.archive import file as archive
from sizediff.formats.declared import Declared
from sizediff.formats.dwarf.files import recorded_places
from sizediff.formats.dwarf.range_map import NOTHING
from sizediff.formats.dwarf.sections import DwarfError
from sizediff.formats.protocol import MappedObject, Reader
from sizediff.formats.source import Source, unopened_source
from sizediff.model.binary import Binary
from sizediff.model.columns import Column


class Opened(NamedTuple):
    """An object, and where it has those of the program's symbols that came from it."""

    reader: Reader
    declared: Declared
    symbols: Column
    starts: Column
    extents: Column


class MappedObjects:
    def __init__(self, binary: Binary, objects: list[MappedObject]) -> None:
        self._binary, self._objects = binary, objects
        self._members = cache(self._read_members)
        bases = np.array([section.address for section in binary.sections], np.uint64)
        self._addresses = bases[binary.symbols.section] + binary.symbols.offset.astype(np.uint64)

    def __len__(self) -> int:
        return len(self._objects)

    def any_exists(self) -> bool:
        paths = dict.fromkeys(each.path for each in self._objects)
        return any(next(recorded_places(path, self._binary.path), None) for path in paths)

    def object_of(self) -> Column:
        """For each symbol. Folded functions share an address, and go to the first."""
        numbers = np.repeat(np.arange(len(self)), [len(each.addresses) for each in self._objects])
        found = _first_equal(np.concatenate([each.addresses for each in self._objects]), self._addresses)
        object_of: Column = np.append(numbers, NOTHING)[found]
        return object_of

    def open(self, number: int, symbols: Column) -> Opened:
        mapped = self._objects[number]
        name = f"{mapped.path}({mapped.member})" if mapped.member else mapped.path
        cause = "is missing"
        for source, modified in self._candidates(mapped):
            cause = "has changed since it was linked"
            if mapped.modified and modified and modified != mapped.modified:
                continue
            reader = detect.open_reader(source)
            declared = reader.declare()
            if (starts := _starts_in_object(mapped, declared)) is not None:
                entries = _first_equal(mapped.addresses, self._addresses[symbols])
                symbols, entries = symbols[starts[entries] != NOTHING], entries[starts[entries] != NOTHING]
                # What the linker padded a function with is not in the object.
                extents, sizes = self._binary.symbols.extent[symbols], mapped.sizes[entries].astype(np.int64)
                extents = np.where(sizes > 0, np.minimum(extents, sizes), extents)
                return Opened(reader, declared, symbols, starts[entries].astype(np.uint64), extents)
        raise DwarfError(f"part of it is in {name}, which {cause}; run dsymutil on each build as soon as it is linked")

    def _candidates(self, mapped: MappedObject) -> Iterator[tuple[Source, int]]:
        """Each with the time of its last change, or 0 if that is unknown."""
        for path in recorded_places(mapped.path, self._binary.path):
            if mapped.member:
                yield from self._members(path).get(mapped.member, [])
            else:
                yield self._slice(path), int(os.path.getmtime(path))

    def _slice(self, path: str) -> Source:
        source = unopened_source(path)
        return detect.slices(source).get(self._binary.arch, source)

    def _read_members(self, path: str) -> dict[str | None, list[tuple[Source, int]]]:
        source, members = self._slice(path), defaultdict(list)
        if source.head(len(magic.ARCHIVE)) == magic.ARCHIVE:
            for entry in archive.entries(source):
                # The map has a member's own time, or the archive's, or none, as the linker and the archiver choose.
                members[entry.name].append((source.part(entry.offset, entry.size, "a member"), 0))
        return members


def _starts_in_object(mapped: MappedObject, declared: Declared) -> Column | None:
    """For each entry of the map, its address in the object, or NOTHING. None if the object's functions are others."""
    bases = np.array([section.address for section in declared.sections], np.uint64).astype(np.int64)
    addresses = bases[declared.symbols.section] + declared.symbols.offset
    by_name: dict[str, int] = {}
    namesakes = set()  # as `ld -r` leaves them
    for name, address in zip(declared.symbols.names, addresses.tolist(), strict=True):
        if by_name.setdefault(name, address) != address:
            namesakes.add(name)
    boundaries = {*addresses.tolist(), *(section.address + section.size for section in declared.sections)}
    starts = []
    for name, size in zip(mapped.names, mapped.sizes.tolist(), strict=True):
        start = NOTHING if name in namesakes else by_name.get(name, NOTHING)
        if size and name not in namesakes and (start == NOTHING or start + size not in boundaries):
            return None
        starts.append(start)
    return np.array(starts, np.int64)


def _first_equal(known: Column, wanted: Column) -> Column:
    """For each of `wanted`, an index into `known`, or NOTHING."""
    values, first = np.unique(known, return_index=True)
    at = values.searchsorted(wanted)
    equal = at < len(values)
    equal[equal] = values[at[equal]] == wanted[equal]
    return np.where(equal, np.append(first, NOTHING)[at], NOTHING)
