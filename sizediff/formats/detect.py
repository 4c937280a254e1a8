"""Picks the reader for a file by its first bytes. A reader is imported only when it is needed."""

from typing import Literal

from sizediff.errors import InputError
from sizediff.formats.declared import Declared
from sizediff.formats.elf import file as elf
from sizediff.formats.macho import file as macho
from sizediff.formats.source import Source

SNAPSHOT_MAGIC = b"\x89sizediff\r\n\x1a\n"  # as in PNG, a transfer that rewrites line ends breaks it at once
Kind = Literal["linked", "object", "debug"]

_HEAD_SIZE = 64
_WASM_MAGIC = b"\0asm"
_MH_CORE = 4


def read(source: Source, debug: str | None = None) -> Declared:
    """`debug` is the debug file that the user named. Only the PE reader takes it: the others leave it to loading."""
    declared = _read_unless_foreign(source, debug) or _read_archive(source)
    if debug and (declared.members or declared.format not in ("elf", "mach-o", "pe")):
        raise InputError(source.path, f"is of a kind that keeps no symbols in a separate file; leave out {debug}")
    return declared


def is_snapshot(source: Source) -> bool:
    return source.head(9) == SNAPSHOT_MAGIC[:9]


def classify(source: Source) -> Kind | None:
    """What a file is, by its headers alone; None if no binary. A damaged one is "linked", and fails when it is read."""
    try:
        return _classify(source)
    except InputError:
        return "linked"


def _read_archive(source: Source) -> Declared:
    from sizediff.formats import foreign
    from sizediff.formats.archive import file as archive

    head = source.head(_HEAD_SIZE)
    if head.startswith((archive.MAGIC, archive.THIN_MAGIC)) and not head.startswith(foreign.DEBIAN_MAGIC):
        from sizediff.formats.archive import members as archive_members

        return archive_members.read(source, _read_member)
    raise foreign.refusal(source)


def _read_unless_foreign(source: Source, debug: str | None) -> Declared | None:
    declared = _read_by_magic(source, debug)
    if declared and declared.relocatable:
        from sizediff.formats import foreign

        foreign.refuse_slim_lto(source, declared)
    return declared


def _read_by_magic(source: Source, debug: str | None) -> Declared | None:
    head = source.head(_HEAD_SIZE)
    if head.startswith(elf.MAGIC):
        from sizediff.formats.elf import symbols as elf_symbols

        return elf_symbols.read(source)
    if head[:4] in macho.MAGICS:
        from sizediff.formats.macho import symbols as macho_symbols

        return macho_symbols.read(source)
    if head.startswith(_WASM_MAGIC):
        from sizediff.formats.wasm import symbols as wasm_symbols

        return wasm_symbols.read(source)
    from sizediff.formats import foreign
    from sizediff.formats.pe import file as coff
    from sizediff.formats.pe import symbols as coff_symbols

    if coff.is_image(head):
        from sizediff.formats.pe import image as pe

        return pe.read(source, debug)
    if head.startswith(foreign.BITCODE_MAGICS):
        raise foreign.no_machine_code(source, "LLVM bitcode")
    if not coff.is_object(head):
        return None
    if coff.is_intermediate_code(head):
        raise foreign.no_machine_code(source, "MSVC's intermediate code, from /GL")
    return coff_symbols.read_object(source)


def _read_member(source: Source) -> Declared | None:
    if declared := _read_unless_foreign(source, None):
        return declared
    from sizediff.formats.archive import file as archive
    from sizediff.formats.pe import file as coff
    from sizediff.formats.pe import symbols as coff_symbols

    head = source.head(_HEAD_SIZE)
    if head.startswith((archive.MAGIC, archive.THIN_MAGIC)) or macho.is_universal(head):
        raise InputError(
            source.path, "holds objects of its own, which would go uncounted; extract it and pass it alone"
        )
    return coff_symbols.read_object(source) if coff.is_machine_independent(head) else None


def _classify(source: Source) -> Kind | None:
    head = source.head(_HEAD_SIZE)
    if macho.is_universal(head):
        _, source = next(macho.slices(source))
        head = source.head(_HEAD_SIZE)
        if head[:4] not in macho.MAGICS:
            return "object" if head.startswith(b"!<arch>") else "linked"
    if head.startswith(elf.MAGIC):
        return _classify_elf(source)
    if head[:4] in macho.MAGICS:
        kinds: dict[int, Kind | None] = {macho.MH_OBJECT: "object", macho.MH_DSYM: "debug", _MH_CORE: None}
        return kinds.get(source.unpack(macho.MAGICS[head[:4]][0] + "I", 12, "the Mach-O header")[0], "linked")
    if head.startswith(_WASM_MAGIC):
        from sizediff.formats.wasm.file import WasmFile

        return "object" if WasmFile(source).is_object else "linked"
    from sizediff.formats import foreign
    from sizediff.formats.archive import file as archive
    from sizediff.formats.pe import file as coff

    if coff.is_image(head):
        return "debug" if coff.CoffFile(source).is_debug_file else "linked"
    if head.startswith(foreign.PDB_MAGICS):
        return "debug"
    if coff.is_object(head) or head.startswith((archive.MAGIC, archive.THIN_MAGIC, *foreign.BITCODE_MAGICS)):
        return None if head.startswith(foreign.DEBIAN_MAGIC) else "object"
    return None


def _classify_elf(source: Source) -> Kind | None:
    ei_data, e_type = source.unpack("5xB10x2s", 0, "the ELF header")
    if int.from_bytes(e_type, "big" if ei_data == 2 else "little") == elf.ET_CORE:
        return None
    file = elf.ElfFile(source)
    loaded = [header for header in file.headers if header.sh_flags & elf.SHF_ALLOC]
    hollow = all(header.sh_type in (elf.SHT_NOBITS, elf.SHT_NOTE) for header in loaded)
    had_code = any(header.sh_flags & elf.SHF_EXECINSTR for header in loaded)
    if hollow and (had_code or any(name.startswith((".debug_", ".zdebug_")) for name in file.names)):
        return "debug"
    return "object" if file.e_type == elf.ET_REL else "linked"
