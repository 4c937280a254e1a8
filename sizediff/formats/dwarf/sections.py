"""Finds an object's DWARF sections, and decompresses and relocates them."""

import struct
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sizediff.formats.dwarf.entries import DwarfError, Sections
from sizediff.formats.elf import file as elf
from sizediff.formats.macho import file as macho
from sizediff.formats.relocations import byte_order, lay_out
from sizediff.formats.source import Source
from sizediff.model.binary import Section

MAX_SECTION_BYTES = 8 << 30
MAX_EXPANSION = 2000  # zlib reaches about 1,000 on nothing but zeros
_ALWAYS_ALLOWED_BYTES = 16 << 20
_SHF_GROUP, _ELFCOMPRESS_ZLIB, _ELFCOMPRESS_ZSTD = 0x200, 1, 2


class Found(NamedTuple):
    sections: Sections
    addresses: list[int]  # of the object's own sections, as its debug info counts them


def find_sections(source: Source, arch: str, own: Sequence[Section], relocatable: bool) -> Found:
    """`source` is the object or its debug file. It must stay open while the sections are read."""
    if macho.is_universal(source.head(8)):
        source = dict(macho.slices(source))[arch]
    head, addresses = source.head(4), [section.address for section in own]
    if head in macho.MAGICS:
        file = macho.MachOFile(source)
        stored = {each.name: each for each in file.sections}
        return Found(
            Sections(
                lambda name: _read(source, stored.get("__DWARF," + f"__debug_{name}"[:16])), byte_order(file.order)
            ),
            addresses,
        )
    addresses = lay_out(own) if relocatable else addresses
    if head == elf.MAGIC:
        image = elf.ElfFile(source)
        return Found(Sections(_elf_reader(image, addresses), byte_order(image.order)), addresses)
    return Found(Sections(_coff_reader(source, addresses), "little"), addresses)


def _read(source: Source, section: Section | None) -> bytes:
    return source.read(section.offset, section.file_size, f"section {section.name}") if section else b""


def _coff_reader(source: Source, addresses: Sequence[int]) -> Callable[[str], bytes]:
    from sizediff.formats.pe.file import CoffFile
    from sizediff.formats.pe.relocations import CoffRelocations

    file = CoffFile(source)
    indexes = {section.name: index for index, section in enumerate(file.sections)}
    relocations = CoffRelocations(file)

    def read(name: str) -> bytes:
        if (index := indexes.get(f".debug_{name}")) is None:
            return b""
        data = _read(source, file.sections[index])
        return data if file.is_image else relocations.apply(index, data, addresses)

    return read


def _elf_reader(file: elf.ElfFile, addresses: Sequence[int]) -> Callable[[str], bytes]:
    from sizediff.formats.elf.relocations import ElfRelocations

    # An object keeps each type unit in a group, under the same name as its compile unit.
    indexes = {name: index for index, name in enumerate(file.names) if not file.headers[index].sh_flags & _SHF_GROUP}
    relocations = ElfRelocations(file) if file.e_type == elf.ET_REL else None

    def read(name: str) -> bytes:
        index = indexes.get(f".debug_{name}") or indexes.get(f".zdebug_{name}")
        if not index:
            return b""
        data = file.contents(index, f"section {file.names[index]}")
        if file.headers[index].sh_flags & elf.SHF_COMPRESSED:
            header = struct.Struct(file.order + ("I4xQ8x" if file.wide else "II4x"))
            method, size = header.unpack_from(data)
            data = _decompress(method, size, data[header.size :])
        elif file.names[index].startswith(".z") and data.startswith(b"ZLIB"):
            data = _decompress(_ELFCOMPRESS_ZLIB, int.from_bytes(data[4:12]), data[12:])
        return relocations.apply(index, data, addresses) if relocations else data

    return read


def _decompress(method: int, size: int, packed: bytes) -> bytes:
    if size > min(MAX_SECTION_BYTES, MAX_EXPANSION * len(packed) + _ALWAYS_ALLOWED_BYTES):
        raise DwarfError(f"a section of {len(packed):,} bytes claims to unpack to {size:,}")
    if method == _ELFCOMPRESS_ZLIB:
        try:
            data = zlib.decompressobj().decompress(packed, size + 1)
        except zlib.error as error:
            raise DwarfError("a section can't be decompressed") from error
    elif method == _ELFCOMPRESS_ZSTD:
        import zstandard

        try:  # lld writes several frames
            data = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read(size + 1)
        except zstandard.ZstdError as error:
            raise DwarfError("a section can't be decompressed") from error
    else:
        raise DwarfError(f"a section is compressed by the unknown method {method}")
    if len(data) != size:
        raise DwarfError("a section doesn't unpack to its stated size")
    return data
