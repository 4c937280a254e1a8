"""What, outside its sections, decides how a file runs or links; and which of its bytes say only which build it is."""

import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from sizediff.formats.elf import file as elf
from sizediff.formats.elf.relocations import ElfRelocations, dynamic_symbols
from sizediff.formats.macho import file as macho
from sizediff.formats.macho.exports import read_exports
from sizediff.formats.macho.relocations import LC_DYLD_CHAINED_FIXUPS, LC_DYLD_INFO_ONLY, MH_EXECUTE, MachORelocations
from sizediff.formats.pe import file as coff
from sizediff.formats.pe.relocations import CoffRelocations
from sizediff.formats.source import Source
from sizediff.formats.wasm.file import WasmFile
from sizediff.model.binary import Section
from sizediff.program.image import Image, Span

_IDENTITY = re.compile(r"(?:\.note)?(?:\.gnu|\.go)?[._]build.?id", re.IGNORECASE)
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
_APPENDED = "the data after its last section"
_PT_LOAD, _PT_NOTE, _PT_PHDR = 1, 4, 6
_ELFOSABI_GNU = b"\3"  # set only for the sake of some symbols, and so lost with them
_SHT_ATTRIBUTES = 0x70000003
_LC_MAIN, _LC_BUILD_VERSION = 0x80000028, 0x32
_LC_DYLD_INFO, _LC_DYLD_EXPORTS_TRIE = 0x22, 0x80000033
# Segments, symbol tables, a library's own name, the UUID, the signature, and tables that only tools read.
_LC_IGNORED = frozenset([0x1, 0x19, 0x2, 0xB, 0xD, 0x1B, 0x1D, 0x1E, 0x26, 0x29, 0x2A, 0x2B, 0x2E])
_WASM_IGNORED = ("name", "producers", "build_id", "sourceMappingURL", "external_debug_info")


@dataclass
class Headers:
    facts: dict[str, object] = field(default_factory=dict)  # by what a message calls them
    entries: dict[str | None, int] = field(default_factory=dict)  # addresses of exports; None is the entry point
    stamps: list[Span] = field(default_factory=list)  # bytes in sections that are no part of the program
    room: int = 0  # bytes before the code that hold the build ID or point to the signature


def is_part_of_program(section: Section) -> bool:
    counts = (section.loaded and section.category != "debug") or section.category == "unwind"
    return counts and bool(section.size) and not section.filler and not _IDENTITY.fullmatch(section.name)


def read_headers(image: Image, member: int) -> Headers:
    reader = image.reader(member)
    if isinstance(reader, ElfRelocations):
        return _elf(reader.file, image.members[member].start)
    if isinstance(reader, MachORelocations):
        return _macho(reader.file)
    if isinstance(reader, CoffRelocations):
        return _coff(reader.file, image)
    file = WasmFile(image.source(member))
    kept = [each for each in file.headers if each.name not in _WASM_IGNORED and ".debug_" not in each.name]
    facts = defaultdict(list)
    for each in kept:
        what = "its custom sections" if each.custom else f"section {each.name}"
        facts[what].append((each.name, file.source.read(each.offset, each.size, what)))
    return Headers(dict(facts))


def _elf(file: elf.ElfFile, first_section: int) -> Headers:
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
        if _IDENTITY.fullmatch(name):
            headers.room += header.sh_size
        elif name == ".note.GNU-stack":
            headers.facts["whether the stack is executable"] = header.sh_flags
        elif header.sh_type == _SHT_ATTRIBUTES and file.e_type == elf.ET_REL:
            headers.facts["the build attributes"] = file.contents(index, "the build attributes")
        elif header.sh_type == elf.SHT_DYNSYM:  # each symbol's section number counts the build ID's section too
            size, at = (24, 6) if file.wide else (16, 14)
            defined = np.flatnonzero(dynamic_symbols(file, index)[1]).tolist()
            headers.stamps += [Span(first_section + index, number * size + at, 2) for number in defined]
        elif _is_payload(file.sections[index], header.sh_type):
            headers.facts[f"section {name}"] = headers.facts.get(f"section {name}"), file.contents(index, name)
    table_at = file.source.unpack(file.order + file.word, 40 if file.wide else 32, "the ELF header")[0]
    ends = [table_at + len(file.headers) * (64 if file.wide else 40), file.e_phoff + file.e_phnum * layout.size]
    appended = _after(file.source, [*ends, *(each.offset + each.file_size for each in file.sections if each.file_size)])
    if appended.endswith(_MODULE_SIGNATURE):  # Linux puts the signature's length before these words
        end = len(appended) - len(_MODULE_SIGNATURE)
        appended = appended[: max(end - 12 - int.from_bytes(appended[end - 4 : end]), 0)]
    headers.facts[_APPENDED] = appended.strip(b"\0")
    return headers


def _is_payload(section: Section, sh_type: int) -> bool:
    described = sh_type in (elf.SHT_STRTAB, _SHT_ATTRIBUTES) or section.name.startswith(_ELF_REMARKS)
    return section.category == "overhead" and bool(section.file_size) and not described


def _after(source: Source, ends: list[int], limit: int = 0) -> bytes:
    """What was appended to a file, as installers and single-file bundles do."""
    start = min(max(ends, default=0), source.size)
    return source.read(start, max((limit or source.size) - start, 0), _APPENDED)


def _macho(file: macho.MachOFile) -> Headers:
    mapped = [each for each in file.segments if each.segname not in ("__LINKEDIT", "__DWARF")]
    headers = Headers({"the kind of file": (file.filetype, file.flags)})
    base = next((each.vmaddr for each in mapped if each.filesize), 0)
    headers.facts["the load address"] = base
    commands, tables = [], []

    def table(offset: int, size: int) -> bytes:
        return file.source.read(offset, size, "the dynamic linker's info")

    for cmd, body in file.commands:
        headers.room += len(body)
        if cmd == _LC_MAIN:
            entry, headers.facts["the stack size"] = file.fields("QQ", body)
            headers.entries[None] = base + entry
        elif cmd in (_LC_DYLD_INFO, LC_DYLD_INFO_ONLY, LC_DYLD_CHAINED_FIXUPS, _LC_DYLD_EXPORTS_TRIE):
            found = [table(*file.fields("II", body, at)) for at in range(0, len(body) - 7, 8)]
            exports = found.pop() if cmd != LC_DYLD_CHAINED_FIXUPS and found else None
            if exports is not None and file.filetype != MH_EXECUTE:  # a program lists all its globals there
                listed = list(read_exports(file, exports))
                headers.entries |= {name: base + offset for name, offset, _ in listed}
                headers.facts["what it exports"] = sorted((name, details) for name, _, details in listed)
            tables += found
        elif cmd in (macho.LC_SEGMENT, macho.LC_SEGMENT_64):
            name, *protection = file.fields("16s32xII" if file.wide else "16s16xII", body)
            commands += [(cmd, repr((name, protection)).encode())] * (not name.startswith(b"__DWARF"))
        elif cmd not in _LC_IGNORED:
            commands.append((cmd, body[:12] if cmd == _LC_BUILD_VERSION else body))  # without the linker's version
    headers.facts |= {"the load commands": commands, "what the dynamic linker binds": tables}
    if file.filetype != macho.MH_OBJECT:
        ends = [each.fileoff + each.filesize for each in file.segments]
        headers.facts[_APPENDED] = _after(file.source, ends).strip(b"\0")
    return headers


def _coff(file: coff.CoffFile, image: Image) -> Headers:
    source = file.source
    if not file.is_image:
        directives = [each for each in file.sections if each.name == ".drectve"]
        return Headers(
            {"the linker directives": [source.read(each.offset, each.file_size, each.name) for each in directives]}
        )
    at = source.unpack("<I", 0x3C, "the DOS header")[0] + 24
    optional = source.read(at, 72 + 4 * image.pointer_size, "the optional header")
    flags = source.unpack("<H", at - 2, "the COFF header")[0] & ~0x20C  # all but what says that it was stripped
    headers = Headers({"the PE header": (flags, file.image_base, optional[32:52], optional[68:])})
    headers.facts["the data directories"] = [file.directory(index) for index in range(16) if index not in (4, 6)]
    headers.entries[None] = file.image_base + int.from_bytes(optional[16:20], "little")
    signature = file.directory(4)[0]  # a place in the file, and always its end
    parts = [(each.offset, each.file_size) for each in file.sections if each.file_size]
    parts += [(each.offset, each.size) for each in file.tables if not signature or each.offset < signature]
    headers.facts[_APPENDED] = _after(source, [start + size for start, size in parts], signature).strip(b"\0")
    stamps = [(rva + 4, 4) for rva, size in [file.directory(coff.EXPORT_TABLE)] if size]
    rva, size = file.directory(coff.DEBUG_DIRECTORY)
    if rva and size:
        listed = file.at_rva(rva, "the debug directory").read(0, size // 28 * 28, "the debug directory")
        stamps += [(rva, size), *((address, length) for length, address in struct.iter_unpack("<16xII4x", listed))]
    headers.stamps = [span for rva, size in stamps if (span := image.locate(file.image_base + rva, size))]
    return headers
