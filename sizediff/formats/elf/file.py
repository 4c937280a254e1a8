"""ELF headers and sections, of either class and byte order. Field names follow the specification."""

import re
import struct
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sizediff.errors import InputError
from sizediff.formats.elf.memory import ProgramHeader, place
from sizediff.formats.source import Source
from sizediff.model.binary import Section

ET_REL, ET_DYN, ET_CORE = 1, 3, 4
EM_386, EM_PPC, EM_S390 = 3, 20, 22
EM_MIPS, EM_PPC64, EM_ARM, EM_X86_64, EM_HEXAGON, EM_AARCH64, EM_RISCV = 8, 21, 40, 62, 164, 183, 243
SHT_NULL, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL = 0, 2, 3, 4, 7, 8, 9
SHT_DYNSYM, SHT_SYMTAB_SHNDX, SHT_RELR, SHT_CREL = 11, 18, 19, 0x40000014
SHT_ANDROID_REL, SHT_ANDROID_RELA, SHT_ANDROID_RELR = 0x60000001, 0x60000002, 0x6FFFFF00
RELOCATION_TYPES = (SHT_REL, SHT_RELA, SHT_RELR, SHT_CREL, SHT_ANDROID_REL, SHT_ANDROID_RELA, SHT_ANDROID_RELR)
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_COMPRESSED = 0x1, 0x2, 0x4, 0x400, 0x800
SHN_UNDEF, SHN_LORESERVE, SHN_COMMON, SHN_XINDEX = 0, 0xFF00, 0xFFF2, 0xFFFF
NT_GNU_BUILD_ID = 3
PN_XNUM = 0xFFFF
MAX_BUILD_ID_BYTES = 64  # linkers write 8 to 32

# One name, or one for each class.
_ARCHITECTURES: dict[int, str | tuple[str, str]] = {
    2: "sparc",
    3: "i386",
    4: "m68k",
    EM_MIPS: ("mips", "mips64"),
    15: "hppa",
    18: "sparc32plus",
    20: "ppc",
    EM_PPC64: "ppc64",
    22: ("s390", "s390x"),
    EM_ARM: "arm",
    42: "sh",
    43: "sparc64",
    50: "ia64",
    EM_X86_64: ("x32", "x86_64"),
    83: "avr",
    93: "arc",
    94: "xtensa",
    105: "msp430",
    EM_HEXAGON: "hexagon",
    EM_AARCH64: ("aarch64_32", "aarch64"),
    189: "microblaze",
    195: "arcv2",
    224: "amdgpu",
    EM_RISCV: ("riscv32", "riscv64"),
    247: "bpf",
    252: "csky",
    258: ("loongarch32", "loongarch64"),
}
_USUALLY_BIG_ENDIAN = frozenset([2, 4, EM_MIPS, 15, 18, 20, EM_PPC64, 22, 43])

# Relocations, hash tables, the dynamic section and its symbols, groups, and symbol versions.
_LINKING_TYPES = frozenset(
    [SHT_RELA, 5, 6, SHT_REL, SHT_DYNSYM, 17, 19, 0x6FFFFFF6, 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF]
)
_CATEGORIES_BY_PREFIX = (
    ("debug", (".debug", ".zdebug", ".stab", ".gdb_index", ".gnu_debuglink", ".gnu_debugaltlink", ".BTF", ".ctf")),
    ("symbol-tables", (".gnu_debugdata",)),
    ("unwind", (".eh_frame", ".gcc_except_table", ".ARM.exidx", ".ARM.extab", ".sframe")),
    ("linking", (".plt", ".iplt", ".got", ".igot", ".interp", ".dynstr", ".glink", ".llvm_addrsig", ".relr.")),
    ("other-data", (".literal",)),  # Xtensa's constants, which are marked executable
)
# -ffunction-sections and COMDAT add a symbol's name to these, and the linker takes it off again.
_OUTPUT_SECTION = re.compile(
    r"((?:\.rela?|\.crel)?\.(?:l?text|l?data\.rel\.ro|[slt]?data|[sl]?rodata|[slt]?bss|(?:init|fini)_array"
    r"|gcc_except_table|ARM\.ex(?:idx|tab)|literal|xt\.(?:prop|lit)|progmem|gnu\.lto_|gnu\.linkonce\.[a-z]+))"
    r"(?:\..*|(?<=lto_).+)?",
    re.DOTALL,
)
_BUILD_ID_SECTION = re.compile(r"build.?id")  # linker scripts for firmware name it as they like
_USUALLY_ZERO_FILLED = re.compile(r"bss|noinit|heap|stack|padding")


class SectionHeader(NamedTuple):
    sh_name: int
    sh_type: int
    sh_flags: int
    sh_addr: int
    sh_offset: int
    sh_size: int
    sh_link: int
    sh_info: int
    sh_addralign: int
    sh_entsize: int


class ElfFile:
    """`headers`, `names` and `sections` are parallel, and indexed as the file's section table is.

    `names` are as in the file. An object's `sections` are named as they will be once linked: `.text` for `.text.main`.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        ei_class, ei_data = source.unpack("BB", 4, "the ELF header")
        if ei_class not in (1, 2) or ei_data not in (1, 2):
            raise source.damaged("the ELF header names no known class or byte order")
        self.wide: bool = ei_class == 2
        self.order = "<" if ei_data == 1 else ">"
        self.word = "Q" if self.wide else "I"
        fields = source.unpack(f"{self.order}HHI3{self.word}I6H", 16, "the ELF header")
        self.e_type: int = fields[0]
        self.e_machine: int = fields[1]
        self.e_entry, self.e_phoff, e_shoff, self.e_flags = fields[3:7]
        self.e_phentsize, self.e_phnum, e_shentsize, e_shnum, e_shstrndx = fields[8:]
        if self.e_type == ET_CORE:
            raise InputError(source.path, "is a core dump; pass the program itself")
        if not e_shoff:
            raise InputError(source.path, "has no section headers; pass the file as it was before they were stripped")
        layout = struct.Struct(f"{self.order}II4{self.word}II2{self.word}")
        if e_shentsize != layout.size:
            raise source.damaged("its section headers have the wrong size")
        first = SectionHeader(*source.unpack(layout.format, e_shoff, "the section headers"))
        table = source.read(e_shoff, (e_shnum or first.sh_size) * layout.size, "the section headers")
        self.headers = [SectionHeader(*row) for row in layout.iter_unpack(table)]
        names = self.contents(first.sh_link if e_shstrndx == SHN_XINDEX else e_shstrndx, "the section names")
        self.names = source.strings(names, np.array([header.sh_name for header in self.headers]))

    @property
    def arch(self) -> str:
        known = _ARCHITECTURES.get(self.e_machine)
        if known is None:
            return f"machine-{self.e_machine}-{64 if self.wide else 32}{'be' if self.order == '>' else 'le'}"
        name = known if isinstance(known, str) else known[self.wide]
        if (self.order == ">") == (self.e_machine in _USUALLY_BIG_ENDIAN):
            return name
        return name + ("be" if self.order == ">" else "le")

    def contents(self, index: int, what: str) -> bytes:
        if not 0 < index < len(self.headers) or self.headers[index].sh_type == SHT_NOBITS:
            raise self.source.damaged(f"the section that should hold {what} is missing")
        return self.source.read(self.headers[index].sh_offset, self.headers[index].sh_size, what)

    def find(self, sh_type: int) -> int | None:
        return next((index for index, header in enumerate(self.headers) if header.sh_type == sh_type), None)

    @cached_property
    def sections(self) -> list[Section]:
        names = map(_output_name, self.names) if self.e_type == ET_REL else self.names
        sections = [_section(name, header) for name, header in zip(names, self.headers, strict=True)]
        for section in sections:
            if section.file_size:
                self.source.require(section.offset, section.file_size, f"section {section.name}")
        if self.is_debug_file:
            for section in sections:
                section.zero_filled &= section.writable and _USUALLY_ZERO_FILLED.search(section.name) is not None
                section.in_ram = section.loaded and section.writable
        elif self.e_type != ET_REL:
            place(sections, self._program_headers(), self.arch)
        return sections

    @cached_property
    def is_debug_file(self) -> bool:
        """Whether it describes a program's sections without holding them, as after --only-keep-debug."""
        loaded = [each for each in self.headers if each.sh_flags & SHF_ALLOC and each.sh_size]
        has_code = any(each.sh_flags & SHF_EXECINSTR for each in loaded)
        return has_code and all(each.sh_type in (SHT_NOBITS, SHT_NOTE) for each in loaded)

    def _program_headers(self) -> list[ProgramHeader]:
        layout = struct.Struct(self.order + ("I4x4Q16x" if self.wide else "5I12x"))
        count = self.headers[0].sh_info if self.e_phnum == PN_XNUM else self.e_phnum
        if count and self.e_phentsize != layout.size:
            raise self.source.damaged("its program headers have the wrong size")
        table = self.source.read(self.e_phoff, count * layout.size, "the program headers")
        return [ProgramHeader(*row) for row in layout.iter_unpack(table)]

    @property
    def build_id(self) -> str | None:
        for index, header in enumerate(self.headers):
            if header.sh_type == SHT_NOTE and header.sh_size > 16 and _BUILD_ID_SECTION.search(self.names[index]):
                note = self.source.read(header.sh_offset, min(header.sh_size, 16 + MAX_BUILD_ID_BYTES), "the build ID")
                _, n_descsz, n_type, owner = struct.unpack_from(f"{self.order}III4s", note)
                if n_type == NT_GNU_BUILD_ID and owner == b"GNU\0":
                    return note[16 : 16 + n_descsz].hex() or None
        return None


def _output_name(name: str) -> str:
    match = _OUTPUT_SECTION.fullmatch(name)
    return match[1] if match else name


def _section(name: str, header: SectionHeader) -> Section:
    size = 0 if header.sh_type == SHT_NULL else header.sh_size
    zero_filled = header.sh_type == SHT_NOBITS
    loaded, writable = bool(header.sh_flags & SHF_ALLOC), bool(header.sh_flags & SHF_WRITE)
    return Section(
        name=name,
        address=header.sh_addr,
        size=size,
        offset=header.sh_offset,
        file_size=0 if zero_filled else size,
        category=_category(name, header),
        loaded=loaded,
        executable=bool(header.sh_flags & SHF_EXECINSTR),
        writable=writable,
        zero_filled=zero_filled,
        in_ram=loaded and (writable or zero_filled),
        filler=name == ".relro_padding",
        alignment=header.sh_addralign or 1,
    )


def _category(name: str, header: SectionHeader) -> str:
    loaded = header.sh_flags & SHF_ALLOC
    if header.sh_type in (SHT_SYMTAB, SHT_SYMTAB_SHNDX) or (name == ".strtab" and not loaded):
        return "symbol-tables"
    if header.sh_type in (SHT_REL, SHT_RELA) and name.startswith(
        (".rel.debug", ".rela.debug", ".rel.zdebug", ".rela.zdebug")
    ):
        return "debug"
    if header.sh_type in _LINKING_TYPES:
        return "linking"
    name = name.removeprefix(".bolt.org")
    for category, prefixes in _CATEGORIES_BY_PREFIX:
        if name.startswith(prefixes):
            return category
    if not loaded:
        return "overhead"
    return "other-code" if header.sh_flags & SHF_EXECINSTR else "other-data"
