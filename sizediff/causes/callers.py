"""Finds who calls the new functions, without decoding a large binary whole."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial

import numpy as np

from sizediff.causes.calls import Code
from sizediff.formats.relocations import signed
from sizediff.model.progress import Progress
from sizediff.model.symbols import FUNCTION, Column
from sizediff.program.image import Span
from sizediff.program.isa.aarch64 import AArch64
from sizediff.program.isa.base import Follower
from sizediff.program.isa.x86 import X86

# Decoding finds more ways of taking an address than a search for bit patterns does, and is affordable up to here.
LEAST_CODE_SCANNED = 512 << 10
# Where calls can't be found by their bit patterns, more code than this is searched only in the changed functions.
MAX_CODE_DECODED_WHOLE = 2 << 20
_CHUNK = 1 << 20
_BND_PREFIX = b"\xf2"

# Gives the offsets of what may be references, and of their targets.
Finder = Callable[[bytes], Iterator[tuple[Column, Column]]]


class Callers:
    """Which symbols seem to refer to each of the `wanted` ones. Only decoding them can confirm it."""

    def __init__(self, code: Code, wanted: Collection[int], changed: Sequence[int], progress: Progress) -> None:
        image, follower = code.image, code.places.disassembler.follower
        size, finders = image.binary.totals["code"], _FINDERS.get(follower, ())
        searches: list[Callable[[], dict[int, set[int]]]] = [
            partial(_scan, code, wanted, each, progress) for each in finders
        ]
        if not searches or size <= LEAST_CODE_SCANNED or image.binary.relocatable:
            if size <= MAX_CODE_DECODED_WHOLE:
                changed = np.flatnonzero(image.symbols.flags & FUNCTION).tolist()
            searches = [partial(_decode, code, wanted, changed, progress)]
        self._searches = [cache(search) for search in searches]

    def of(self, symbols: Sequence[int]) -> set[int]:
        """The rarer ways to refer to a function are searched for only once one has no plain call."""
        for search in self._searches:
            if found := {caller for symbol in symbols for caller in search().get(symbol, ())}.difference(symbols):
                return found
        return set()


def _decode(code: Code, wanted: Collection[int], searched: Sequence[int], progress: Progress) -> dict[int, set[int]]:
    blocks = code.image.symbols.block
    by_block = {int(blocks[symbol]): symbol for symbol in wanted}
    callers, pieces = defaultdict(set), code.image.pieces(list(searched))
    for done, piece in enumerate(pieces):
        progress("looking for callers", done, len(pieces))
        for place, _ in code.transfers([piece]):
            if (callee := code.places.definition(place)) is not None and blocks[callee] in by_block:
                callers[by_block[int(blocks[callee])]].add(piece)
    return callers


def _scan(code: Code, wanted: Collection[int], find: Finder, progress: Progress) -> dict[int, set[int]]:
    image = code.image
    entries = {signed(image.address(image.span_of(symbol))): symbol for symbol in wanted}
    entries |= _indirect_entries(code, entries)
    if not entries:
        return {}
    ordered, callers = np.array(sorted(entries), np.int64), defaultdict(set)
    chunks = [
        Span(index, offset, _CHUNK + 8)
        for index, section in enumerate(image.sections)
        if section.executable and section.category != "linking"
        for offset in range(0, section.file_size, _CHUNK)
    ]
    for done, chunk in enumerate(chunks):
        progress("looking for callers", done, len(chunks))
        for sites, targets in find(image.read(chunk)):
            targets = targets + signed(image.address(chunk))
            near = np.flatnonzero((targets >= ordered[0]) & (targets <= ordered[-1]))
            hits = near[ordered[ordered.searchsorted(targets[near])] == targets[near]]
            found = image.owners(chunk.section, sites[hits] + chunk.offset)
            for caller, target in zip(found.tolist(), targets[hits].tolist(), strict=True):
                if caller >= 0:
                    callers[entries[target]].add(caller)
    return callers


def _indirect_entries(code: Code, entries: dict[int, int]) -> dict[int, int]:
    """The GOT slots and stubs that lead to the wanted symbols."""
    image, found = code.image, {}
    aliases = (each for symbol in entries.values() for each in image.symbols_before(image.span_of(symbol)))
    names = {image.symbols.names[each].partition("@")[0] for each in aliases}
    tables = [(Span(n, 0, each.file_size), each) for n, each in enumerate(image.sections) if each.category == "linking"]
    for whole, section in tables:
        holds_slots = not section.executable and ("got" in section.name or "symbol_ptr" in section.name)
        for offset, (target,) in image.pointers_in(whole).items() if holds_slots else ():
            if target.name and target.name.partition("@")[0] not in names:
                continue
            symbol = code.places.definition(code.places.resolve(target)) if target.name else None
            address = signed((target if symbol is None else image.target(symbol)).address)
            if address in entries:
                found[signed(image.address(whole) + offset)] = entries[address]
    for whole, section in tables:
        for address, slot in _slots_used(code, whole) if section.executable and found else ():
            if (symbol := found.get(slot)) is not None:
                # The stub starts there, or at a landing pad or an `adrp` before it.
                found |= {address - back: symbol for back in (0, 4, 8)}
    return found


def _slots_used(code: Code, stubs: Span) -> Iterator[tuple[int, int]]:
    """The address of each instruction that refers to something, and that of its target."""
    image = code.image
    if image.binary.arch == "x86_64":
        data, start = image.read(stubs), signed(image.address(stubs))
        sites, targets = next(_x86_other_references(data))
        for site, target in zip(sites.tolist(), targets.tolist(), strict=True):
            yield start + site - (data[site - 1 : site] == _BND_PREFIX), start + target
    else:
        decoded = code.places.disassembler.body([stubs]).instructions
        yield from ((signed(each.address), signed(each.targets[0].address)) for each in decoded if each.targets)


def _x86_columns(data: bytes) -> tuple[Column, Column, Column]:
    """At every offset: its byte, the next, and the 32-bit number that starts there."""
    codes = np.frombuffer(data + bytes(6), np.uint8)
    return codes[: len(data)], codes[1 : len(data) + 1], np.ndarray(len(codes) - 3, "<i4", codes, strides=(1,))


def _x86_calls(data: bytes) -> Iterator[tuple[Column, Column]]:
    head, _, distances = _x86_columns(data)
    sites = np.flatnonzero(head & 0xFE == 0xE8)
    yield sites, sites + 5 + distances[sites + 1]


def _x86_other_references(data: bytes) -> Iterator[tuple[Column, Column]]:
    head, second, distances = _x86_columns(data)
    through_slot = (head == 0xFF) & (second & 0xCF == 0x05)
    takes_address = ((head == 0x8D) | (head == 0x8B)) & (second & 0xC7 == 0x05)
    sites = np.flatnonzero(through_slot | takes_address | ((head == 0x0F) & (second & 0xF0 == 0x80)))
    yield sites, sites + 6 + distances[sites + 2]
    sites = np.flatnonzero(head == 0xEB)
    yield sites, sites + 2 + second[sites].view(np.int8)


def _aarch64_calls(data: bytes) -> Iterator[tuple[Column, Column]]:
    words = np.frombuffer(data, "<i4", len(data) // 4)
    sites = np.flatnonzero(words & 0x7C000000 == 0x14000000)  # b and bl
    yield 4 * sites, 4 * (sites + (words[sites] << 6 >> 6))


_FINDERS: dict[type[Follower], tuple[Finder, ...]] = {
    X86: (_x86_calls, _x86_other_references),
    AArch64: (_aarch64_calls,),
}
