"""The source files that a unit names."""

import posixpath
import re

from sizediff.formats.dwarf import constants as dw
from sizediff.formats.dwarf import forms
from sizediff.formats.dwarf.entries import Unit
from sizediff.formats.dwarf.sections import DwarfError
from sizediff.formats.leb128 import uleb
from sizediff.formats.source import decode

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def join_path(folder: str, name: str) -> str:
    folder, name = folder.replace("\\", "/"), name.replace("\\", "/")
    return name if _ABSOLUTE.match(name) or not folder else f"{folder}/{name}"


def full_path(unit: Unit, path: str) -> str:
    return posixpath.normpath(join_path(unit.root.text(dw.AT_comp_dir) or "", path))


def source_path(unit: Unit, path: str) -> str:
    """A path without the folders that it shares with the place of the build, so that a build elsewhere has the same."""
    folder, whole = full_path(unit, ".").split("/"), full_path(unit, path).split("/")
    shared = 0
    while shared < min(len(folder), len(whole) - 1) and folder[shared] == whole[shared]:
        shared += 1
    return "/".join(whole[shared:] if any(whole[:shared]) else whole)


def file_names(unit: Unit) -> list[str | None]:
    """The files of a unit's line table, by the numbers that its entries use."""
    if dw.AT_stmt_list not in unit.root.values:
        return []
    sections, data, start = unit.sections, unit.sections["line"], unit.root.values[dw.AT_stmt_list]
    at, end, offset_size = sections.length(data, start)
    version = sections.number(data, at, 2)
    at += 4 if version >= 5 else 2  # the version, and since 5 the sizes of an address and a segment
    sections.count_read("line", sections.number(data, at, offset_size))
    at += offset_size + (5 if version >= 4 else 4)  # the header's length, and what only the line program needs
    at += data[at] or 1  # opcode_base, and the lengths of the opcodes below it
    if version < 5:
        return _plain_files(unit, data, at)
    # An assembler's table may be 32-bit under a 64-bit unit.
    encoding = forms.encoding(sections.order, version, unit.address_size, offset_size)
    folders, at = _described_table(unit, encoding, at, end)
    files, _ = _described_table(unit, encoding, at, end)
    return [join_path(folders[folder][0] if folder else "", name) for name, folder in files]


def _plain_files(unit: Unit, data: bytes, at: int) -> list[str | None]:
    folders = [""]
    while data[at]:
        path, at = unit.encoding.read(data, at, dw.FORM_string)
        folders.append(decode(path))
    at += 1
    names: list[str | None] = [None]
    while data[at]:
        path, at = unit.encoding.read(data, at, dw.FORM_string)
        folder, at = uleb(data, at)
        at = uleb(data, uleb(data, at)[1])[1]  # its time and length
        names.append(join_path(folders[folder], decode(path)))
    return names


def _described_table(unit: Unit, encoding: forms.Encoding, at: int, end: int) -> tuple[list[tuple[str, int]], int]:
    """DWARF 5's folders or files: each one's path and the number of its folder."""
    data = unit.sections["line"]
    columns, column_count = [], data[at]
    at += 1
    for _ in range(column_count):
        content, at = uleb(data, at)
        form, at = uleb(data, at)
        columns.append((content, form))
    count, at = uleb(data, at)
    if count * max(column_count, 1) > end - at:
        raise DwarfError("a line table lists more files than it has room for")
    rows = []
    for _ in range(count):
        path, folder = "", 0
        for content, form in columns:
            value, at = encoding.read(data, at, form)
            if content == dw.LNCT_path:
                path = unit.text(form, value)
            elif content == dw.LNCT_directory_index:
                folder = value
        rows.append((path, folder))
    return rows, at
