"""A function's inline tree, and how it divides the function's bytes."""

from bisect import bisect_left
from heapq import heappop, heappush
from typing import NamedTuple

from sizediff.formats.dwarf import constants as dw
from sizediff.formats.dwarf.definitions import Definition, Definitions
from sizediff.formats.dwarf.entries import Entry
from sizediff.formats.dwarf.outline import Outline
from sizediff.formats.dwarf.ranges import Range, ranges
from sizediff.model.facts import NOBODY, Site


class Call(NamedTuple):
    """A function, or a call that was inlined into it."""

    id: int
    parent: int  # an index into the same list, or NOBODY
    callee: Definition
    site: Site | None


class Stretch(NamedTuple):
    """Bytes whose innermost call is the same."""

    start: int
    end: int
    call: int


class InlineTree(NamedTuple):
    calls: list[Call]  # parents first
    stretches: list[Stretch]  # ascending


def inline_tree(
    function: Entry, own: list[Range], outline: Outline, definitions: Definitions, first_id: int
) -> InlineTree:
    """`own` is the function's code. Ids count up from `first_id`."""
    unit = function.unit
    calls = [Call(first_id, NOBODY, definitions.of(function), None)]
    claims = [(low, high, 0) for low, high in own]
    end = outline.ends.get(function.offset, function.offset)
    nested = _between(outline.functions, function.offset + 1, end)
    open_calls = [(end, 0)]  # where each one's children end, and its index
    for offset in sorted(_between(outline.inlined, function.offset, end) + nested):
        while len(open_calls) > 1 and open_calls[-1][0] <= offset:
            open_calls.pop()
        parent, entry = open_calls[-1][1], unit.entry(offset)
        if parent == NOBODY or entry.tag == dw.TAG_subprogram:
            index = NOBODY  # a nested function has a tree of its own
        else:
            callee = definitions.callee(entry)
            site = definitions.call_site(entry)
            if _is_rejoined_part(calls[parent].callee, callee, site, entry.number(dw.AT_call_column)):
                index = parent
            else:
                index = len(calls)
                calls.append(Call(first_id + index, parent, callee, site))
            claims += [(low, high, index) for low, high in ranges(entry)]
        if offset in outline.ends:
            open_calls.append((outline.ends[offset], index))
    return InlineTree(calls, _innermost(claims))


def _between(offsets: list[int], start: int, end: int) -> list[int]:
    return offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]


def _is_rejoined_part(caller: Definition, callee: Definition, site: Site | None, column: int | None) -> bool:
    """GCC splits `f.part.0` off `f`, and may inline it back. It shows that as a call to `f` from where `f` is named."""
    return site is not None and (site, column, caller.name) == (callee.site, callee.column, callee.name)


def _innermost(claims: list[tuple[int, int, int]]) -> list[Stretch]:
    """Gives each byte to the last call that claims it, since a call comes after those that it lies in."""
    claims.sort()
    stretches, position = [], 0
    active: list[tuple[int, int]] = []
    for start, end, call in [*claims, (1 << 64, 0, 0)]:
        while active and position < start:
            negated, stop = active[0]
            if stop <= start:
                heappop(active)
            else:
                stop = start
            if position < stop:
                stretches.append(Stretch(position, stop, -negated))
                position = stop
        position = start
        heappush(active, (-call, end))
    return stretches
