"""Every byte of every ELF and Mach-O fixture has one owner."""

import pytest

import sizediff
from sizediff.formats import magic
from sizediff.model.symbols import FUNCTION
from tests.support import FIXTURES

MAGICS = (magic.ELF, magic.FAT, *magic.MACH_O)
# An object with no machine code is refused.
BINARIES = [
    path
    for path in sorted(FIXTURES.rglob("*"))
    if path.is_file() and (data := path.read_bytes()).startswith(MAGICS) and b"__gnu_lto_slim" not in data
]


@pytest.mark.parametrize("path", BINARIES, ids=lambda path: path.relative_to(FIXTURES).as_posix())
def test_the_accounting_is_exact(path):
    binary = sizediff.load(path)
    assert sum(binary.accounting.values()) == path.stat().st_size
    for part in binary.parts:
        assert min(part.accounting.values()) >= 0
        # Counted again a byte at a time, so that no alias or overlap can count twice.
        symbols, owned = part.symbols, {}
        for index in sorted(range(len(symbols)), key=lambda each: symbols.offset[each]):
            start = int(symbols.offset[index])
            end = min(start + int(symbols.extent[index]), part.section_of(index).file_size)
            kind = "functions" if symbols.flags[index] & FUNCTION else "data"
            owned.update(((symbols.section[index], at), kind) for at in range(start, end))
        for kind in ("functions", "data"):
            assert part.accounting[kind] == list(owned.values()).count(kind)


@pytest.mark.parametrize(
    ("name", "categories"),
    [
        ("stripped/new.so", {"unwind": ".eh_frame", "debug": ".debug_", "symbol-tables": (".symtab", ".strtab")}),
        ("stripped/new.so", {"linking": (".dyn", ".hash", ".gnu.hash", ".rela.", ".plt", ".got")}),
        ("stripped/new.x86_64.dylib", {"unwind": ("__TEXT,__eh_frame", "__TEXT,__unwind_info")}),
    ],
)
def test_sections_fall_into_their_categories(name, categories):
    binary = sizediff.load(FIXTURES / name)
    for category, prefixes in categories.items():
        assert (
            binary.accounting[category]
            == sum(each.size for each in binary.sections if each.name.startswith(prefixes))
            > 0
        )
