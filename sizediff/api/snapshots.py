"""`snapshot`."""

import os
from collections.abc import Iterator
from functools import partial

from sizediff.api.binaries import Request, open_binary
from sizediff.api.entries import select
from sizediff.api.workers import run_all
from sizediff.loading.coverage import coverage_warnings
from sizediff.loading.folders import Entry
from sizediff.loading.inputs import is_folder
from sizediff.loading.snapshot import Packed, pack, write_snapshot
from sizediff.model.binary import Binary, Notice
from sizediff.model.progress import Progress
from sizediff.names.printable import printable


def make_snapshot(path: str, label: str | None, request: Request, progress: Progress) -> tuple[bytes, list[Notice]]:
    label = label and printable(label)
    if not is_folder(path):
        binary = open_binary(path, request.arch, request.new_debug, units=True)
        packed, warnings = _pack(binary)
        return write_snapshot([packed], label or binary.label, is_folder=False), warnings
    (folder,), pairs, _ = select(None, path, request)
    entries = [entry for _, entry in pairs if entry]
    size = sum(entry.size for entry in entries)
    results = list(run_all(partial(_pack_entry, request.arch), entries, size, request.jobs, progress))
    data = write_snapshot([packed for packed, _ in results], label or folder.label, is_folder=True)
    return data, [warning for _, warnings in results for warning in warnings]


def folder_inputs(path: str, request: Request) -> Iterator[str]:
    if os.path.isdir(path):
        yield from (entry.path for _, entry in select(None, path, request).pairs if entry)


def _pack_entry(arch: str | None, entry: Entry) -> tuple[Packed, list[Notice]]:
    return _pack(open_binary(entry.load(), arch, units=True), entry.name, entry.links)


def _pack(binary: Binary, name: str = "", links: tuple[str, ...] = ()) -> tuple[Packed, list[Notice]]:
    return pack(binary, name, links), [*binary.warnings, *coverage_warnings(binary)]
