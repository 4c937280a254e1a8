"""Each architecture's conventions for function symbols, judged by llvm-nm."""

import pytest

import sizediff
from tests.support import FIXTURES, by_name, nm_sizes, report

TARGETS = FIXTURES / "targets"
ARCHITECTURES = {
    "aarch64be.elf": "aarch64be",
    "armbe.elf": "armbe",
    "hexagon.o": "hexagon",
    "i386.elf": "i386",
    "loongarch64.elf": "loongarch64",
    "micromips.elf": "mipsle",
    "mips.elf": "mips",
    "mips16.elf": "mips",
    "mips64le.elf": "mips64le",
    "msp430.o": "msp430",
    "ppc.elf": "ppc",
    "ppc64.elf": "ppc64",
    "ppc64.o": "ppc64",
    "ppc64le.elf": "ppc64le",
    "riscv32.o": "riscv32",
    "riscv64.elf": "riscv64",
    "s390x.elf": "s390x",
    "sparc64.o": "sparc64",
    "thumb.elf": "arm",
    "xtensa.elf": "xtensa",
    "xtensa.o": "xtensa",
}


@pytest.mark.parametrize(("name", "arch"), ARCHITECTURES.items())
def test_sizes_equal_those_of_llvm_nm(name, arch):
    document = report("show", TARGETS / name)
    rows = by_name(document["symbols"])
    assert {key: row["size"] for key, row in rows.items()} == nm_sizes((TARGETS / f"{name}.nm").read_text())
    assert (document["binary"]["arch"], document["warnings"]) == (arch, [])
    for key, row in rows.items():
        is_code = key in ("local", "first", "entry", "last")
        assert (row["kind"] == "function", row["section"] == ".text") == (is_code, is_code)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_no_target_looks_as_if_it_ran_from_ram(name):
    assert not any(section.in_ram and section.executable for section in sizediff.load(TARGETS / name).sections)


def test_both_styles_of_ppc64_descriptor():
    rows = report("show", TARGETS / "descriptors.so")["symbols"]
    assert {row["name"]: (row["size"], row["section"], row["kind"]) for row in rows} == {
        "entry": (8, ".text", "function"),
        "modern": (100, ".text", "function"),
        ".dotted": (40, ".text", "function"),
        "dotted": (24, ".opd", "data"),
    }


def test_avr_agrees_with_avr_size():
    document = report("show", TARGETS / "avr.elf")
    program, data = (int(line.split()[1]) for line in (TARGETS / "avr.usage").read_text().splitlines())
    totals = sizediff.load(TARGETS / "avr.elf").totals
    assert (totals["image"], totals["ram"]) == (program, data)
    found = {row["name"]: row["size"] for row in document["symbols"]}
    assert nm_sizes((TARGETS / "avr.elf.nm").read_text()).items() <= found.items()
    assert found["__vectors"] == 26 * 4  # the ATmega328P's 26 jumps
