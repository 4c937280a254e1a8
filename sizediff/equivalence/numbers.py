"""A second look at differing bytes, which may be references that the table lacks in one build or in both.

Alone, a small number or an entry of a short table is too little to go by. That it leads to the same thing in two
builds, by different values, is enough.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sizediff.equivalence.links import NO_ROW, Links, Pair
from sizediff.equivalence.side import Side
from sizediff.machines.rows import FIELD_BYTES, Field
from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY, NodeKind
from sizediff.program.references.guesses import without_thumb_bit

_DISTANCE = 4  # bytes
_FAR = 1 << 16  # a smaller number leads from a table to the constants around it, whatever it means


class Reading(NamedTuple):
    """Words that would lead to something in both builds, if they were references."""

    offset: Column
    width: int
    old: Column
    new: Column


def differing_offsets(sides: Sequence[Side], pair: Pair, lone: Links) -> Column:
    """Of the bytes that differ outside the references that both sides have."""
    old, new = (side.table for side in sides)
    raw = old.layout.read(pair.old, pair.size) ^ new.layout.read(pair.new, pair.size)
    counts = np.pad(old.blanked(pair.old, pair.size) ^ new.blanked(pair.new, pair.size), (0, FIELD_BYTES.shape[1]))
    for byte, masks in enumerate(FIELD_BYTES[_fields(sides, lone)].T):
        counts[lone.offset + byte] |= masks
    return np.flatnonzero(raw & counts[: pair.size])


def _fields(sides: Sequence[Side], lone: Links) -> Column:
    fields, is_old = np.zeros(len(lone.pair), np.uint8), lone.old != NO_ROW
    fields[is_old] = sides[0].table.rows.field[lone.old[is_old]]
    fields[~is_old] = sides[1].table.rows.field[lone.new[~is_old]]
    return fields


def may_hold_unlisted(side: Side, addresses: Column) -> Column:
    """Whether each range may hold references that the table lacks."""
    if _lacks_pointers(side):
        return np.ones(len(addresses), bool)
    return _may_hold_distances(side, addresses)


def _lacks_pointers(side: Side) -> bool:
    return side.image.has_addresses and not side.image.fixups.complete


def _may_hold_distances(side: Side, addresses: Column) -> Column:
    layout, kind = side.table.layout, side.kind[side.nodes_at(addresses)]
    is_constant = (
        np.isin(kind, (NodeKind.VARIABLE, NodeKind.CONSTANT)) & ~layout.writable[layout.sections.at(addresses)]
    )
    found: Column = is_constant & side.image.has_addresses
    return found


def readings(sides: Sequence[Side], pair: Pair, offsets: Column, lone: Links) -> Iterator[Reading]:
    """Of the words that hold some offsets."""
    found = _as_addresses(sides, pair, offsets, lone) if _lacks_pointers(sides[0]) else []
    if _may_hold_distances(sides[0], np.array([pair.old]))[0]:
        found += _as_distances(sides, pair, offsets)
    for offset, width, old, new in found:
        old, new = (without_thumb_bit(side.table.layout, to) for side, to in zip(sides, (old, new), strict=True))
        keep = _leads_somewhere(sides[0], pair.old, old) & _leads_somewhere(sides[1], pair.new, new)
        if keep.any():
            yield Reading(offset[keep], width, old[keep], new[keep])


def _as_addresses(sides: Sequence[Side], pair: Pair, offsets: Column, lone: Links) -> list[Reading]:
    width = sides[0].image.pointer_size
    aligned = np.unique(offsets - (pair.old + offsets) % width)
    return [
        Reading(at, size, *_numbers(sides, pair, at, f"u{size}"))
        for at, size in ((aligned[aligned >= 0], width), (lone.offset[_fields(sides, lone) == Field.WORD], 4))
    ]


def _as_distances(sides: Sequence[Side], pair: Pair, offsets: Column) -> list[Reading]:
    """They count from their table, from themselves, or from the anchor."""
    at = np.unique(offsets - offsets % _DISTANCE)
    old, new = _numbers(sides, pair, at, f"i{_DISTANCE}")
    origins = [(pair.old, pair.new), (pair.old + at, pair.new + at)]
    if sides[0].image.anchor:
        origins.append((sides[0].table.layout.anchor, sides[1].table.layout.anchor))
    return [Reading(at, _DISTANCE, was + old, now + new) for was, now in origins]


def _numbers(sides: Sequence[Side], pair: Pair, offsets: Column, kind: str) -> tuple[Column, Column]:
    old, new = (side.table.layout for side in sides)
    return old.numbers_at(pair.old + offsets, kind), new.numbers_at(pair.new + offsets, kind)


def _leads_somewhere(side: Side, origin: int, addresses: Column) -> Column:
    """To something that has a name, or else contents to be known by."""
    node = side.nodes_at(addresses)
    is_start = (side.start[node] == addresses) | (side.kind[node] == NodeKind.STRING)
    is_known = (is_start | (np.abs(addresses - origin) >= _FAR)) & (side.stored(addresses) > 0)
    found: Column = (node != NOBODY) & ((side.subject[node] != NOBODY) | is_known)
    return found
