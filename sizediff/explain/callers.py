"""Finds who calls the new functions, without decoding a large binary whole."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from sizediff.explain.calls import Code
from sizediff.explain.image import Span
from sizediff.explain.isa.aarch64 import AArch64
from sizediff.explain.isa.x86 import X86
from sizediff.formats.relocations import signed
from sizediff.model.progress import Progress
from sizediff.model.symbols import FUNCTION, Column

# Decoding finds more ways of taking an address than a search for bit patterns does, and is affordable up to here.
LEAST_CODE_SCANNED = 512 << 10
# Where calls can't be found by their bit patterns, more code than this is searched only in the changed functions.
MAX_CODE_DECODED_WHOLE = 2 << 20
_CHUNK = 4 << 20


def possible_callers(
    code: Code, wanted: Collection[int], changed: Sequence[int], progress: Progress
) -> dict[int, set[int]]:
    """For each of the `wanted` symbols, those that seem to refer to it. Only decoding them can confirm it."""
    image, symbols = code.image, code.image.symbols
    size = image.binary.totals["code"]
    if (
        size > LEAST_CODE_SCANNED
        and not image.binary.relocatable
        and code.places.disassembler.follower in (X86, AArch64)
    ):
        return _scan(code, wanted, progress)
    if size <= MAX_CODE_DECODED_WHOLE:
        changed = np.flatnonzero(symbols.flags & FUNCTION).tolist()
    by_block = {int(symbols.block[symbol]): symbol for symbol in wanted}
    callers, pieces = defaultdict(set), image.pieces(list(changed))
    for done, piece in enumerate(pieces):
        progress("looking for callers", done, len(pieces))
        for place, _ in code.transfers([piece]):
            if (callee := code.places.definition(place)) is not None and symbols.block[callee] in by_block:
                callers[by_block[int(symbols.block[callee])]].add(piece)
    return callers


def _scan(code: Code, wanted: Collection[int], progress: Progress) -> dict[int, set[int]]:
    image = code.image
    entries = {signed(image.address(image.span_of(symbol))): symbol for symbol in wanted}
    entries |= _indirect_entries(code, entries)
    if not entries:
        return {}
    ordered, callers = np.array(sorted(entries), np.int64), defaultdict(set)
    find = _x86_calls if code.places.disassembler.follower is X86 else _aarch64_calls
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
            hits = near[np.isin(targets[near], ordered)]
            found = image.owners(chunk.section, sites[hits] + chunk.offset)
            for caller, target in zip(found.tolist(), targets[hits].tolist(), strict=True):
                if caller >= 0:
                    callers[entries[target]].add(caller)
    return callers


def _indirect_entries(code: Code, entries: dict[int, int]) -> dict[int, int]:
    """The GOT slots and stubs that lead to the wanted symbols."""
    image, found = code.image, {}
    tables = [(Span(n, 0, each.file_size), each) for n, each in enumerate(image.sections) if each.category == "linking"]
    for whole, section in tables:
        holds_slots = not section.executable and ("got" in section.name or "symbol_ptr" in section.name)
        for offset, (target,) in image.pointers_in(whole).items() if holds_slots else ():
            symbol = code.places.definition(code.places.resolve(target)) if target.name else None
            address = signed((target if symbol is None else image.target(symbol)).address)
            if address in entries:
                found[signed(image.address(whole) + offset)] = entries[address]
    for whole, section in tables:
        stubs = code.places.disassembler.body([whole]).instructions if section.executable and found else []
        for each in stubs:
            if each.targets and (symbol := found.get(signed(each.targets[0].address))) is not None:
                # The stub starts there, or at a landing pad or an `adrp` before it.
                found |= {signed(each.address - back): symbol for back in (0, 4, 8)}
    return found


def _x86_calls(data: bytes) -> Iterator[tuple[Column, Column]]:
    """Offsets of what may be calls, jumps and loads of an address, and of their targets."""
    codes = np.frombuffer(data + bytes(6), np.uint8)
    distances = np.ndarray(len(codes) - 3, "<i4", codes, strides=(1,))
    head, second = codes[: len(data)], codes[1 : len(data) + 1]
    sites = np.flatnonzero(head & 0xFE == 0xE8)
    yield sites, sites + 5 + distances[sites + 1]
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
