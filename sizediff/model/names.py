"""A column of names that stay in their string table. Most are only ever compared, and that needs no Python string."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]

_WORD = 8
_LONG_NAME = 400  # bytes; the few names past it are hashed one by one
_CHUNK = 1 << 14  # rows worked on at a time, so that the work stays in the processor's cache
_BYTES_A_SCAN = 1 << 20


class Names(Sequence[str]):
    """Name `i` is `table[starts[i]:ends[i]]`, decoded when it is asked for."""

    def __init__(self, table: bytes, starts: Column, ends: Column) -> None:
        self.table = table.ljust(_WORD, b"\0")
        self.starts, self.ends = np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(ends, np.int64)
        self._starts, self._ends = self.starts.data, self.ends.data  # these index faster, one at a time

    @classmethod
    def of(cls, names: Iterable[str]) -> "Names":
        encoded = [name.encode("utf-8", "backslashreplace") for name in names]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        ends = np.cumsum(lengths)
        return cls(b"".join(encoded), ends - lengths, ends)

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Names": ...
    def __getitem__(self, index: int | slice) -> "str | Names":
        if isinstance(index, slice):
            return self.take(index)
        return self.table[self._starts[index] : self._ends[index]].decode("utf-8", "backslashreplace")

    def __iter__(self) -> Iterator[str]:
        table = self.table
        for first in range(0, len(self), _CHUNK):
            bounds = zip(self._starts[first : first + _CHUNK], self._ends[first : first + _CHUNK], strict=True)
            yield from [table[start:end].decode("utf-8", "backslashreplace") for start, end in bounds]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self.equal_to(name).any())

    def __add__(self, other: "Names") -> "Names":
        if not len(other):
            return self
        shift = len(self.table)
        starts, ends = np.append(self.starts, other.starts + shift), np.append(self.ends, other.ends + shift)
        return Names(self.table + other.table, starts, ends)

    def __reduce__(self) -> tuple[Any, ...]:
        return Names, (self.table, self.starts, self.ends)

    def take(self, chosen: Column | slice) -> "Names":
        return Names(self.table, self.starts[chosen], self.ends[chosen])

    @property
    def content(self) -> Column:
        return np.frombuffer(self.table, np.uint8)

    def equal_to(self, name: str) -> Column:
        return self.starting_with(name, self.ends - self.starts == len(name.encode()))

    def starting_with(self, prefix: str, among: Column | None = None) -> Column:
        """A mask, within the mask `among`."""
        encoded = prefix.encode()
        mask: Column = self.ends - self.starts >= len(encoded)
        chosen = np.flatnonzero(mask if among is None else mask & among)
        for position, byte in enumerate(encoded):
            if len(chosen):
                chosen = chosen[self.content[self.starts[chosen] + position] == byte]
        mask[:] = False
        mask[chosen] = True
        return mask

    def find(self, character: str) -> Column:
        """Where in the table each name first has `character`, or its end."""
        places = np.append(positions_of(self.table, ord(character)), len(self.table))
        first: Column = np.minimum(next_of(places, self.starts), self.ends)
        return first

    def hashes(self) -> Column:
        """64 bits a name. Among a million names, the chance that two collide is 3 in 100 million."""
        chunks = [self.take(slice(first, first + _CHUNK))._hashes() for first in range(0, len(self), _CHUNK)]
        return np.concatenate(chunks) if chunks else np.zeros(0, np.uint64)

    def _hashes(self) -> Column:
        words: Column = np.ndarray(len(self.table) - _WORD + 1, "<u8", self.table, strides=(1,))
        lengths = self.ends - self.starts
        whole_words = np.where(lengths > _LONG_NAME, 0, lengths // _WORD).astype(np.uint8)
        # Longest first, so that the names that still have a word to go are always the first ones.
        order = np.argsort(~whole_words, kind="stable")
        starts, ends, lengths = self.starts[order], self.ends[order], lengths[order]
        last = np.maximum(ends - _WORD, 0)
        tail = words[last] << (8 * (last + _WORD - ends)).astype(np.uint64)
        tail >>= (8 * (_WORD - np.minimum(lengths, _WORD))).astype(np.uint64)
        state = mix(mix(lengths + 1) ^ tail)
        for going in (len(self) - np.cumsum(np.bincount(whole_words)))[:-1].tolist():
            part = state[:going]
            part ^= words[starts[:going]]
            part *= np.uint64(0x9E3779B97F4A7C15)
            part ^= part >> np.uint64(32)
            part *= np.uint64(0xBF58476D1CE4E5B9)
            part ^= part >> np.uint64(29)
            starts[:going] += _WORD
        for at in np.flatnonzero(lengths > _LONG_NAME).tolist():
            state[at] = hash(self.table[starts[at] : ends[at]]) % (1 << 64)
        hashes = np.empty_like(state)
        hashes[order] = state
        return hashes


def positions_of(table: bytes, byte: int) -> Column:
    content = np.frombuffer(table, np.uint8)
    steps = range(0, len(table) + 1, _BYTES_A_SCAN)
    return np.concatenate([np.flatnonzero(content[step : step + _BYTES_A_SCAN] == byte) + step for step in steps])


def next_of(places: Column, positions: Column) -> Column:
    """For each position, the first of the ascending `places` at or after it."""
    order = np.argsort(positions)  # a search in order is several times faster than one at random
    following = np.empty(len(positions), np.int64)
    following[order] = places[np.searchsorted(places, positions[order])]
    return following


def mix(values: Column) -> Column:
    """Scatters 64-bit values, by the finishing step of the SplitMix64 generator."""
    mixed = values.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def classes(values: Column) -> tuple[Column, Column]:
    """The index of one of each distinct value, and for each value the number of its class."""
    order = np.argsort(values)
    ordered = values[order]
    is_first = np.ones(len(values), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    numbers = np.empty(len(values), np.int64)
    numbers[order] = np.cumsum(is_first) - 1
    return order[is_first], numbers
