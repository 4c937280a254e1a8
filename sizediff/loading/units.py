"""Opens a binary's DWARF, and tells from it which source file each symbol came from."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from sizediff.errors import InputError
from sizediff.formats import detect
from sizediff.formats.source import open_source
from sizediff.model.binary import Binary, Notice
from sizediff.model.symbols import FUNCTION, NO_FILE, Column

if TYPE_CHECKING:
    from sizediff.formats.dwarf.info import Dwarf

# Placing variables takes a pass over every entry, where code takes only each unit's first.
MAX_BYTES_FOR_VARIABLES = 32 << 20
_INFO_SECTIONS = (".debug_info", ".zdebug_info", "__DWARF,__debug_info")


class UnreadableDebugInfoError(Exception):
    def __init__(self, path: str, cause: str) -> None:
        self.notice = Notice("unreadable-debug-info", f"the debug info of {path} is not used: {cause}")


def member_sections(binary: Binary) -> dict[int, range]:
    """For each member, its indexes in `binary.sections`. They are in the order of its own table."""
    first: dict[int, int] = {}
    ranges = {}
    for index, section in enumerate(binary.sections):
        ranges[section.member] = range(first.setdefault(section.member, index), index + 1)
    return ranges


def members_with_dwarf(binary: Binary) -> set[int]:
    if binary.format == "wasm" or not binary.has_bytes:
        return set()
    if binary.dwarf_path:
        return {0}
    return {section.member for section in binary.sections if section.name in _INFO_SECTIONS and section.file_size}


@contextmanager
def reading_dwarf(binary: Binary, member: int) -> Iterator[None]:
    """Turns whatever damaged debug info raises into UnreadableDebugInfoError."""
    from sizediff.formats.dwarf.entries import DAMAGE, DwarfError

    name = binary.members[member].name
    path = f"{binary.path}({name})" if name else binary.path
    try:
        yield
    except InputError as error:
        raise UnreadableDebugInfoError(path, error.cause) from error
    except DAMAGE as error:
        raise UnreadableDebugInfoError(
            path, str(error) if isinstance(error, DwarfError) else "it is damaged"
        ) from error


@contextmanager
def open_dwarf(binary: Binary, member: int, sections: range) -> Iterator["Dwarf"]:
    from sizediff.formats.dwarf.entries import Sections
    from sizediff.formats.dwarf.info import Dwarf

    place, own = binary.members[member], binary.sections[sections.start : sections.stop]
    separate = binary.dwarf_path
    with open_source(separate or place.path) as file:
        source = file if separate else file.part(place.offset, place.size, "the object")
        reader = detect.open_reader(detect.slices(source).get(binary.arch, source))
        found = reader.debug_sections(own)
        symbols = binary.symbols
        at_zero = [sections[n] for n, address in enumerate(found.addresses) if not address and own[n].executable]
        first = (symbols.offset == 0) & (symbols.flags & FUNCTION != 0) if at_zero else []
        yield Dwarf(
            Sections(found.read, reader.order),
            found.addresses,
            bool(set(symbols.section[first].tolist()) & set(at_zero)),
        )


def attach_units(binary: Binary) -> None:
    symbols = binary.symbols
    if symbols.unit is not None or not (members := members_with_dwarf(binary)):
        return
    ranges, unit = member_sections(binary), np.full(len(symbols), NO_FILE, np.int32)
    order = np.argsort(symbols.section, kind="stable")
    ordered_sections = symbols.section[order]
    paths: dict[tuple[str, str], int] = {}
    failures, budget = [], MAX_BYTES_FOR_VARIABLES
    for member in sorted(members):
        sections = ranges[member]
        inside = order[slice(*np.searchsorted(ordered_sections, (sections.start, sections.stop)))]
        try:
            with reading_dwarf(binary, member), open_dwarf(binary, member, sections) as dwarf:
                budget -= dwarf.units[-1].end if dwarf.units else 0
                bases = np.array(dwarf.addresses, np.uint64)[symbols.section[inside] - sections.start]
                unit[inside] = _owners(dwarf, bases + symbols.offset[inside].astype(np.uint64), budget >= 0, paths)
        except UnreadableDebugInfoError as error:
            failures.append(error.notice)
    binary.warnings += failures[:1]
    ids = {name: index for index, name in enumerate(symbols.files)}
    numbers = [ids.setdefault(name, len(ids)) for name in _distinct_names(list(paths))]
    symbols.files = list(ids)
    symbols.unit = np.array([*numbers, NO_FILE], np.int32)[unit]


def _owners(dwarf: "Dwarf", addresses: Column, with_variables: bool, paths: dict[tuple[str, str], int]) -> Column:
    """For each address, an index into `paths`, which gains each source file's short and full path."""
    from sizediff.formats.dwarf.entries import AT_NAME
    from sizediff.formats.dwarf.info import LTO_UNIT, full_path, source_path

    rows, numbers = [], {}
    for start, end, unit in dwarf.owners(with_variables):
        if unit not in numbers:
            # rustc adds the name of a codegen unit to the crate's root file.
            name = (unit.text(unit.root.get(AT_NAME)) or "").partition("/@/")[0]
            path = source_path(unit, name), full_path(unit, name)
            numbers[unit] = NO_FILE if name in ("", LTO_UNIT) else paths.setdefault(path, len(paths))
        rows.append((start, end, numbers[unit]))
    order = np.argsort(addresses)
    bounds = np.searchsorted(addresses[order], np.array([row[:2] for row in rows], np.uint64).reshape(-1, 2))
    owner = np.full(len(addresses), NO_FILE, np.int32)
    # Several units may claim an inline function. The first one's copy is the one that the linker kept.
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
