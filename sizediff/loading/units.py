"""Tells from a binary's DWARF which source file each symbol came from."""

from collections import defaultdict
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from sizediff.model.binary import Binary
from sizediff.model.symbols import NO_FILE, Column

if TYPE_CHECKING:
    from sizediff.loading.dwarf import Described

# Placing variables takes a pass over every entry, where code takes only each unit's first.
MAX_BYTES_FOR_VARIABLES = 32 << 20
_INFO_SECTIONS = (".debug_info", ".zdebug_info", "__DWARF,__debug_info")


def members_with_dwarf(binary: Binary) -> set[int]:
    if binary.format == "wasm" or not binary.has_bytes:
        return set()
    if binary.dwarf_path:
        return {0}
    return {section.member for section in binary.sections if section.name in _INFO_SECTIONS and section.file_size}


def attach_units(binary: Binary) -> None:
    symbols = binary.symbols
    if symbols.unit is not None or not members_with_dwarf(binary):
        return
    from sizediff.loading.dwarf import DwarfObjects

    unit = np.full(len(symbols), NO_FILE, np.int32)
    paths: dict[tuple[str, str], int] = {}
    budget = MAX_BYTES_FOR_VARIABLES
    with ExitStack() as stack:
        objects = DwarfObjects(binary, stack)
        for number in sorted(objects.numbers):
            with objects.reading(number):
                described = objects.open(number)
                budget -= len(described.dwarf.sections["info"])
                unit[described.symbols] = _owners(described, budget >= 0, paths)
    binary.warnings += objects.warnings
    ids = {name: index for index, name in enumerate(symbols.files)}
    numbers = [ids.setdefault(name, len(ids)) for name in _distinct_names(list(paths))]
    symbols.files = list(ids)
    symbols.unit = np.array([*numbers, NO_FILE], np.int32)[unit]


def _owners(described: "Described", with_variables: bool, paths: dict[tuple[str, str], int]) -> Column:
    """For each symbol, an index into `paths`, which gains each source file's short and full path."""
    from sizediff.formats.dwarf.info import unit_name
    from sizediff.formats.dwarf.paths import full_path, source_path

    rows, numbers = [], {}
    for start, end, unit in described.dwarf.owners(with_variables):
        if unit not in numbers:
            name = unit_name(unit)
            path = name and (source_path(unit, name), full_path(unit, name))
            numbers[unit] = paths.setdefault(path, len(paths)) if path else NO_FILE
        rows.append((start, end, numbers[unit]))
    addresses = described.addresses
    order = np.argsort(addresses)
    bounds = np.searchsorted(addresses[order], np.array([row[:2] for row in rows], np.uint64).reshape(-1, 2))
    owner = np.full(len(addresses), NO_FILE, np.int32)
    # Several units may claim an inline variable. The first one's copy is the one that the linker kept.
    for (first, last), (_, _, number) in zip(reversed(bounds.tolist()), reversed(rows), strict=True):
        owner[order[first:last]] = number
    return owner


def _distinct_names(paths: list[tuple[str, str]]) -> list[str]:
    """The short paths, with as many more folders as it takes to tell namesakes apart."""
    namesakes = defaultdict(set)
    for short, full in paths:
        namesakes[short].add(full)
    names: dict[tuple[str, str], str] = {}
    for short, fulls in namesakes.items():
        splits = [full.split("/") for full in fulls]
        depth = short.count("/") + 1
        while len({tuple(parts[-depth:]) for parts in splits}) < len(splits):
            depth += 1
        names |= {(short, "/".join(parts)): "/".join(parts[-depth:]) for parts in splits}
    return [names[path] for path in paths]
