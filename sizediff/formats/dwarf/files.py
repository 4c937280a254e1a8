"""Finds and opens the other files that hold a program's debug info."""

import os
from collections.abc import Iterator
from itertools import islice

from sizediff.formats import detect
from sizediff.formats.debug_files import folders_above
from sizediff.formats.dwarf.sections import Sections
from sizediff.formats.source import unopened_source

_FOLDERS_ABOVE, _MAX_TAIL = 4, 12


def recorded_places(recorded: str, program: str) -> Iterator[str]:
    """The files that a path written at build time may mean, now that the build may have been moved or copied.

    Those near the program come first: the path itself may by now lead to a later build's.
    """
    parts = [part for part in recorded.replace("\\", "/").split("/") if part not in ("", ".")][-_MAX_TAIL:]
    near = (
        os.path.join(folder, *parts[start:])
        for folder in islice(folders_above(os.path.realpath(program)), _FOLDERS_ABOVE)
        for start in range(len(parts))
    )
    yield from filter(os.path.isfile, near)
    if os.path.isfile(recorded):
        yield recorded


def open_sections(path: str, suffix: str = "") -> Sections:
    """Of a file that has nothing but debug info. `suffix` ends each section's name."""
    reader = detect.open_reader(unopened_source(path))
    find = reader.debug_sections([]).find
    return Sections(lambda name: find(name + suffix), reader.order)
