"""The pointers of tests/fixtures/fixups/pointers.c, against llvm-nm's addresses."""

import struct
import subprocess
import sys

import lief
import pytest

import sizediff
from sizediff.formats import detect
from sizediff.formats.source import open_source
from tests.support import FIXTURES, refused, report

FOLDER = FIXTURES / "fixups"
ELF = [f"{packing}.{arch}.so" for packing in ("none", "relr", "android") for arch in ("aarch64", "arm")]


def fixups(path):
    with open_source(str(path)) as source:
        found = detect.open_reader(source).fixups()
    assert found.complete
    names = [found.names[number].lstrip("_") for number in found.name.tolist()]
    return dict(zip(found.address.tolist(), zip(names, found.target.tolist(), strict=True), strict=True))


def as_in_the_source(name):
    rows = (line.split() for line in (FOLDER / f"{name}.nm").read_text().splitlines())
    at = {row[2].lstrip("_"): int(row[0], 16) for row in rows if len(row) == 3}
    width = 4 if ".arm." in name else 8
    run = dict.fromkeys(range(70), "b") | dict.fromkeys(range(72, 140), "a") | {149: "b"}
    pointers = {at["p"] + width * index: ("", at[target]) for index, target in enumerate("aaab")}
    pointers |= {at["run"] + width * index: ("", at[target]) for index, target in run.items()}
    return pointers | {at["imported"]: ("elsewhere", 4)}


@pytest.mark.parametrize("name", [*ELF, "fixup_chains.macho", "no_fixup_chains.macho"])
def test_every_pointer_leads_where_the_source_says(name):
    assert fixups(FOLDER / name) == as_in_the_source(name)


@pytest.mark.parametrize(
    ("pointer_format", "arm64e", "from_base", "signed"),
    [
        (6, False, True, False),
        (1, True, False, False),
        (9, True, True, False),
        (12, True, True, False),
        (1, True, True, True),
    ],
)
def test_chains_of_each_format_count_from_their_own_base(tmp_path, pointer_format, arm64e, from_base, signed):
    """lld writes only DYLD_CHAINED_PTR_64, so this rewrites its links after <mach-o/fixup-chains.h>."""
    path, expected = FOLDER / "fixup_chains.macho", as_in_the_source("fixup_chains.macho")
    binary, data = lief.parse(path), bytearray(path.read_bytes())
    assert binary.imagebase == 1 << 32
    for address, (name, target) in expected.items():
        offset = address - binary.imagebase
        distance = 4 * (struct.unpack_from("<Q", data, offset)[0] >> 51 & 0xFFF)
        word = distance // (8 if arm64e else 4) << 51
        if name:
            word |= 1 << 62 | target << 32 if arm64e else 1 << 63 | target << 24
        else:
            word |= (1 << 63 if signed else 0) | target - (binary.imagebase if from_base else 0)
        struct.pack_into("<Q", data, offset, word)
    at = data.index(struct.pack("<HH", 0x1000, 2), binary.dyld_chained_fixups.data_offset)
    struct.pack_into("<H", data, at + 2, pointer_format)
    (tmp_path / "rewritten").write_bytes(data)
    assert fixups(tmp_path / "rewritten") == expected


@pytest.mark.parametrize("arch", ["aarch64", "arm"])
def test_contents_sees_a_packed_pointer_change(arch):
    document = report(FOLDER / f"android.{arch}.so", FOLDER / f"edited.{arch}.so", "--contents")
    assert [(row["name"], row["status"]) for row in document["symbols"]] == [("p", "changed")]


def test_lief_has_nothing_to_say_at_exit():
    command = [sys.executable, "-m", "sizediff", FOLDER / "android.arm.so", FOLDER / "edited.arm.so", "--contents"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize("name", ELF)
def test_relocations_count_as_linking_however_they_are_packed(name):
    tables = (".rel.", ".rela.", ".relr.", ".dyn", ".hash", ".gnu.hash")
    judge = lief.parse(FOLDER / name)
    accounting = sizediff.load(FOLDER / name).accounting
    assert accounting["linking"] == sum(each.size for each in judge.sections if each.name.startswith(tables))


def test_packed_relocations_that_are_cut_short_are_refused(tmp_path):
    data = bytearray((FOLDER / "android.aarch64.so").read_bytes())
    data[data.index(b"APS2") + 5] += 1  # 128 more than it holds
    (tmp_path / "cut.so").write_bytes(data)
    assert "packed relocations" in refused(FOLDER / "edited.aarch64.so", tmp_path / "cut.so", "--contents")


def test_a_file_without_section_headers_goes_by_its_segments():
    listing = (FOLDER / "headerless.so.segments").read_text().splitlines()
    segments = [line.split() for line in listing if " 0x" in line and line.startswith("  ")]
    loads = [(int(row[4], 16), int(row[5], 16), "E" in row[6:]) for row in segments if row[0] == "LOAD"]
    headers = 64 + 56 * len(segments)
    binary = sizediff.load(FOLDER / "headerless.so")
    assert binary.totals["code"] == sum(stored for stored, _, executable in loads if executable)
    assert binary.totals["image"] == sum(stored for stored, _, _ in loads) - headers
    assert binary.totals["bss"] == sum(size - stored for stored, size, _ in loads)
    document = report("show", FOLDER / "headerless.so")
    assert {row["name"]: row["size"] for row in document["symbols"]} == {
        "p": 32,
        "imported": 8,
        "run": 1200,
        "main": 20,
    }
    assert [each["code"] for each in document["warnings"]] == ["no-section-headers", "partial-symbols"]
    assert fixups(FOLDER / "headerless.so") == as_in_the_source("none.aarch64.so")
