"""The snapshot file: a header, an index, and one compressed record a binary. docs/snapshots.md gives the format."""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sizediff.errors import InputError
from sizediff.formats.detect import SNAPSHOT_MAGIC as MAGIC
from sizediff.formats.source import Source
from sizediff.loading.snapshot_record import decode_binary, encode_binary, typed
from sizediff.model.binary import Binary

VERSION = 1
MAX_RECORD_BYTES = 1 << 30
MAX_INDEX_BYTES = 64 << 20

_HEADER = struct.Struct(f"<{len(MAGIC)}sIII")  # then the version, and the index's stored and inflated sizes


@dataclass(frozen=True)
class Record:
    name: str  # the path within the folder; empty for a single binary
    kind: str  # "linked" or "object"
    offset: int
    stored: int
    inflated: int
    links: tuple[str, ...] = ()


@dataclass(frozen=True)
class Index:
    label: str | None
    is_folder: bool
    records: list[Record]


@dataclass(frozen=True)
class Packed:
    name: str
    kind: str
    data: bytes
    inflated: int
    links: tuple[str, ...] = ()


def pack(binary: Binary, name: str = "", links: tuple[str, ...] = ()) -> Packed:
    plain = encode_binary(binary)
    if len(plain) > MAX_RECORD_BYTES:
        raise InputError(
            binary.path, f"its symbols take over {MAX_RECORD_BYTES >> 20} MiB; keep the binary as the baseline"
        )
    return Packed(name, "object" if binary.relocatable else "linked", zlib.compress(plain), len(plain), links)


def write_snapshot(packed: Sequence[Packed], label: str | None, is_folder: bool) -> bytes:
    records = [
        {"name": each.name, "kind": each.kind, "stored": len(each.data), "inflated": each.inflated, "links": each.links}
        for each in packed
    ]
    plain = json.dumps({"label": label, "folder": is_folder, "records": records}).encode()
    index = zlib.compress(plain)
    return b"".join([_HEADER.pack(MAGIC, VERSION, len(index), len(plain)), index, *(each.data for each in packed)])


def read_index(source: Source) -> Index:
    magic, version, stored, inflated = source.unpack(_HEADER.format, 0, "the snapshot's header")
    if magic != MAGIC:
        raise InputError(source.path, "is a snapshot whose line ends were rewritten; store and transfer it as binary")
    if version > VERSION:
        raise InputError(
            source.path, f"is a version {version} snapshot, newer than this sizediff reads; upgrade sizediff"
        )
    with _as_damage(source):
        if version < 1:
            raise ValueError("no such version")
        index = json.loads(_inflate(source, Record("", "", _HEADER.size, stored, inflated), MAX_INDEX_BYTES))
        records, offset = [], _HEADER.size + stored
        for entry in typed(index["records"], list):
            name, kind = typed(entry["name"], str), typed(entry["kind"], str)
            links = tuple(typed(link, str) for link in typed(entry["links"], list))
            records.append(
                Record(name, kind, offset, typed(entry["stored"], int), typed(entry["inflated"], int), links)
            )
            offset += records[-1].stored
        if offset != source.size:
            raise ValueError(f"it should be {offset:,} bytes long, and is {source.size:,}")
        if not typed(index["folder"], bool) and len(records) != 1:
            raise ValueError("it should hold one binary")
        return Index(None if index["label"] is None else typed(index["label"], str), index["folder"], records)


def read_record(source: Source, record: Record, label: str | None) -> Binary:
    with _as_damage(source):
        path = f"{source.path}({record.name})" if record.name else source.path
        return decode_binary(_inflate(source, record, MAX_RECORD_BYTES), path, label)


def read_snapshot(source: Source) -> Binary:
    index = read_index(source)
    if index.is_folder:
        raise InputError(source.path, "is a snapshot of a folder; compare it with a folder, using diff or check")
    return read_record(source, index.records[0], index.label)


def _inflate(source: Source, record: Record, limit: int) -> bytes:
    if record.inflated > limit:
        raise InputError(source.path, f"inflates past the limit of {limit >> 20} MiB; make the snapshot again")
    inflater = zlib.decompressobj()
    plain = inflater.decompress(
        source.read(record.offset, record.stored, "the snapshot's contents"), record.inflated + 1
    )
    if len(plain) != record.inflated or not inflater.eof or inflater.unused_data:
        raise ValueError("it does not inflate to the size that it states")
    return plain


@contextmanager
def _as_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, RecursionError, zlib.error) as error:
        raise InputError(source.path, f"is a damaged snapshot ({error!s:.100}); make it again") from error
