"""Writes a minimal ELF file whose symbols have the sizes that a test states, as assembly would fix them."""

import struct
from typing import NamedTuple

# Name: sh_type, sh_flags.
SECTIONS = {".text": (1, 6), ".rodata": (1, 2), ".data": (1, 3), ".bss": (8, 3)}
BINDINGS = {"local": 0, "global": 1, "weak": 2}


class Symbol(NamedTuple):
    name: str | bytes | None  # None leaves its bytes without a symbol
    size: int
    section: str = ".text"
    file: str | None = None  # makes it a static of that file
    binding: str = "global"
    same_as: int | None = None  # the position in the list of the symbol whose bytes it shares


def elf(path, symbols, machine=62, relocatable=False, stripped=False, order=None, bases=()):
    """`symbols` holds Symbols, or is {name: size} for functions. `order` permutes the table, not the addresses."""
    if isinstance(symbols, dict):
        symbols = [Symbol(name, size) for name, size in symbols.items()]
    lengths, offsets = dict.fromkeys(SECTIONS, 0), []
    for symbol in symbols:
        offsets.append(lengths[symbol.section] if symbol.same_as is None else offsets[symbol.same_as])
        lengths[symbol.section] += symbol.size * (symbol.same_as is None)
    bases = {name: 0 if relocatable else (n + 1) << 28 for n, name in enumerate(SECTIONS)} | dict(bases)
    strings, table = bytearray(1), bytearray(24)

    def add(name, info, index, value=0, size=0):
        table.extend(struct.pack("<IBBHQQ", len(strings), info, 0, index, value, size))
        strings.extend((name.encode() if isinstance(name, str) else name) + b"\0")

    def is_local(n):
        return bool(symbols[n].file) or symbols[n].binding == "local"

    first_global = 1
    for n in sorted(order or range(len(symbols)), key=lambda n: not is_local(n)):
        name, size, section, file, binding, _ = symbols[n]
        if name is None:
            continue
        if is_local(n):
            add(file or "", 4, 0xFFF1)
            first_global += 2
        info = (0 if file else BINDINGS[binding]) << 4 | (2 if section == ".text" else 1)
        add(name, info, list(SECTIONS).index(section) + 1, bases[section] + offsets[n], size)

    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*SECTIONS, ".shstrtab", ".strtab", ".symtab"])
    contents, headers = bytearray(64), bytearray(64)

    def section(name, kind, data, size=None, flags=0, address=0, link=0, info=0, entry=0):
        fields = (names.index(name.encode() + b"\0"), kind, flags, address, len(contents))
        headers.extend(struct.pack("<IIQQQQIIQQ", *fields, len(data) if size is None else size, link, info, 1, entry))
        contents.extend(data)

    for name, (kind, flags) in SECTIONS.items():
        section(name, kind, b"" if kind == 8 else bytes(lengths[name]), lengths[name], flags, bases[name])
    section(".shstrtab", 3, names)
    if not stripped:
        section(".strtab", 3, strings)
        section(".symtab", 2, table, link=6, info=first_global, entry=24)
    fields = (1 if relocatable else 2, machine, 1, 0, 0, len(contents), 0, 64, 0, 0, 64, len(headers) // 64, 5)
    contents[:64] = struct.pack("<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, *fields)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents + headers)
    return path
