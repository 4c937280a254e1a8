"""What a binary's debug info says of each symbol, as a snapshot stores it."""

from array import array
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from sizediff.formats.declared import MAX_TOTAL_SIZE
from sizediff.loading.snapshot.streams import (
    Columns,
    as_damage,
    decode_warnings,
    encode_columns,
    encode_warnings,
    steps,
    text,
    typed,
)
from sizediff.model.binary import Binary
from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY, DebugInfo, Frame, Site
from sizediff.model.progress import Progress
from sizediff.model.symbols import FUNCTION

Key = TypeVar("Key")

_OF_SYMBOLS = ("frames", "unit", "source", "nearby")
_OF_FRAMES = ("frame_id", "frame_parent", "frame_callee", "frame_size", "frame_call", "frame_source")
_LARGEST_LINE = (1 << 63) - 1
_SYMBOLS_A_STEP = 500


class _Numbering(dict[Key, int]):
    def number(self, key: Key | None) -> int:
        return NOBODY if key is None else self.setdefault(key, len(self))


def encode_debug_info(debug: DebugInfo, binary: Binary, progress: Progress) -> bytes:
    texts, sites, sets = _Numbering[str](), _Numbering[Site](), _Numbering[frozenset[str]]()
    of_symbols, of_frames = array("q"), array("q")
    is_function = (binary.symbols.flags & FUNCTION != 0).tolist() if debug.available else []
    for symbol, has_code in enumerate(is_function):
        if symbol % _SYMBOLS_A_STEP == 0:
            progress("reading debug info", symbol, len(is_function))
        frames = debug.frames(symbol) if has_code else ()
        unit, nearby = (debug.unit(symbol), debug.inlined_nearby(symbol)) if has_code else (None, None)
        of_symbols.extend((len(frames), texts.number(unit), sites.number(debug.source(symbol)), sets.number(nearby)))
        places = {frame.id: place for place, frame in enumerate(frames)}
        for place, (number, parent, callee, size, call, source) in enumerate(frames):
            back = 0 if parent == NOBODY else place - places[parent]
            of_frames.extend((number, back, texts.number(callee), size, sites.number(call), sites.number(source)))

    columns = _named(_OF_SYMBOLS, of_symbols) | _named(_OF_FRAMES, of_frames)
    columns["frame_id"] = steps(columns["frame_id"])
    columns["site_file"] = np.array([texts.number(site.file) for site in sites], np.int64)
    lines = (NOBODY if site.line is None else min(site.line, _LARGEST_LINE) for site in sites)
    columns["site_line"] = np.fromiter(lines, np.int64)
    columns["set_size"] = np.array([len(callees) for callees in sets], np.int64)
    members = (number for callees in sets for number in sorted(map(texts.number, sorted(callees))))
    columns["set_member"] = steps(np.fromiter(members, np.int64))
    warnings = encode_warnings(debug.warnings, binary)
    return encode_columns(columns, available=debug.available, warnings=warnings, texts=list(texts))


def _named(names: Sequence[str], rows: "array[int]") -> dict[str, Column]:
    return dict(zip(names, np.array(rows, np.int64).reshape(-1, len(names)).T, strict=True))


class StoredDebugInfo:
    """Making one trusts nothing, and raises ValueError, KeyError or TypeError."""

    def __init__(self, stored: Columns, binary: Binary) -> None:
        self._path = binary.path
        self.available = typed(stored.facts["available"], bool)
        self.warnings = decode_warnings(stored.facts["warnings"], binary.path)
        self._texts = [text(each) for each in typed(stored.facts["texts"], list)]
        symbols = len(binary.symbols) if self.available else 0
        frames, sites, sets = (stored.count(name) for name in ("frame_id", "site_file", "set_size"))
        a_text, a_site = range(NOBODY, len(self._texts)), range(NOBODY, sites)

        self._first_frame = _bounds(stored, "frames", symbols, frames)
        self._unit, self._source = stored.numbers("unit", symbols, a_text), stored.numbers("source", symbols, a_site)
        self._nearby = stored.numbers("nearby", symbols, range(NOBODY, sets))
        self._frames = [
            stored.running("frame_id", frames, range(1 << 63)),
            stored.numbers("frame_parent", frames, range(frames), np.int32),
            stored.numbers("frame_callee", frames, range(len(self._texts)), np.int32),
            stored.numbers("frame_size", frames, range(MAX_TOTAL_SIZE)),
            stored.numbers("frame_call", frames, a_site, np.int32),
            stored.numbers("frame_source", frames, a_site, np.int32),
        ]
        self._site_file, self._site_line = (
            stored.numbers("site_file", sites, a_text),
            stored.numbers("site_line", sites),
        )
        self._members = stored.running("set_member", stored.count("set_member"), range(len(self._texts)))
        self._first_member = _bounds(stored, "set_size", sets, len(self._members))
        self._site, self._set = cache(self._read_site), cache(self._read_set)

    def frames(self, symbol: int) -> Sequence[Frame]:
        if not self.available:
            return []
        chosen, frames = slice(*self._first_frame[symbol : symbol + 2]), list[Frame]()
        rows = zip(*(column[chosen].tolist() for column in self._frames), strict=True)
        with as_damage(self._path):
            for number, back, callee, size, call, source in rows:
                if back > len(frames) or bool(back) != bool(frames):
                    raise ValueError("an inlined call has no caller")
                parent = frames[-back].id if back else NOBODY
                frames.append(Frame(number, parent, self._texts[callee], size, self._site(call), self._site(source)))
            if len({frame.id for frame in frames}) < len(frames):
                raise ValueError("an inlined call is listed twice")
        return frames

    def unit(self, symbol: int) -> str | None:
        return self._text(self._unit[symbol]) if self.available else None

    def source(self, symbol: int) -> Site | None:
        return self._site(int(self._source[symbol])) if self.available else None

    def inlined_nearby(self, symbol: int) -> frozenset[str]:
        return self._set(int(self._nearby[symbol]) if self.available else NOBODY)

    def _text(self, number: int) -> str | None:
        return None if number == NOBODY else self._texts[number]

    def _read_site(self, number: int) -> Site | None:
        if number == NOBODY:
            return None
        line = int(self._site_line[number])
        return Site(self._text(self._site_file[number]), None if line == NOBODY else line)

    def _read_set(self, number: int) -> frozenset[str]:
        if number == NOBODY:
            return frozenset()
        members = self._members[slice(*self._first_member[number : number + 2])]
        return frozenset(self._texts[member] for member in members.tolist())


def _bounds(stored: Columns, name: str, count: int, total: int) -> Column:
    """Where each of some lists starts, and the last one ends, from their lengths."""
    bounds = np.append(0, np.cumsum(stored.numbers(name, count, range(total + 1))))
    if bounds[-1] != total:
        raise ValueError(f"its column {name} doesn't add up")
    return bounds
