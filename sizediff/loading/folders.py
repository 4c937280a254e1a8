"""Finds the binaries in a build tree, or in a snapshot of one."""

import os
import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sizediff.errors import InputError
from sizediff.formats.detect import classify, is_snapshot
from sizediff.formats.source import open_source
from sizediff.loading import snapshot
from sizediff.loading.inputs import load_any
from sizediff.model.binary import Binary
from sizediff.model.suite import Folder
from sizediff.names.patterns import Glob

# Version control's own files, and the programs with which CMake and Meson try out the compiler.
_PASSED_OVER = re.compile(r"(?:.*/)?(?:\.git|meson-private|CMakeFiles/(?:\d+\.\d[^/]*|CMakeTmp|CMakeScratch))")


@dataclass(frozen=True)
class Entry:
    name: str  # relative to the folder, with forward slashes
    kind: str  # "linked", "object", "snapshot", or "other"
    path: str
    size: int
    links: tuple[str, ...] = ()  # its other names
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
            Entry(each.name, each.kind, path, each.inflated, each.links, each)
            for each in index.records
            if wanted(each.name)
        ]
        return Folder(path, index.label), entries
    found = [entry for file, names in _files(path, wanted).items() if (entry := _entry(file, names))]
    # A baseline left in a build tree is no program, but a folder of nothing else stands for its binaries.
    if any(entry.kind in ("linked", "object") for entry in found):
        return Folder(path), [entry for entry in found if entry.kind != "snapshot"]
    return Folder(path), [
        Entry(each.name.removesuffix(".sizediff"), "linked", each.path, each.size)
        for each in found
        if each.kind == "snapshot"
    ]


def _files(root: str, wanted: Callable[[str], bool]) -> dict[str, list[str]]:
    """Each file's names. Links wait until all else is seen, so that a file's own name comes first."""
    names: dict[str, list[str]] = {}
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
            places = ((child, f"{name}/{child.name}".removeprefix("/")) for child in children)
            named = [(child, (place, child.path)) for child, place in places if not _PASSED_OVER.fullmatch(place)]
            pending.extendleft(reversed([place for child, place in named if not child.is_symlink()]))
            pending.extend(place for child, place in named if child.is_symlink())
        elif wanted(name):
            names.setdefault(real, []).append(name)
    return {os.path.join(root, *each[0].split("/")): each for each in names.values()}


def _entry(path: str, names: list[str]) -> Entry | None:
    """None for a script or a debug companion, either of which may rightly stand where a binary stood."""
    if not os.path.isfile(path):  # a dangling link, or a pipe or device that must not be opened
        return None if os.path.exists(path) else Entry(names[0], "other", path, 0)
    try:
        with open_source(path) as source:
            size, is_script = source.size, source.head(2) == b"#!"
            kind = "snapshot" if is_snapshot(source) else classify(source) or "other"
    except InputError:
        kind, size, is_script = "linked", 0, False  # what can't be opened may be a binary; loading it will say why
    return None if kind == "debug" or is_script else Entry(names[0], kind, path, size, tuple(names[1:]))
