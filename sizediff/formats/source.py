"""The bounds-checked reader under every format."""

import io
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, Literal, cast

import numpy as np

from sizediff.errors import InputError
from sizediff.model.binary import Section
from sizediff.model.columns import Column, next_of, positions_of
from sizediff.model.names import Names

ByteOrder = Literal["little", "big"]

_CHUNK = 1 << 20
MAX_PIPE_BYTES = 4 << 30
# Names may share their tails, so a small table could otherwise unpack to gigabytes.
MAX_NAME_EXPANSION = 16


@dataclass(frozen=True)
class Source:
    """A range of an open file. A read past its end raises InputError before anything is allocated."""

    path: str  # as errors should name it
    stream: BinaryIO
    size: int
    start: int = 0

    @property
    def is_pipe(self) -> bool:
        return isinstance(self.stream, io.BytesIO)

    def damaged(self, cause: str) -> InputError:
        return InputError(self.path, f"truncated or damaged: {cause}; build or copy it again")

    def require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise self.damaged(f"{what} would end at byte {offset + size:,} of {self.size:,}")

    def read(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        self.stream.seek(self.start + offset)
        data = self.stream.read(size)
        if len(data) < size:
            raise self.damaged("it shrank while being read")
        return data

    def head(self, size: int) -> bytes:
        """Up to `size` bytes from the start."""
        return self.read(0, min(size, self.size), "the header")

    def contents(self, section: Section) -> bytes:
        """As much of a section as is stored."""
        return self.read(section.offset, section.file_size, f"section {section.name}") if section.file_size else b""

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def table(self, row: np.dtype[Any], offset: int, count: int, what: str) -> Column:
        return np.frombuffer(self.read(offset, count * row.itemsize, what), row)

    def crc32(self) -> int:
        """The checksum that a debug link records."""
        import zlib

        crc = 0
        for offset in range(0, self.size, _CHUNK):
            crc = zlib.crc32(self.read(offset, min(_CHUNK, self.size - offset), "the file"), crc)
        return crc

    def part(self, offset: int, size: int, what: str, path: str | None = None) -> "Source":
        self.require(offset, size, what)
        return replace(self, start=self.start + offset, size=size, path=path or self.path)

    def names(self, table: bytes, offsets: Column) -> Names:
        """The NUL-terminated strings at `offsets` of a string table."""
        starts = offsets.astype(np.int64)
        if not len(starts):
            return Names.of([])
        terminators = positions_of(table, 0)
        if not len(terminators) or starts.max() > terminators[-1] or starts.min() < 0:
            raise self.damaged("a name lies outside its string table")
        ends = next_of(terminators, starts)
        if (ends - starts).sum() > MAX_NAME_EXPANSION * self.size + (1 << 20):
            raise self.damaged(f"its names unpack to over {MAX_NAME_EXPANSION} times its size")
        return Names(table, starts, ends)

    def strings(self, table: bytes, offsets: Column) -> list[str]:
        return list(self.names(table, offsets))


def byte_order(code: str) -> ByteOrder:
    """From `struct`'s code for it."""
    return "little" if code == "<" else "big"


def struct_order(order: ByteOrder) -> str:
    """`struct`'s code for it."""
    return "<" if order == "little" else ">"


def decode(name: bytes) -> str:
    """A name as text. Bytes that are not UTF-8 are spelled `\\xff`."""
    return name.decode("utf-8", "backslashreplace")


def decode_path(path: bytes) -> str:
    """A path from any system, parted by `/`. Once it is text, Windows' separator looks like the start of `\\xff`."""
    return decode(path.replace(b"\\", b"/"))


def base_name(path: str) -> str:
    """A path that a tool recorded, on any system, without its folders, so that a build in another folder matches."""
    return path.replace("\\", "/").rpartition("/")[2]


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    try:
        with open(path, "rb") as stream:
            status = os.fstat(stream.fileno())
            if stat.S_ISREG(status.st_mode):
                yield Source(path, stream, status.st_size)
            elif stat.S_ISCHR(status.st_mode):
                raise InputError(path, "is a device; pass a file or a pipe")
            else:
                yield _drain(path, stream)
    except OSError as error:
        raise InputError(path, f"{(error.strerror or 'cannot be read').lower()}; check the path") from error


def source_of(path: str, data: bytes) -> Source:
    return Source(path, io.BytesIO(data), len(data))


class _Reopened(io.RawIOBase):
    def __init__(self, path: str) -> None:
        self._path, self._position = path, 0

    def seek(self, offset: int, _whence: int = 0) -> int:
        self._position = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        with open_source(self._path) as file:
            file.stream.seek(self._position)
            return file.stream.read(size)


def unopened_source(path: str) -> Source:
    """A file that is open only during each read. A build has more objects than a process may hold open."""
    with open_source(path) as file:
        return Source(path, cast(BinaryIO, _Reopened(path)), file.size)


def _drain(path: str, pipe: BinaryIO) -> Source:
    buffer = io.BytesIO()
    while chunk := pipe.read(_CHUNK):
        buffer.write(chunk)
        if buffer.tell() > MAX_PIPE_BYTES:
            raise InputError(path, f"a pipe may carry at most {MAX_PIPE_BYTES >> 30} GiB; save it to a file first")
    return Source(path, buffer, buffer.tell())
