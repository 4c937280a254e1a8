"""The functions that `import sizediff` offers."""

import os
from collections.abc import Sequence
from typing import Any

from sizediff.analysis.compare import View
from sizediff.analysis.groups import GROUPINGS
from sizediff.api.binaries import Input, Request, compare_binaries, open_binary
from sizediff.errors import SizediffError
from sizediff.model.binary import Binary
from sizediff.model.diff import Diff
from sizediff.names.demangle import DEMANGLERS
from sizediff.report import render as reports
from sizediff.report.text import Terminal

Path = str | os.PathLike[str]


def load(path: Path, *, arch: str | None = None, debug: Path | None = None) -> Binary:
    """Reads a binary or a snapshot. `arch` picks a universal file's slice; `debug` names a separate debug file."""
    return open_binary(path, arch, None if debug is None else os.fspath(debug))


def compare(
    old: Input,
    new: Input,
    *,
    arch: str | None = None,
    all: bool = False,
    match: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    by: str | None = None,
    demangler: str = "llvm",
    contents: bool = False,
) -> Diff:
    """Compares two binaries, given as paths or as what `load` returns. The keywords are the command's options."""
    for name, value, allowed in (("by", by or GROUPINGS[0], GROUPINGS), ("demangler", demangler, DEMANGLERS)):
        if value not in allowed:
            raise SizediffError(f"{name} is {value!r}; use one of {', '.join(allowed)}")
    wanted, unwanted = ([patterns] if isinstance(patterns, str) else patterns for patterns in (match, ignore))
    return compare_binaries(old, new, Request(View(all, wanted, unwanted, by, demangler), arch, contents))


def render(result: Any, format: str = "text", *, top: int | None = None) -> str:
    """The report of what `compare` or `check` returned. `top` is the rows per list, and 0 is all."""
    return reports.render(result, format, top, Terminal())
