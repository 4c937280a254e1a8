"""Ends a variable whose size is inferred where the nameless data after it starts.

The file doesn't say where that is. A reference into the middle is no proof, since code also takes the address of one
element of an array. So it has to come from a stranger, which doesn't use the variable's start, and the bytes have to
change their pattern there.
"""

from itertools import groupby
from operator import itemgetter

import numpy as np

from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY, How, NodeKind
from sizediff.model.symbols import INFERRED
from sizediff.program.owners.line import Line
from sizediff.program.owners.named import Blocks
from sizediff.program.owners.ranges import flatten, starts_run
from sizediff.program.owners.uses import Uses
from sizediff.program.references.layout import among, distinct, last_before

_VTABLES = ("_ZTV", "_ZTC", "__ZTV", "__ZTC")
_WINDOW, _LANES = 64, 8
_MAX_PLACES_TRIED = 16


def trim_variables(line: Line, blocks: Blocks, uses: Uses, entries: Column) -> None:
    """Moves `blocks.end` back. `entries` are the ascending starts of tables' entries."""
    symbols, sections = line.image.symbols, line.image.sections
    inferred = (symbols.flags[blocks.symbol] & INFERRED != 0) & np.isin(
        blocks.kind, (NodeKind.VARIABLE, NodeKind.CONSTANT)
    )
    if not inferred.any():
        return
    following = np.append(entries, line.ends[-1])[last_before(entries, blocks.start[inferred]) + 1]
    blocks.end[inferred] = np.minimum(blocks.end[inferred], following)

    # Compilers leave only constants without names.
    constant = np.array([not each.writable or each.name.endswith(",__const") for each in sections], bool)
    inferred &= constant[symbols.section[blocks.symbol]]
    for block, group in groupby(_strangers(line, blocks, inferred, uses), itemgetter(0)):
        start, end = int(blocks.start[block]), int(blocks.end[block])
        places = [place for _, place in group][: _MAX_PLACES_TRIED + 1]
        for place, limit in zip(places[:_MAX_PLACES_TRIED], [*places[1:], end], strict=False):
            before = min(place - start, _WINDOW)
            data = line.read(place - before, min(limit, place + _WINDOW))
            if _pattern_changes(data[:before], data[before:]):
                blocks.end[block] = place
                break


def _strangers(line: Line, blocks: Blocks, chosen: Column, uses: Uses) -> list[tuple[int, int]]:
    """In order, the places inside the chosen blocks that code refers to, but none that uses the block's start."""
    cover = flatten(blocks.start, blocks.end)
    block = cover.where(chosen[cover.owner]).owners(uses.to)
    uses, block = uses.only(block != NOBODY), block[block != NOBODY]
    pair = block.astype(np.int64) * (len(blocks.start) + 1) + cover.owners(uses.where) + 1
    # A vtable is used at its first function, which follows an offset and a pointer to its type.
    names = line.image.symbols.names.take(blocks.symbol[block])
    is_vtable = np.logical_or.reduce([names.starting_with(prefix) for prefix in _VTABLES])
    at_start = uses.to - blocks.start[block] <= np.where(is_vtable, 2 * line.image.pointer_size, 0)
    familiar = distinct(uses.to[among(pair, distinct(pair[at_start]))])
    strange = np.flatnonzero((uses.how == How.ADDRESS) & ~among(uses.to, familiar))
    strange = strange[np.argsort(uses.to[strange])]
    strange = strange[starts_run(uses.to[strange])]
    return list(zip(block[strange].tolist(), uses.to[strange].tolist(), strict=True))


def _pattern_changes(before: bytes, after: bytes) -> bool:
    """An array's elements have their zeros, and their text, in the same places."""
    if len(before) < _LANES or len(after) < _LANES:
        return bool(after)
    rows = [
        np.frombuffer(data, np.uint8).reshape(-1, _LANES)
        for data in (before[len(before) % _LANES :], after[: len(after) // _LANES * _LANES])
    ]
    zeros = [(each == 0).mean(axis=0) for each in rows]
    text = [((each >= 0x20) & (each < 0x7F)).mean() for each in rows]
    return bool(np.abs(zeros[0] - zeros[1]).max() > 0.6 or abs(text[0] - text[1]) > 0.5)
