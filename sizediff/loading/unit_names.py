"""Names a program's source files so that they form one tree, and two builds agree on them wherever each was made."""

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

# Where one project or one user's files start.
_TOP = re.compile(r"(?:[A-Za-z]:)?/(?:(?:home|Users|tmp|usr|opt|var)/)?[^/]*")


class UnitPath(NamedTuple):
    short: str  # without the folders that it shares with `folder`
    full: str
    folder: str  # where the compiler ran

    @property
    def is_built_in_place(self) -> bool:
        return posixpath.normpath(posixpath.join(self.folder, self.short)) == self.full and self.folder != "/"


def name_units(paths: list[UnitPath]) -> list[str]:
    roots = _roots([path for path in paths if path.is_built_in_place])
    named = []
    for path in paths:
        root = roots[path.folder] if path.is_built_in_place else None
        named.append((path.short if root is None else path.full.removeprefix(f"{root}/"), path.full))
    return _told_apart(named)


def _roots(paths: list[UnitPath]) -> dict[str, str]:
    """A recursive make runs the compiler in many folders. For each, the top of the tree that they are part of."""
    folders = {path.folder for path in paths}
    outermost = {folder: _outermost(folder, folders) for folder in folders}
    # Folders side by side are joined only if their files would otherwise all count as lying at the top.
    neighbours = defaultdict(set)
    for folder in {outermost[path.folder] for path in paths if "/" not in path.short}:
        top = _TOP.match(folder)
        neighbours[top and top[0]].add(folder)
    joined: dict[str, str] = {}
    for start, group in neighbours.items():
        if len(group) > 1:  # relative folders start at the top already
            joined |= dict.fromkeys(group, posixpath.commonpath(list(group)) if start else ".")
    return {folder: joined.get(outer, outer) for folder, outer in outermost.items()}


def _outermost(folder: str, folders: set[str]) -> str:
    if "." in folders and not _TOP.match(folder):
        return "."
    ends = [slash.start() for slash in re.finditer("/", folder)]
    return next((folder[:end] for end in ends if folder[:end] in folders), folder)


def _told_apart(paths: list[tuple[str, str]]) -> list[str]:
    """The short paths, with as many more folders as it takes to tell namesakes apart."""
    namesakes = defaultdict(set)
    for short, full in paths:
        namesakes[short].add(full)
    names: dict[tuple[str, str], str] = {}
    for short, fulls in namesakes.items():
        if len(fulls) == 1:
            continue
        splits = [full.split("/") for full in fulls]
        depth = short.count("/") + 1
        while len({tuple(parts[-depth:]) for parts in splits}) < len(splits):
            depth += 1
        names |= {(short, "/".join(parts)): "/".join(parts[-depth:]) for parts in splits}
    return [names.get(path, path[0]) for path in paths]
