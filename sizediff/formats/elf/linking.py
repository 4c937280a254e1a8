"""What, outside its loaded sections, decides how an ELF file runs or links."""

import struct

import numpy as np

from sizediff.formats.elf import file as elf
from sizediff.formats.elf.symbol_table import STB_LOCAL, symbol_entries, symbol_names, symbol_table
from sizediff.formats.linking import APPENDED, BUILD_ID_SECTION, Global, Headers, Linkage, Stamp, appended, first_words
from sizediff.model.binary import Section

# Sections that aren't loaded, and only describe the build or the code. Any other may be a payload.
_ELF_REMARKS = (
    ".comment",
    ".note",
    ".gnu.",
    ".GCC.",
    ".llvm.lto",
    ".llvm.call-graph",
    ".llvm_",
    ".llvmbc",
    ".llvmcmd",
    ".stack_sizes",
    ".mdebug",
    ".pdr",
    ".line",
    ".xt.",
    ".rmeta",
    ".rustc",
    ".crel",
)
_MODULE_SIGNATURE = b"~Module signature appended~\n"
_PT_LOAD, _PT_NOTE, _PT_PHDR = 1, 4, 6
_ELFOSABI_GNU = b"\3"  # set only for the sake of some symbols, and so lost with them
_SHT_ATTRIBUTES = 0x70000003


def read_headers(file: elf.ElfFile) -> Headers:
    layout = struct.Struct(file.order + ("II8xQ16xQ8x" if file.wide else "I4xI8xII4x"))
    rows = layout.iter_unpack(file.source.read(file.e_phoff, file.e_phnum * layout.size, "the program headers"))
    segments = [row if file.wide else (row[0], row[3], row[1], row[2]) for row in rows]  # type, flags, address, size
    headers = Headers(entries={None: file.e_entry})
    headers.facts = {
        "the kind of file": (file.e_type, file.e_flags, file.source.head(9)[7:].replace(_ELFOSABI_GNU, b"\0")),
        "the load address": next((address for kind, _, address, _ in segments if kind == _PT_LOAD), None),
        "the segments' permissions": [row[:2] for row in segments if row[0] not in (_PT_NOTE, _PT_PHDR)],
        "the stack size": [size for kind, _, address, size in segments if not address and kind >> 28 == 6],
    }
    for index, (name, header) in enumerate(zip(file.names, file.headers, strict=True)):
        if BUILD_ID_SECTION.fullmatch(name):
            headers.room += header.sh_size
        elif name == ".note.GNU-stack":
            headers.facts["whether the stack is executable"] = header.sh_flags
        elif header.sh_type == _SHT_ATTRIBUTES and file.e_type == elf.ET_REL:
            headers.facts["the build attributes"] = file.contents(index, "the build attributes")
        elif header.sh_type == elf.SHT_DYNSYM:  # each symbol's section number counts the build ID's section too
            size, at = (24, 6) if file.wide else (16, 14)
            defined = np.flatnonzero(symbol_entries(file, index)["st_shndx"]).tolist()
            headers.stamps += [Stamp(index, number * size + at, 2) for number in defined]
        elif _is_payload(file.sections[index], header.sh_type):
            headers.facts[f"section {name}"] = headers.facts.get(f"section {name}"), file.contents(index, name)
    table_at = file.source.unpack(file.order + file.word, 40 if file.wide else 32, "the ELF header")[0]
    ends = [table_at + len(file.headers) * (64 if file.wide else 40), file.e_phoff + file.e_phnum * layout.size]
    extra = appended(file.source, [*ends, *(each.offset + each.file_size for each in file.sections if each.file_size)])
    if extra.endswith(_MODULE_SIGNATURE):  # Linux puts the signature's length before these words
        end = len(extra) - len(_MODULE_SIGNATURE)
        extra = extra[: max(end - 12 - int.from_bytes(extra[end - 4 : end]), 0)]
    headers.facts[APPENDED] = extra.strip(b"\0")
    return headers


def _is_payload(section: Section, sh_type: int) -> bool:
    described = sh_type in (elf.SHT_STRTAB, _SHT_ATTRIBUTES) or section.name.startswith(_ELF_REMARKS)
    return section.category == "overhead" and bool(section.file_size) and not described


def read_linkage(file: elf.ElfFile) -> Linkage:
    linkage = Linkage({}, file.names, [(each.sh_type, each.sh_flags, each.sh_entsize) for each in file.headers])
    if table := file.find(elf.SHT_SYMTAB):
        entries, sections = symbol_table(file, table)
        names = list(symbol_names(file, table, entries))
        linkage.symbol_words = first_words(names)
        columns = (entries[column].tolist() for column in ("st_value", "st_info", "st_other", "st_shndx"))
        for name, section, value, info, other, special in zip(names, sections.tolist(), *columns, strict=True):
            if info >> 4 != STB_LOCAL:
                linkage.globals[name] = Global(section or None, value, (info, other, 0 if section else special))
    return linkage
