"""Files that give no answer, or only part of one."""

import random
import struct

import pytest

import sizediff
from tests.support import FIXTURES, refused, report

GOOD = FIXTURES / "combiner" / "old.elf"
SAMPLES = [
    "combiner/old.elf",
    "firmware/new.cortex-m.elf",
    "relocatable/new.common.macho.o",
    "relocatable/new.common.o",
    "relocatable/new.split.o",
    "sizing/new.universal",
    "sizing/new.x86_64.macho",
    "stripped/new.linked.so",
    "stripped/new.mini.so",
    "targets/descriptors.so",
    "targets/micromips.elf",
    "targets/ppc64.o",
]


def test_a_missing_empty_or_unknown_file_is_named_with_its_cause(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "unknown").write_bytes(b"\x01\x7f\x02\x99" * 40)
    for name, cause in (("missing", "no such file"), ("empty", "is empty"), ("unknown", "format")):
        for arguments in ((tmp_path / name, GOOD), (GOOD, tmp_path / name)):
            line = refused("diff", *arguments)
            assert str(tmp_path / name) in line
            assert cause in line


@pytest.mark.parametrize("name", SAMPLES)
def test_a_truncated_file_is_refused_at_any_length(name, tmp_path):
    data, path = (FIXTURES / name).read_bytes(), tmp_path / "cut"
    for length in {*range(8, 72), *range(72, len(data), len(data) // 80), *range(len(data) - 16, len(data))}:
        path.write_bytes(data[:length])
        with pytest.raises(sizediff.SizediffError, match="cut: truncated"):
            sizediff.load(path)
    assert "truncated" in refused(GOOD, path)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_refused_or_adds_up(name, tmp_path):
    original, path, chance = (FIXTURES / name).read_bytes(), tmp_path / "mutant", random.Random(name)
    meaningful = [at for at in range(len(original) - 8) if any(original[at : at + 4])]
    refusals = 0
    for _ in range(100):
        data = bytearray(original)
        for at in chance.sample(meaningful, 4):
            patch = chance.choice([b"\0", b"\xff", b"\xff" * 8, chance.randbytes(1)])
            data[at : at + len(patch)] = patch
        path.write_bytes(data)
        try:
            binary = sizediff.load(path)
        except sizediff.SizediffError:
            refusals += 1
        else:
            assert min(binary.accounting.values()) >= 0
            assert binary.totals["file"] == len(data)
    assert 0 < refusals < 100


@pytest.mark.parametrize("table", [".symtab", ".strtab", ".text"])
@pytest.mark.parametrize("field", [24, 32], ids=["sh_offset", "sh_size"])
def test_a_table_that_runs_past_the_end_is_refused(table, field, tmp_path):
    data = bytearray(GOOD.read_bytes())
    index = [each.name for each in sizediff.load(GOOD).sections].index(table)
    (e_shoff,) = struct.unpack_from("<Q", data, 40)
    struct.pack_into("<Q", data, e_shoff + 64 * index + field, 24 << 40)
    (tmp_path / "bad").write_bytes(data)
    assert table in refused(GOOD, tmp_path / "bad")


def test_a_stripped_side_gives_totals_and_no_rows():
    document = report(GOOD, FIXTURES / "stripped" / "bare.elf")
    assert document["symbols"] == []
    assert [each["code"] for each in document["warnings"]] == ["stripped"]
    text = next(each for each in document["sections"] if each["name"] == ".text")
    assert text["new"] == document["totals"]["code"]["new"] > 0


def test_two_architectures_give_a_warning():
    document = report(FIXTURES / "targets" / "i386.elf", FIXTURES / "targets" / "s390x.elf")
    assert [each["code"] for each in document["warnings"]] == ["different-architectures"]
