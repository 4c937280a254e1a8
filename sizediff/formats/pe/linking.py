"""What, outside its sections, decides how a PE image runs or a COFF object links."""

import struct

import numpy as np

from sizediff.formats.linking import APPENDED, Global, Headers, Linkage, Stamp, appended, first_words
from sizediff.formats.pe import file as coff
from sizediff.formats.pe import symbols as coff_symbols

# In these, what follows the $ sets the order. In others, MinGW puts a function's name there.
_ORDERED_SECTIONS = (".CRT", ".idata", ".tls")


def read_headers(file: coff.CoffFile) -> Headers:
    source = file.source
    if not file.is_image:
        return _object_headers(file)
    at = source.unpack("<I", 0x3C, "the DOS header")[0] + 24
    optional = source.read(at, 72 + 4 * coff.pointer_size(file.machine), "the optional header")
    flags = source.unpack("<H", at - 2, "the COFF header")[0] & ~0x20C  # all but what says that it was stripped
    headers = Headers({"the PE header": (flags, file.image_base, optional[32:52], optional[68:])})
    headers.facts["the data directories"] = [file.directory(index) for index in range(16) if index not in (4, 6)]
    headers.entries[None] = file.image_base + int.from_bytes(optional[16:20], "little")
    signature = file.directory(4)[0]  # a place in the file, and always its end
    parts = [(each.offset, each.file_size) for each in file.sections if each.file_size]
    parts += [(each.offset, each.size) for each in file.tables if not signature or each.offset < signature]
    headers.facts[APPENDED] = appended(source, [start + size for start, size in parts], signature).strip(b"\0")
    stamps = [(rva + 4, 4) for rva, size in [file.directory(coff.EXPORT_TABLE)] if size]
    rva, size = file.directory(coff.DEBUG_DIRECTORY)
    if rva and size:
        listed = file.at_rva(rva, "the debug directory").read(0, size // 28 * 28, "the debug directory")
        stamps += [(rva, size), *((address, length) for length, address in struct.iter_unpack("<16xII4x", listed))]
    for rva, size in stamps:
        section, offset = (int(column[0]) for column in file.locate(np.array([rva])))
        if offset >= 0:
            headers.stamps.append(Stamp(section, offset, size))
    return headers


def _object_headers(file: coff.CoffFile) -> Headers:
    directives = [file.source.contents(each) for each in file.sections if each.name == ".drectve"]
    headers = Headers({"the linker directives": directives})
    for index, section in enumerate(file.sections):
        if not section.name.startswith(_ORDERED_SECTIONS):
            headers.plain_names[index] = section.name.partition("$")[0]
    return headers


def read_linkage(file: coff.CoffFile) -> Linkage:
    table, shared, selections = coff_symbols.symbol_table(file), {}, {}
    for symbol in table.values():
        name, kind = symbol.name, symbol.storage_class
        if kind == coff_symbols.CLASS_WEAK_EXTERNAL:  # it stands for its default, which may be defined elsewhere
            symbol = table.get(int.from_bytes(symbol.auxiliary[:4], "little"), symbol)
        section = symbol.section_number - 1 if symbol.section_number > 0 else None
        if kind == coff_symbols.CLASS_STATIC and symbol.auxiliary and not symbol.is_function:
            selections[section] = symbol.auxiliary[14]  # which of several copies the linker keeps
        elif kind in (coff_symbols.CLASS_EXTERNAL, coff_symbols.CLASS_WEAK_EXTERNAL):
            fallback = "" if symbol.section_number or symbol.name == name else symbol.name
            shared[name] = Global(section, symbol.value, (kind, fallback))
    traits = [(each.Characteristics, selections.get(index)) for index, each in enumerate(file.headers)]
    words = first_words(symbol.name for symbol in table.values())
    return Linkage(shared, [each.name for each in file.sections], traits, words)
