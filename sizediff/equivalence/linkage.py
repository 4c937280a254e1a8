"""What a linker learns from an object besides its bytes, and which changes of name leave that the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizediff.formats.elf import file as elf
from sizediff.formats.elf import symbols as elf_symbols
from sizediff.formats.macho import file as macho
from sizediff.formats.macho import symbols as macho_symbols
from sizediff.formats.pe import file as coff
from sizediff.formats.pe import symbols as coff_symbols
from sizediff.program.image import Image

_SEPARATOR = re.compile(r"[.$]")


class Global(NamedTuple):
    section: int | None  # in the object's own numbering; None if it is defined elsewhere, absolute or common
    value: int
    traits: object  # binding, visibility and the like


@dataclass
class Linkage:
    globals: dict[str, Global] = field(default_factory=dict)
    section_names: Sequence[str] = ()  # as in the file
    section_traits: Sequence[object] = ()
    symbol_words: frozenset[str] = frozenset()  # how the names of its symbols start

    def placement(self, section: int) -> list[str]:
        """A section's name without the symbol's name that -ffunction-sections adds. The linker sorts by the rest."""
        words = _SEPARATOR.split(self.section_names[section])
        return next((words[:at] for at in range(2, len(words)) if words[at].lstrip("_") in self.symbol_words), words)


def read_linkage(image: Image, member: int) -> Linkage:
    reader = image.reader(member) if image.binary.relocatable and member in image.members else None
    if reader is None:
        return Linkage()
    if isinstance(reader.file, elf.ElfFile):
        return _elf(reader.file)
    return _macho(reader.file) if isinstance(reader.file, macho.MachOFile) else _coff(reader.file)


def _first_words(names: Iterable[str]) -> frozenset[str]:
    """With the empty one, for the labels that start with a dot and are in no symbol table."""
    return frozenset(["", *(_SEPARATOR.split(name, 1)[0].lstrip("_") for name in names)])


def _elf(file: elf.ElfFile) -> Linkage:
    linkage = Linkage({}, file.names, [(each.sh_type, each.sh_flags, each.sh_entsize) for each in file.headers])
    if table := file.find(elf.SHT_SYMTAB):
        entries, sections = elf_symbols.symbol_table(file, table)
        names = file.source.strings(
            file.contents(file.headers[table].sh_link, "the symbols' names"), entries["st_name"]
        )
        linkage.symbol_words = _first_words(names)
        columns = (entries[column].tolist() for column in ("st_value", "st_info", "st_other", "st_shndx"))
        for name, section, value, info, other, special in zip(names, sections.tolist(), *columns, strict=True):
            if info >> 4 != elf_symbols.STB_LOCAL:
                linkage.globals[name] = Global(section or None, value, (info, other, 0 if section else special))
    return linkage


def _macho(file: macho.MachOFile) -> Linkage:
    linkage = Linkage({}, [each.name for each in file.sections], [each.flags for each in file.headers])
    entries, strings = macho_symbols.symbol_table(file)
    entries = entries[entries["n_type"] & (macho_symbols.N_STAB | macho_symbols.N_EXT) == macho_symbols.N_EXT]
    names = file.source.strings(strings, entries["n_strx"])
    for name, (_, kind, number, details, value) in zip(names, entries.tolist(), strict=True):
        section = number - 1 if 0 < number <= len(file.sections) else None
        start = 0 if section is None else file.sections[section].address
        linkage.globals[name] = Global(section, value - start, (kind, details))
    return linkage


def _coff(file: coff.CoffFile) -> Linkage:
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
    words = _first_words(symbol.name for symbol in table.values())
    return Linkage(shared, [each.name for each in file.sections], traits, words)


class Renames:
    """The new names of global symbols. A name that both builds know, even as a reference, must keep its meaning."""

    def __init__(self, members: Sequence[tuple[Linkage, Linkage]]) -> None:
        known = [{name for pair in members for name in pair[side].globals} for side in (0, 1)]
        self._new_names: dict[str, str] = {}
        taken: set[str] = set()
        for pair in members:
            for was, now in _defined_in_step(pair, known):
                if was not in self._new_names and now not in taken:
                    self._new_names[was] = now
                    taken.add(now)

    def __getitem__(self, name: str) -> str:
        return self._new_names.get(name, name)

    def relinked(self, old: Linkage, new: Linkage, partners: dict[int, int]) -> Iterator[str]:
        """The names that link differently. `partners` pairs the sections that are part of the program."""
        before = {self[name]: each for name, each in _placed(old, partners)}
        after = dict(_placed(new, {each: each for each in partners.values()}))
        return (name for name in before | after if before.get(name) != after.get(name))


def _placed(linkage: Linkage, numbers: dict[int, int]) -> Iterator[tuple[str, Global]]:
    for name, each in linkage.globals.items():
        if each.section is None:
            yield name, each
        elif each.section in numbers:
            yield name, each._replace(section=numbers[each.section])


def _defined_in_step(pair: tuple[Linkage, Linkage], known: list[set[str]]) -> Iterator[tuple[str, str]]:
    """Pairs, in the order of their places, the definitions whose names only one build knows."""
    lone = [
        sorted(
            (each.section, each.value, str(each.traits), name)
            for name, each in side.globals.items()
            if each.section is not None and name not in others
        )
        for side, others in zip(pair, known[::-1], strict=True)
    ]
    return ((was[-1], now[-1]) for was, now in zip(*lone, strict=False))
