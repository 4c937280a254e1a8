"""What, outside its sections, decides how a Mach-O file runs or links."""

from sizediff.formats.linking import APPENDED, Global, Headers, Linkage, appended
from sizediff.formats.macho import file as macho
from sizediff.formats.macho import symbols as macho_symbols
from sizediff.formats.macho.exports import read_exports
from sizediff.formats.macho.file import (
    LC_DYLD_CHAINED_FIXUPS,
    LC_DYLD_EXPORTS_TRIE,
    LC_DYLD_INFO,
    LC_DYLD_INFO_ONLY,
    MH_EXECUTE,
)

_LC_MAIN, _LC_BUILD_VERSION = 0x80000028, 0x32
# Segments, symbol tables, a library's own name, the UUID, the signature, and tables that only tools read.
_LC_IGNORED = frozenset([0x1, 0x19, 0x2, 0xB, 0xD, 0x1B, 0x1D, 0x1E, 0x26, 0x29, 0x2A, 0x2B, 0x2E])


def read_headers(file: macho.MachOFile) -> Headers:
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
        elif cmd in (LC_DYLD_INFO, LC_DYLD_INFO_ONLY, LC_DYLD_CHAINED_FIXUPS, LC_DYLD_EXPORTS_TRIE):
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
        headers.facts[APPENDED] = appended(file.source, ends).strip(b"\0")
    else:
        sections = enumerate(file.sections)
        headers.unrelocated_distances = [index for index, each in sections if each.name.endswith("__eh_frame")]
    return headers


def read_linkage(file: macho.MachOFile) -> Linkage:
    linkage = Linkage({}, [each.name for each in file.sections], [each.flags for each in file.headers])
    entries, strings = macho_symbols.symbol_table(file)
    entries = entries[entries["n_type"] & (macho_symbols.N_STAB | macho_symbols.N_EXT) == macho_symbols.N_EXT]
    names = file.source.strings(strings, entries["n_strx"])
    for name, (_, kind, number, details, value) in zip(names, entries.tolist(), strict=True):
        section = number - 1 if 0 < number <= len(file.sections) else None
        start = 0 if section is None else file.sections[section].address
        linkage.globals[name] = Global(section, value - start, (kind, details))
    return linkage
