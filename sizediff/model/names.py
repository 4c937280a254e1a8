"""A column of names that stay in their string table. Most are only ever compared, and that needs no Python string."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from sizediff.model.columns import Column, mix, next_of, positions_of

_WORD = 8
_LONG_NAME = 400  # bytes; the few names past it are hashed one by one
_CHUNK = 1 << 14  # rows worked on at a time, so that the work stays in the processor's cache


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
        return self.starting_with(name, self._lengths == len(name.encode()))

    def starting_with(self, prefix: str, among: Column | None = None) -> Column:
        """A mask, within the mask `among`."""
        encoded = prefix.encode()
        head = encoded[:_WORD]
        mask: Column = self._heads & np.uint64((1 << 8 * len(head)) - 1) == np.uint64(int.from_bytes(head, "little"))
        mask &= (self._lengths >= len(encoded)) & (True if among is None else among)
        for position in range(_WORD, len(encoded)):
            chosen = np.flatnonzero(mask)
            mask[chosen] = self.content[self.starts[chosen] + position] == encoded[position]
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

    @property
    def _words(self) -> Column:
        """The eight bytes from each place in the table."""
        return np.ndarray(len(self.table) - _WORD + 1, "<u8", self.table, strides=(1,))

    @cached_property
    def _lengths(self) -> Column:
        lengths: Column = self.ends - self.starts
        return lengths

    @cached_property
    def _heads(self) -> Column:
        within = np.minimum(self.starts, len(self.table) - _WORD)
        heads: Column = self._words[within] >> (8 * (self.starts - within)).astype(np.uint64)
        return heads

    def _hashes(self) -> Column:
        words, lengths = self._words, self._lengths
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
            starts[:going] += _WORD
        for at in np.flatnonzero(lengths > _LONG_NAME).tolist():
            state[at] = hash(self.table[starts[at] : ends[at]]) % (1 << 64)
        hashes = np.empty_like(state)
        hashes[order] = mix(state)
        return hashes
