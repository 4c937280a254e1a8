"""Finds the binaries in a build tree, or in a snapshot of one."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sizediff.errors import InputError
from sizediff.formats.detect import classify, is_snapshot
from sizediff.formats.source import open_source
from sizediff.loading import snapshot
from sizediff.loading.inputs import load_any
from sizediff.model.binary import Binary
from sizediff.model.suite import Folder
from sizediff.names.patterns import Glob

_SHORTEST_MAGIC = 4


@dataclass(frozen=True)
class Entry:
    name: str  # relative to the folder, with forward slashes
    kind: str  # "linked", "object", "snapshot", or "empty" for a file too short to tell
    path: str
    size: int
    record: snapshot.Record | None = None

    def load(self) -> Binary:
        if self.record:
            with open_source(self.path) as source:
                return snapshot.read_record(source, self.record, None)
        return load_any(self.path)


def list_folder(path: str, include: Sequence[str]) -> tuple[Folder, list[Entry]]:
    globs = [Glob(pattern.strip().replace(os.sep, "/").removeprefix("./")) for pattern in include or ["*"]]

    def wanted(name: str) -> bool:
        return any(glob.matches(name) for glob in globs)

    if not os.path.isdir(path):
        with open_source(path) as source:
            index = snapshot.read_index(source)
        entries = [
            Entry(each.name, each.kind, path, each.inflated, each) for each in index.records if wanted(each.name)
        ]
        return Folder(path, index.label), entries
    found = [entry for name, file in _files(path, wanted) if (entry := _entry(name, file))]
    # A baseline left in a build tree is no program, but a folder of nothing else stands for its binaries.
    if any(entry.kind in ("linked", "object") for entry in found):
        return Folder(path), [entry for entry in found if entry.kind != "snapshot"]
    return Folder(path), [
        Entry(each.name.removesuffix(".sizediff"), "linked", each.path, each.size)
        for each in found
        if each.kind == "snapshot"
    ]


def _files(root: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Each file once. Links wait until all else is seen, so that a file goes by its own name where it has one."""
    seen: set[str] = set()
    pending = deque([("", root)])
    while pending:
        name, path = pending.popleft()
        real = os.path.realpath(path)
        if real in seen:
            continue
        if os.path.isdir(real):
            # A link to a folder above the root would bring in its neighbours, and the other build with them.
            if name and os.path.join(os.path.realpath(root), "").startswith(os.path.join(real, "")):
                continue
            seen.add(real)
            try:
                children = sorted(os.scandir(path), key=lambda child: child.name)
            except OSError as error:
                raise InputError(path, f"{error.strerror}; check the folder's permissions") from error
            named = [
                (child, (f"{name}/{child.name}".removeprefix("/"), child.path))
                for child in children
                if child.name != ".git"
            ]
            pending.extendleft(reversed([place for child, place in named if not child.is_symlink()]))
            pending.extend(place for child, place in named if child.is_symlink())
        elif os.path.isfile(real) and wanted(name):
            seen.add(real)
            yield name, path


def _entry(name: str, path: str) -> Entry | None:
    try:
        with open_source(path) as source:
            size = source.size
            kind = "empty" if size < _SHORTEST_MAGIC else "snapshot" if is_snapshot(source) else classify(source)
    except InputError:
        kind, size = "linked", 0  # what can't be opened may be a binary; loading it will say why
    return Entry(name, kind, path, size) if kind and kind != "debug" else None
