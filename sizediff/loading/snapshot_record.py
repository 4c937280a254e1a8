"""One binary as a snapshot stores it. Decoding trusts nothing, and raises ValueError, KeyError or TypeError."""

import json
import re
from typing import Any, TypeVar

import numpy as np

from sizediff.formats.declared import MAX_TOTAL_SIZE
from sizediff.formats.elf.architectures import current_name
from sizediff.loading.universal import join_slices
from sizediff.model.binary import CATEGORIES, Binary, Caveats, Member, Notice, Section
from sizediff.model.columns import positions_of
from sizediff.model.names import Names
from sizediff.model.symbols import Column, Symbols

Value = TypeVar("Value")

# These lists are version 1 of the format. They don't follow the model's classes.
_COLUMNS = {"section": "<u4", "size": "<i8", "lent": "<i8", "alias": "<u4", "flags": "u1", "file": "<i4", "unit": "<i4"}
_SECTION_FIELDS: dict[str, type] = {"name": str, "category": str}
_SECTION_FIELDS |= dict.fromkeys(("address", "size", "file_size", "alignment", "member"), int)
_SECTION_FIELDS |= dict.fromkeys(("loaded", "executable", "writable", "zero_filled", "in_ram", "filler"), bool)
_PATH = "\0"  # stands for the binary's path in a warning, since a snapshot holds none


def typed(value: Any, kind: type[Value]) -> Value:
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 1 << 65):
        raise TypeError(f"{value!r:.40} is no valid {kind.__name__}")
    return value


def encode_binary(binary: Binary) -> bytes:
    bodies = [_encode_symbols(part.symbols) for part in binary.parts]
    parts = [_describe(part) | {"bytes": len(body)} for part, body in zip(binary.parts, bodies, strict=True)]
    description = {"universal": bool(binary.slices), "file_size": binary.totals["file"], "parts": parts}
    return b"".join([json.dumps(description).encode(), b"\n", *bodies])


def _describe(part: Binary) -> dict[str, Any]:
    def without_path(message: str) -> str:
        return _PATH + message.removeprefix(part.path) if message.startswith(part.path) else message

    return {
        "format": part.format,
        "arch": part.arch,
        "coverage": part.coverage,
        "name_prefix": part.name_prefix,
        "relocatable": part.relocatable,
        "accounting": {name: int(part.accounting[name]) for name in CATEGORIES},
        "warnings": [[code, without_path(message)] for code, message in part.warnings],
        "members": [member.name for member in part.members],
        "sections": [
            {name: kind(getattr(section, name)) for name, kind in _SECTION_FIELDS.items()}
            | {"load_address": section.load_address}
            for section in part.sections
        ],
        "files": part.symbols.files,
        "symbols": len(part.symbols),
    }


def _encode_symbols(symbols: Symbols) -> bytes:
    index = np.arange(len(symbols))
    first_of_block = np.full(len(symbols), len(symbols))
    np.minimum.at(first_of_block, symbols.block, index)
    columns = {
        "section": symbols.section,
        "size": symbols.size,
        "lent": symbols.extent - symbols.size,
        "alias": index - first_of_block[symbols.block],
        "flags": symbols.flags,
        "file": symbols.file,
        "unit": np.full(len(symbols), -1) if symbols.unit is None else symbols.unit,
    }
    names = "".join([name.replace("\0", "\\x00") + "\0" for name in symbols.names])
    return b"".join([*(columns[name].astype(kind).tobytes() for name, kind in _COLUMNS.items()), names.encode()])


def decode_binary(plain: bytes, path: str, label: str | None) -> Binary:
    position = plain.index(b"\n") + 1
    description = json.loads(plain[:position])
    parts = []
    for part in typed(description["parts"], list):
        parts.append(_decode_part(part, plain, position, path, label))
        position += part["bytes"]
    universal, spare = typed(description["universal"], bool), typed(description["file_size"], int)
    spare -= sum(part.totals["file"] for part in parts)
    if position != len(plain) or not parts or spare < 0 or (not universal and (len(parts) > 1 or spare)):
        raise ValueError("its parts don't add up")
    return join_slices(parts, description["file_size"]) if universal else parts[0]


def _decode_part(part: dict[str, Any], plain: bytes, start: int, path: str, label: str | None) -> Binary:
    members = [Member(None if name is None else _text(name), path, 0, 0) for name in typed(part["members"], list)]
    sections = [_decode_section(each) for each in typed(part["sections"], list)]
    if any(each.member >= len(members) for each in sections) or sum(each.size for each in sections) > MAX_TOTAL_SIZE:
        raise ValueError("a section is out of range")
    if part["coverage"] not in ("full", "partial", "none"):
        raise ValueError("its coverage is unknown")
    if not all(re.fullmatch(r"[\w+.-]+", typed(part[key], str)) for key in ("format", "arch")):
        raise ValueError("its format or architecture is not a word")
    files = [_text(name) for name in typed(part["files"], list)]
    warnings = [Notice(_text(code), typed(text, str).replace(_PATH, path)) for code, text in part["warnings"]]
    return Binary(
        path=path,
        format=part["format"],
        arch=current_name(part["arch"]),
        sections=sections,
        symbols=_decode_symbols(plain, start, typed(part["bytes"], int), typed(part["symbols"], int), sections, files),
        accounting={name: typed(part["accounting"][name], int) for name in CATEGORIES},
        coverage=part["coverage"],
        members=members,
        label=label,
        warnings=warnings,
        name_prefix=_text(part["name_prefix"]),
        relocatable=typed(part["relocatable"], bool),
        has_bytes=False,
        caveats=_caveats(warnings),
        by_first_rules=True,
    )


def _caveats(warnings: list[Notice]) -> Caveats:
    """The format records these only by their warnings."""
    codes = {code for code, _ in warnings}
    return Caveats(
        few_variables="mini-debug-info" in codes,
        debug_file="debug-file" in codes,
        other_members="unknown-members" in codes,
        mixed_machines="mixed-members" in codes,
    )


def _decode_section(stored: dict[str, Any]) -> Section:
    fields: dict[str, Any] = {name: typed(stored[name], kind) for name, kind in _SECTION_FIELDS.items()}
    load_address = None if stored["load_address"] is None else typed(stored["load_address"], int)
    fields["name"] = _text(stored["name"])
    return Section(**fields, load_address=load_address, offset=0)


def _text(value: Any) -> str:
    return typed(value, str).encode("utf-8", "backslashreplace").decode()


def _decode_symbols(
    plain: bytes, start: int, length: int, count: int, sections: list[Section], files: list[str]
) -> Symbols:
    body = memoryview(plain)[start : start + length]
    if count > len(body):
        raise ValueError("it holds fewer symbols than it states")
    columns: dict[str, Column] = {}
    position = 0
    for name, kind in _COLUMNS.items():
        columns[name] = np.frombuffer(body, kind, count, position)
        position += count * np.dtype(kind).itemsize
    ends = positions_of(body[position:], 0)
    if len(ends) != count or position + int(ends.max(initial=-1)) + 1 != len(body):
        raise ValueError("its names don't match its symbols")
    # The names stay where they were inflated.
    names = Names(plain, np.append(0, ends + 1)[:-1] + start + position, ends + start + position)
    section, size, lent, alias, flags, file, unit = (
        np.require(each, requirements=["A", "W"]) for each in columns.values()
    )
    section = section.astype(np.int64)
    block = np.arange(count) - alias
    bounds = [(section, 0, len(sections)), (block, 0, count), (size, 0, MAX_TOTAL_SIZE), (lent, 0, MAX_TOTAL_SIZE)]
    bounds += [(file, -1, len(files)), (unit, -1, len(files))]
    if any(((each < low) | (each >= high)).any() for each, low, high in bounds):
        raise ValueError("a symbol is out of range")
    claimed = np.bincount(section, size * (alias == 0), len(sections))
    if alias[block].any() or (size[block] != size).any() or (claimed > [each.size for each in sections]).any():
        raise ValueError("its symbols don't fit their sections")
    return Symbols(names, section, np.zeros(count, np.int8), size + lent, size, block, flags, file, files, unit)
