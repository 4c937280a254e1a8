"""Holds a map against a binary. A map has no build ID, so its layout must prove that it is this build's."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from sizediff.errors import InputError
from sizediff.formats.link_maps.listing import MapListing, Output
from sizediff.model.binary import Binary
from sizediff.model.columns import Column
from sizediff.model.symbols import FUNCTION, INFERRED, SECONDARY

_SHORT_NAME = 8  # what a stripped PE image keeps of a section's name


@dataclass(eq=False)
class WholeSection:
    """What the linker laid out as one section. Loading splits it in two where zero-filled variables end it."""

    name: str
    address: int
    size: int
    starts: dict[int, int]  # by index into Binary.sections, where that part starts
    symbols: Column
    offsets: Column | None  # of those symbols; a snapshot keeps none
    output: Output | None = None


def pair_sections(binary: Binary, listing: MapListing, path: str) -> list[WholeSection]:
    """Every loaded section, with what the map says of it."""
    extents = _extents(binary)
    _pair(extents, listing.outputs)
    if evidence := _disagreement(binary, listing, extents):
        raise InputError(path, f"is not from the same build as {binary.path}: {evidence}; pass that build's map")
    return extents


def _extents(binary: Binary) -> list[WholeSection]:
    extents: list[WholeSection] = []
    by_end: dict[tuple[str, int], WholeSection] = {}
    number_of, start_of = np.full(len(binary.sections), -1), np.zeros(len(binary.sections), np.int64)
    numbers: dict[WholeSection, int] = {}
    for index, section in enumerate(binary.sections):
        if not section.total or not section.size:
            continue
        extent = by_end.get((section.name, section.address)) if section.zero_filled else None
        if extent is None:
            extent = WholeSection(section.name, section.address, 0, {}, np.zeros(0, np.int64), None)
            numbers[extent] = len(extents)
            extents.append(extent)
        number_of[index] = numbers[extent]
        start_of[index] = extent.starts[index] = extent.size
        extent.size += section.size
        if not section.zero_filled:
            by_end[section.name, section.address + section.size] = extent
    symbols = binary.symbols
    order = np.argsort(number_of[symbols.section], kind="stable")
    bounds = np.searchsorted(number_of[symbols.section][order], np.arange(len(extents) + 1))
    has_offsets = binary.has_bytes or symbols.offset.any()
    for number, extent in enumerate(extents):
        extent.symbols = order[bounds[number] : bounds[number + 1]]
        if has_offsets:
            extent.offsets = symbols.offset[extent.symbols] + start_of[symbols.section[extent.symbols]]
    return extents


def _pair(extents: list[WholeSection], outputs: list[Output]) -> None:
    namesakes: defaultdict[str | int, dict[int | None, Output]] = defaultdict(dict)
    for output in sorted(outputs, key=lambda each: each.sizes.stop):  # the longer of two at one address holds
        namesakes[output.name][output.address] = output
    shortened = {name[:_SHORT_NAME]: found for name, found in namesakes.items() if isinstance(name, str)}
    for extent in extents:
        found = namesakes.get(extent.name) or namesakes.get(min(extent.starts)) or shortened.get(extent.name, {})
        extent.output = found.get(extent.address) or next(iter(found.values()), None)


def _disagreement(binary: Binary, listing: MapListing, extents: list[WholeSection]) -> str | None:
    if None not in (listing.link_time, binary.link_time) and listing.link_time != binary.link_time:
        return "their time stamps differ"
    for extent in extents:
        output = extent.output
        if output is None:
            # Tools add data after linking, such as a signature or resources. They add no symbols, and no code.
            if len(extent.symbols) or binary.sections[min(extent.starts)].executable:
                return f"it has no section {extent.name}"
        elif output.address not in (None, extent.address):
            return f"it has {extent.name} at {output.address:#x}, not at {extent.address:#x}"
        elif extent.size not in output.sizes:
            stated = min(output.sizes.start, output.sizes.stop - 1, key=lambda size: abs(size - extent.size))
            return f"it gives {extent.name} {stated:,} bytes, not {extent.size:,}"
        elif name := _misplaced_name(binary, extent, output) or _misplaced_function(binary, extent, output):
            return f"it has {name:.80} at another place"
    return None if any(extent.output for extent in extents) else "they have no section in common"


def _misplaced_name(binary: Binary, extent: WholeSection, output: Output) -> str | None:
    if extent.offsets is None:
        return None
    listed = defaultdict(set)
    for offset, name in output.symbols:
        if 0 <= offset < extent.size:  # lld gives a thread-local variable no address
            listed[name].add(offset)
    agrees: dict[str, bool] = {}
    for name, offset in zip(binary.symbols.names.take(extent.symbols), extent.offsets.tolist(), strict=True):
        if name in listed:  # one of several namesakes is enough, and lld keeps the Thumb bit
            agrees[name] = agrees.get(name, False) or offset in listed[name] or offset | 1 in listed[name]
    return next((name for name, agreed in agrees.items() if not agreed), None)


def _misplaced_function(binary: Binary, extent: WholeSection, output: Output) -> str | None:
    """Linkers demangle names, each in its own way. But no such function starts in the middle of another."""
    symbols = binary.symbols
    sized = symbols.flags[extent.symbols] & (FUNCTION | INFERRED | SECONDARY) == FUNCTION
    listed = [(offset, name) for offset, name in output.symbols if "(" in name and 0 <= offset < extent.size]
    if extent.offsets is None or not sized.any() or not listed:
        return None
    order = np.argsort(extent.offsets[sized])
    starts = extent.offsets[sized][order]
    ends = starts + symbols.extent[extent.symbols[sized][order]]
    places = np.array([offset for offset, _ in listed], np.int64)
    before = np.searchsorted(starts, places, "right") - 1
    inside = (before >= 0) & (places > starts[before] | 1) & (places < ends[before]) & ~np.isin(places, extent.offsets)
    return listed[int(inside.argmax())][1] if inside.any() else None
