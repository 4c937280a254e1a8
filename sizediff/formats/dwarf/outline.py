"""One quick pass over a DWARF unit, which notes where the entries of interest lie, and the unit's file names."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from sizediff.formats.dwarf import entries as dw
from sizediff.formats.dwarf.entries import Unit, uleb

TAG_INLINED_SUBROUTINE, TAG_SUBPROGRAM, TAG_VARIABLE, TAG_NAMESPACE = 0x1D, 0x2E, 0x34, 0x39
_LNCT_PATH, _LNCT_DIRECTORY_INDEX = 1, 2
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_AT_SIBLING, _FORM_REF4 = 0x01, 0x13
_OTHER, _FUNCTION, _INLINED, _VARIABLE = range(4)


@dataclass
class Outline:
    """Offsets of entries."""

    functions: dict[int, list[int]] = field(default_factory=dict)  # those with code, and their outermost inlined calls
    variables: list[int] = field(default_factory=list)  # those with an expression for their place
    steps: list[int] = field(default_factory=list)  # where the enclosing entry changes
    enclosing: list[int] = field(default_factory=list)  # which it is from there on
    skipped: dict[int, int] = field(default_factory=dict)  # entries whose children were passed over, and their ends

    def parent(self, offset: int) -> int:
        """0 for the unit's root."""
        step = bisect_right(self.steps, offset) - 1
        return self.enclosing[step] if step >= 0 else 0


# How to pass an entry: its role, whether it has children, whether it ends by saying where they end, its fixed bytes,
# then each other form and run.
_Plan = tuple[int, int, bool, int, list[tuple[int, int]]]


def _plan(unit: Unit, code: int) -> _Plan:
    tag, has_children, attributes = unit.abbreviations[code]
    runs, forms = [0], []
    for _, form, _ in attributes:
        if form in unit.widths:
            runs[-1] += unit.widths[form]
        else:
            forms.append(form)
            runs.append(0)
    role = _OTHER
    if tag == TAG_INLINED_SUBROUTINE:
        role = _INLINED
    elif tag == TAG_SUBPROGRAM and any(name in (dw.AT_LOW_PC, dw.AT_RANGES) for name, _, _ in attributes):
        role = _FUNCTION
    elif tag == TAG_VARIABLE and any(name == dw.AT_LOCATION and form in (0x0A, 0x18) for name, form, _ in attributes):
        role = _VARIABLE
    leaps = tag != TAG_NAMESPACE and attributes[-1:] == [(_AT_SIBLING, _FORM_REF4, 0)]
    return role, has_children, leaps, runs[0], list(zip(forms, runs[1:], strict=True))


def outline(unit: Unit, part: dw.Range | None = None, shallow: bool = False) -> Outline:
    """Of the unit or a part. A `shallow` one stays out of types and functions where GCC says how long they are."""
    found = Outline()
    data, skip, (at, end) = unit.data, unit.value, part or (unit.first, unit.end)
    steps, enclosing = found.steps, found.enclosing
    plans: dict[int, _Plan] = {}
    parent = 0
    calls: list[int] | None = None  # of the enclosing function, unless an inlined call lies between
    stack: list[tuple[int, list[int] | None]] = []
    while at < end:
        start, code = at, data[at]
        at += 1
        if not code:
            if stack:
                parent, calls = stack.pop()
                steps.append(at)
                enclosing.append(parent)
            continue
        if code > 0x7F:
            code, at = uleb(data, start)
        if code not in plans:
            plans[code] = _plan(unit, code)
        role, has_children, leaps, fixed, rest = plans[code]
        at += fixed
        for form, fixed in rest:
            at = skip(data, at, form)[1] + fixed
        inner = calls
        if role:
            if role == _FUNCTION:
                inner = found.functions[start] = []
            elif role == _VARIABLE:
                found.variables.append(start)
            elif calls is not None:
                calls.append(start)
                inner = None
        if leaps and shallow and (calls is None or role == _FUNCTION):
            sibling = unit.offset + int.from_bytes(data[at - 4 : at], unit.sections.order)
            if not at <= sibling <= end:
                raise dw.DwarfError("an entry ends outside its unit")
            found.skipped[start] = at = sibling
        elif has_children:
            stack.append((parent, calls))
            parent, calls = start, inner
            steps.append(at)
            enclosing.append(parent)
    return found


def join_path(folder: str, name: str) -> str:
    folder, name = folder.replace("\\", "/"), name.replace("\\", "/")
    return name if _ABSOLUTE.match(name) or not folder else f"{folder}/{name}"


def file_names(unit: Unit) -> list[str | None]:
    """The files of a unit's line table, by the numbers that its entries use."""
    if dw.AT_STMT_LIST not in unit.root:
        return []
    sections, data = unit.sections, unit.sections["line"]
    at, end, offset_size = sections.length(data, unit.root[dw.AT_STMT_LIST][1])
    version = sections.number(data, at, 2)
    at += 2 + 2 * (version >= 5) + offset_size + 4 + (version >= 4)
    at += data[at] or 1  # opcode_base, and the lengths of the opcodes below it
    if version >= 5:
        folders, at = _described_table(unit, data, at, end, offset_size)
        files, _ = _described_table(unit, data, at, end, offset_size)
        return [join_path(folders[folder][0] if folder else "", name) for name, folder in files]
    directories = [""]
    names: list[str | None] = [None]
    while data[at]:
        path, at = unit.value(data, at, dw.FORM_STRING)
        directories.append(unit.text((dw.FORM_STRING, path)) or "")
    at += 1
    while data[at]:
        path, at = unit.value(data, at, dw.FORM_STRING)
        folder, at = uleb(data, at)
        at = uleb(data, uleb(data, at)[1])[1]  # its time and length
        names.append(join_path(directories[folder], unit.text((dw.FORM_STRING, path)) or ""))
    return names


def _described_table(unit: Unit, data: bytes, at: int, end: int, offset_size: int) -> tuple[list[tuple[str, int]], int]:
    """DWARF 5's folders or files: each one's path and the number of its folder."""
    columns, column_count = [], data[at]
    at += 1
    for _ in range(column_count):
        content, at = uleb(data, at)
        form, at = uleb(data, at)
        columns.append((content, form))
    count, at = uleb(data, at)
    if count > end - at:
        raise dw.DwarfError("a line table lists more files than it has room for")
    rows = []
    for _ in range(count):
        row: dw.Entry = {}
        for content, form in columns:
            if form in (dw.FORM_STRP, dw.FORM_LINE_STRP):  # an assembler's table may be 32-bit under a 64-bit unit
                value, at = unit.sections.number(data, at, offset_size), at + offset_size
            else:
                value, at = unit.value(data, at, form)
            row[content] = form, value
        rows.append((unit.text(row.get(_LNCT_PATH)) or "", row.get(_LNCT_DIRECTORY_INDEX, (0, 0))[1]))
    return rows, at
