"""Splits a function's bytes by the outermost inlined callee, from DWARF."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from sizediff.formats.dwarf.info import Dwarf, InlinedCall
from sizediff.loading.units import UnreadableDebugInfoError, members_with_dwarf, open_dwarf, reading_dwarf
from sizediff.model.binary import Notice
from sizediff.model.explanation import OWN_CODE, UNDESCRIBED, Part
from sizediff.model.facts import Site
from sizediff.names.unstable import strip_suffixes
from sizediff.program.image import Image, Span
from sizediff.program.targets import Places

_OWN, _UNDESCRIBED, _FOREIGN = -1, -2, -3


@dataclass
class Makeup:
    """One build of a function, by callee."""

    sizes: Counter[str] = field(default_factory=Counter)
    sites: defaultdict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))


class Inlining:
    """The debug info of one build."""

    def __init__(self, places: Places, warnings: list[Notice], stack: ExitStack) -> None:
        self.places, self.image, self.warnings = places, places.image, warnings
        self._stack = stack.enter_context(ExitStack())
        self._members = members_with_dwarf(self.image.binary)
        self._open: tuple[int, Dwarf] | None = None
        self._warned = False
        self.stems: dict[str, str] = {}  # of the callees, by key

    @property
    def available(self) -> bool:
        return bool(self._members)

    def makeup(self, symbols: Sequence[int]) -> Makeup | None:
        """None if the debug info doesn't describe the function."""
        makeup, seen = Makeup(), set[InlinedCall]()
        try:
            for piece in self.image.pieces(list(symbols)):
                self._add(makeup, piece, seen)
        except UnreadableDebugInfoError as error:
            self.warnings += [error.notice] * (not self._warned)
            self._warned = True
            return None
        return None if makeup.sizes.keys() == {UNDESCRIBED} else makeup

    def _dwarf(self, member: int) -> Dwarf:
        if not self._open or self._open[0] != member:
            self._stack.close()
            self._members.remove(member)  # stays out if it can't be opened
            self._open = (
                member,
                self._stack.enter_context(open_dwarf(self.image.binary, member, self.image.members[member])),
            )
            self._members.add(member)
        return self._open[1]

    def _add(self, makeup: Makeup, piece: int, seen: set[InlinedCall]) -> None:
        image, span = self.image, self.image.span_of(piece)
        member, calls = image.sections[span.section].member, list[InlinedCall]()
        if member not in self._members or span.size > image.sections[span.section].file_size:
            makeup.sizes[UNDESCRIBED] += int(image.symbols.size[piece])
            return
        owner = np.full(span.size, _UNDESCRIBED, np.int32)
        with reading_dwarf(image.binary, member):
            dwarf = self._dwarf(member)
            start = dwarf.addresses[span.section - image.members[member].start] + span.offset

            def paint(ranges: Sequence[tuple[int, int]], number: int) -> None:
                for low, high in ranges:
                    owner[max(low - start, 0) : max(high - start, 0)] = number

            if function := dwarf.function_at(start, start + span.size):
                calls = function.calls
                paint(function.ranges, _OWN)
                for number, call in enumerate(calls):
                    paint(call.ranges, number)
        owner[_inner_symbols(image, piece, span)] = _FOREIGN
        for number, size in zip(*(each.tolist() for each in np.unique(owner, return_counts=True)), strict=True):
            if number >= 0:
                stem = image.binary.name_prefix + strip_suffixes(calls[number].callee)
                key = self.places.key(stem)
                self.stems[key] = stem
                makeup.sizes[key] += size
                if calls[number] not in seen:  # one call can reach into several pieces
                    seen.add(calls[number])
                    makeup.sites[key].append(Site(calls[number].file, calls[number].line))
            elif number != _FOREIGN:
                makeup.sizes[OWN_CODE if number == _OWN else UNDESCRIBED] += size

    def name(self, key: str) -> str | None:
        if key not in self.stems:
            return None
        name = self.places.name(self.stems[key])
        return name.removeprefix(self.image.binary.name_prefix) if name == self.stems[key] else name


def _inner_symbols(image: Image, piece: int, span: Span) -> list[int]:
    """Offsets of the bytes within a symbol's extent that others own."""
    symbols = image.symbols
    if symbols.size[piece] == span.size:
        return []
    starts, ends = symbols.offset - span.offset, symbols.offset + symbols.extent - span.offset
    inner = (
        (symbols.section == span.section) & (starts < span.size) & ((starts > 0) | ((starts == 0) & (ends < span.size)))
    )
    return [
        at for start, end in zip(starts[inner], ends[inner], strict=True) for at in range(start, min(end, span.size))
    ]


def compare_makeups(sides: Sequence[Inlining], old: Makeup, new: Makeup, sizes: Sequence[int]) -> dict[str, Part]:
    """The parts by their callees' keys, largest change first. They sum to `sizes`, a row's old and new."""
    parts = {}
    for key in {OWN_CODE, *old.sizes, *new.sizes}:
        name = sides[1].name(key) or sides[0].name(key) or key
        parts[key] = Part(name, old.sizes[key], new.sizes[key], old.sites[key], new.sites[key])
    if [old.sizes.total(), new.sizes.total()] != list(sizes):
        return {}  # some of its bytes are charged to another of their names
    return dict(sorted(parts.items(), key=lambda each: (-each[1].delta, each[1].name)))
