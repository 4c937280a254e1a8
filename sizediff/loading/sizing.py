"""The one place that infers sizes, merges aliases and settles overlaps.

It works on a line along which all sections are laid end to end, so that no size can run past its section.
"""

import numpy as np

from sizediff.formats.declared import UNKNOWN_SIZE, Declared, DeclaredSymbols, Positions
from sizediff.model.columns import among, ascending, next_of, order_of
from sizediff.model.names import Names
from sizediff.model.overlaps import is_tangled, untangle
from sizediff.model.symbols import FUNCTION, INFERRED, LOCAL, NO_FILE, SECONDARY, UNNAMED, UNTYPED, Column, Symbols


def size_symbols(declared: Declared) -> Symbols:
    line = _Line(np.array([section.size for section in declared.sections], np.int64))
    symbols = declared.symbols.where(line.holds(declared.symbols.section, declared.symbols.offset))
    function_starts = line.positions(declared.function_starts)
    symbols = _with_unnamed_functions(symbols, line, function_starts)
    start = line.bases[symbols.section] + symbols.offset
    end = np.minimum(start + symbols.size, line.ends[symbols.section])
    unsized = symbols.size == UNKNOWN_SIZE
    if unsized.any():
        limits = np.concatenate((line.ends, line.positions(declared.boundaries)))
        _infer(symbols, start, end, unsized, function_starts, limits)
    keep = end > start
    symbols, start, end = symbols.where(keep), start[keep], end[keep]
    block, owned = _blocks(start, end)
    offset = start - line.bases[symbols.section]
    return Symbols(
        symbols.names,
        symbols.section,
        offset,
        end - start,
        owned[block],
        block,
        symbols.flags,
        symbols.file,
        symbols.files,
    )


class _Line:
    def __init__(self, sizes: Column) -> None:
        self.sizes = sizes
        self.ends = np.cumsum(sizes)
        self.bases = self.ends - sizes

    def holds(self, section: Column, offset: Column) -> Column:
        inside: Column = (offset >= 0) & (offset < self.sizes[section])
        return inside

    def positions(self, places: Positions) -> Column:
        positions: Column = (self.bases[places.section] + places.offset)[self.holds(places.section, places.offset)]
        return ascending(positions)


def _with_unnamed_functions(symbols: DeclaredSymbols, line: _Line, function_starts: Column) -> DeclaredSymbols:
    if not len(function_starts):
        return symbols
    unnamed = function_starts[~among(function_starts, ascending(line.bases[symbols.section] + symbols.offset))]
    count = len(unnamed)
    section = np.searchsorted(line.ends, unnamed, "right")
    size, flags, file = (np.full(count, value) for value in (UNKNOWN_SIZE, FUNCTION | LOCAL, NO_FILE))
    offset = unnamed - line.bases[section]
    return symbols.followed_by(
        DeclaredSymbols(Names.of([UNNAMED]).take(np.zeros(count, np.int64)), section, offset, size, flags, file)
    )


def _infer(
    symbols: DeclaredSymbols, start: Column, end: Column, unsized: Column, function_starts: Column, limits: Column
) -> None:
    """Fills in `end`. An unsized symbol within another joins it, or is left empty if it is a mere label."""
    flags = symbols.flags
    label = unsized & (flags & (UNTYPED | LOCAL) == UNTYPED | LOCAL) & ~among(start, function_starts)
    settled = ~unsized
    # Each round's symbols start something of their own, unless a symbol of an earlier round covers them.
    for candidates in (unsized & ~label & (flags & SECONDARY == 0), unsized):
        pending = np.flatnonzero(candidates & ~settled)
        if not len(pending):
            continue
        nearby = np.flatnonzero(settled & np.isin(symbols.section, symbols.section[pending], kind="table"))
        host = _covering(start[pending], start[nearby], end[nearby], nearby)
        guests, hosts, free = pending[host >= 0], host[host >= 0], pending[host < 0]
        flags[guests] = flags[guests] & ~np.uint8(FUNCTION) | flags[hosts] & (FUNCTION | INFERRED)
        flags[guests[start[guests] > start[hosts]]] |= SECONDARY
        start[guests] = start[hosts]
        dropped = label[guests] | symbols.names.take(guests).equal_to(UNNAMED)
        end[guests] = np.where(dropped, start[hosts], end[hosts])
        stops = ascending(np.concatenate((start[nearby], start[free], limits)))
        end[free] = next_of(stops, start[free] + 1)
        flags[free] |= INFERRED
        settled[pending] = True


def _covering(positions: Column, start: Column, end: Column, indexes: Column) -> Column:
    """For each position, the index of a range that holds it, or -1."""
    if not len(start):
        return np.full(len(positions), -1)
    order = np.lexsort((end, start))
    start, end, indexes = start[order], end[order], indexes[order]
    reach = np.maximum.accumulate(end)
    furthest = np.maximum.accumulate(np.where(end == reach, np.arange(len(end)), 0))
    last = np.searchsorted(start, positions, "right") - 1
    best = np.where(end[last] > positions, last, furthest[last])
    return np.where((last >= 0) & (end[best] > positions), indexes[best], -1)


def _blocks(start: Column, end: Column) -> tuple[Column, Column]:
    """Numbers the distinct ranges, and gives the bytes that each one owns."""
    order = order_of(start)
    ordered_start, ordered_end = start[order], end[order]
    same_start = ordered_start[1:] == ordered_start[:-1]
    if (same_start & (ordered_end[1:] != ordered_end[:-1])).any():
        tied = np.flatnonzero(np.append(same_start, False) | np.append(False, same_start))
        order[tied] = order[tied[np.lexsort((-ordered_end[tied], ordered_start[tied]))]]
        ordered_end = end[order]
    first = np.ones(len(order), bool)
    first[1:] = ~same_start | (ordered_end[1:] != ordered_end[:-1])
    block = np.empty(len(order), np.int32)
    block[order] = np.cumsum(first) - 1
    return block, _owned_bytes(ordered_start[first], ordered_end[first])


def _owned_bytes(start: Column, end: Column) -> Column:
    owned: Column = end - start
    tangled = np.flatnonzero(is_tangled(start, end))
    if len(tangled):
        first, last, rival = untangle(start[tangled], end[tangled])
        owned[tangled] = 0
        np.add.at(owned, tangled[rival], last - first)
    return owned
