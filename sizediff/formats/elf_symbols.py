"""An ELF file's symbol table, unpacked in bulk."""

import re
from bisect import bisect_right
from typing import Any

import numpy as np

from sizediff.formats import elf
from sizediff.formats.declared import MAX_TOTAL_SIZE, UNKNOWN_SIZE, Declared, DeclaredSymbols, Places
from sizediff.formats.elf import ElfFile
from sizediff.formats.source import Source
from sizediff.model.binary import Coverage
from sizediff.model.symbols import FUNCTION, LOCAL, NO_FILE, UNTYPED, WEAK, Column

STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_FILE, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 3, 4, 6, 10
STB_LOCAL, STB_WEAK = 0, 2

_MAPPING_SYMBOL = re.compile(r"\$(?:[atdx](?:\..*)?|xrv\d.*)", re.DOTALL)
# What linkers and their scripts define to mark a place.
_LINKER_MARK = re.compile(
    r"_*[es](?:text|data|bss|rodata|idata|ramfunc)_*|_*end|__(?:start|stop)_\w+"
    r"|_\w*[a-z]_(?:start|end|begin|load|limit)_*"
)
# File entries that name a temporary or a hash, not a source file.
_MADE_UP_FILE = re.compile(
    r"|ld-temp\.o|bolt-pseudo\.o|<artificial>|\d+|.*-cgu\.\d+|[0-9a-z]{25}|.*\.ltrans.*", re.DOTALL
)


def read(source: Source) -> Declared:
    file = ElfFile(source)
    declared = Declared("elf", file.arch, source.size, file.sections, DeclaredSymbols(), "none")
    declared.relocatable = file.e_type == elf.ET_REL
    declared.build_id = file.build_id
    tables: tuple[tuple[int, Coverage], ...] = ((elf.SHT_SYMTAB, "full"), (elf.SHT_DYNSYM, "partial"))
    for sh_type, coverage in tables:
        if (index := file.find(sh_type)) is not None:
            declared.coverage = coverage
            _read_symbols(file, index, declared)
            break
    return declared


def symbol_table(file: ElfFile, index: int) -> tuple[Column, Column]:
    """The table's entries, and the index of each one's section: 0 where it has none."""
    word = "u8" if file.wide else "u4"
    extent = [("st_value", word), ("st_size", word)]
    attributes = [("st_info", "u1"), ("st_other", "u1"), ("st_shndx", "u2")]
    fields = [("st_name", "u4"), *(attributes + extent if file.wide else extent + attributes)]
    row: np.dtype[Any] = np.dtype([(name, file.order + kind) for name, kind in fields])
    header = file.headers[index]
    if header.sh_size % row.itemsize:
        raise file.source.damaged("the symbol table ends inside an entry")
    entries = file.source.table(row, header.sh_offset, header.sh_size // row.itemsize, "the symbol table")
    section = entries["st_shndx"].astype(np.int64)
    extended = section == elf.SHN_XINDEX
    section[section >= elf.SHN_LORESERVE] = 0
    if extended.any():
        indexes = file.contents(file.find(elf.SHT_SYMTAB_SHNDX) or 0, "the extended section indexes")
        if len(indexes) != 4 * len(entries):
            raise file.source.damaged("the extended section indexes don't match the symbol table")
        section[extended] = np.frombuffer(indexes, file.order + "u4")[extended]
    if len(section) and section.max() >= len(file.headers):
        raise file.source.damaged("a symbol lies in a section that doesn't exist")
    return entries, section


def _read_symbols(file: ElfFile, index: int, declared: Declared) -> None:
    entries, section = symbol_table(file, index)
    strings = file.contents(file.headers[index].sh_link, "the symbols' names")
    kind, binding = entries["st_info"] & 0xF, entries["st_info"] >> 4
    files, file_index = _files(file, strings, entries, kind, binding)

    loaded = np.array([each.loaded for each in file.sections])
    keep = loaded[section] & (section > 0) & (kind != STT_SECTION) & (kind != STT_FILE) & (entries["st_name"] != 0)
    entries, section, kind, binding = entries[keep], section[keep], kind[keep], binding[keep]
    declared.has_locals = bool((binding == STB_LOCAL).any())

    executable = np.array([each.executable for each in file.sections])[section]
    untyped = kind == STT_NOTYPE
    function = (kind == STT_FUNC) | (kind == STT_GNU_IFUNC) | (untyped & executable)
    flags = function * FUNCTION | untyped * UNTYPED | (binding == STB_LOCAL) * LOCAL | (binding == STB_WEAK) * WEAK
    size = np.minimum(entries["st_size"].astype(np.uint64), MAX_TOTAL_SIZE).astype(np.int64)
    size[size == 0] = UNKNOWN_SIZE
    offset = _offsets(file, entries["st_value"], section, kind)
    names = file.source.strings(strings, entries["st_name"])
    symbols = DeclaredSymbols(names, section, offset, size, flags.astype(np.uint8), file_index[keep], files)
    _sort_out_unsized(symbols, declared)


def _offsets(file: ElfFile, value: Column, section: Column, kind: Column) -> Column:
    address = value.astype(np.uint64)
    if file.e_machine == elf.EM_ARM:
        address[(kind == STT_FUNC) | (kind == STT_GNU_IFUNC)] &= ~np.uint64(1)  # the Thumb bit
    if file.e_type != elf.ET_REL:
        # A thread-local symbol's value counts from the start of the first thread-local section.
        tls = [header.sh_addr for header in file.headers if header.sh_flags & elf.SHF_TLS]
        address[kind == STT_TLS] += np.uint64(min(tls, default=0))
        address -= np.array([header.sh_addr for header in file.headers], np.uint64)[section]
    return address.astype(np.int64)


def _files(file: ElfFile, strings: bytes, entries: Column, kind: Column, binding: Column) -> tuple[list[str], Column]:
    """A local symbol comes from the file entry before it."""
    is_file = kind == STT_FILE
    ids: dict[str, int] = {}
    names = file.source.strings(strings, entries["st_name"][is_file])
    by_entry = [NO_FILE if _MADE_UP_FILE.fullmatch(name) else ids.setdefault(name, len(ids)) for name in names]
    index = np.array([NO_FILE, *by_entry], np.int32)[np.cumsum(is_file)]
    if file.e_type == elf.ET_REL and len(names) == 1:
        index[:] = by_entry[0]
    else:
        index[binding != STB_LOCAL] = NO_FILE
    return list(ids), index


def _sort_out_unsized(symbols: DeclaredSymbols, declared: Declared) -> None:
    """Of the symbols without a size, keeps functions and exception tables. The others only mark places."""
    unsized = np.flatnonzero(symbols.size == UNKNOWN_SIZE)
    labels, marks, untyped_code = [], [], []
    holds_data: dict[tuple[int, int], bool] = {}
    for index, flags in zip(unsized.tolist(), symbols.flags[unsized].tolist(), strict=True):
        name = symbols.names[index]
        if name.startswith(".L"):
            labels.append(index)
        elif name.startswith("$") and _MAPPING_SYMBOL.fullmatch(name):
            labels.append(index)
            holds_data[symbols.section[index], symbols.offset[index]] = name.startswith("$d")
        elif not flags & FUNCTION:
            if not name.startswith("GCC_except_table"):
                marks.append(index)
        elif flags & UNTYPED:
            untyped_code.append(index)
    mapping = sorted(holds_data)
    for index in untyped_code:
        place = symbols.section[index], symbols.offset[index]
        last = bisect_right(mapping, place) - 1
        in_data = last >= 0 and mapping[last][0] == place[0] and holds_data[mapping[last]]
        if in_data and symbols.flags[index] & LOCAL:  # a literal pool's label
            labels.append(index)
        elif in_data or _LINKER_MARK.fullmatch(symbols.names[index]):
            marks.append(index)
    declared.boundaries = Places(symbols.section[marks], symbols.offset[marks])
    keep = np.ones(len(symbols.names), bool)
    keep[labels + marks] = False
    declared.symbols = symbols.where(keep)
