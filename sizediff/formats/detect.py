"""Picks the reader for a file by its first bytes. A reader is imported only when it is needed."""

from sizediff.errors import InputError
from sizediff.formats import elf, macho
from sizediff.formats.declared import Declared
from sizediff.formats.source import Source


def read(source: Source, debug: str | None = None) -> Declared:
    head = source.head(8)
    if head.startswith(elf.MAGIC):
        from sizediff.formats import elf_symbols

        return elf_symbols.read(source)
    if head[:4] in macho.MAGICS:
        from sizediff.formats import macho_symbols

        return macho_symbols.read(source)
    if not head:
        raise InputError(source.path, "is empty; check that the build finished")
    raise InputError(source.path, "is in no format that sizediff knows; pass an ELF or Mach-O file")
