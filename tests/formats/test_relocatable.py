"""ELF and Mach-O object files."""

import pytest

from tests.support import FIXTURES, nm_sizes, report, sizes

OBJECTS = FIXTURES / "relocatable"


def pair(kind, *options):
    return report(OBJECTS / f"old.{kind}.o", OBJECTS / f"new.{kind}.o", *options)


def stated(document, side):
    return {row[f"{side}_symbols"][0]: row[side] for row in document["symbols"] if row[side] and not row["inferred"]}


@pytest.mark.parametrize("kind", ["plain", "split", "common"])
@pytest.mark.parametrize("side", ["old", "new"])
def test_elf_sizes_equal_those_of_llvm_nm(kind, side):
    assert stated(pair(kind, "--all"), side) == nm_sizes((OBJECTS / f"{side}.{kind}.o.nm").read_text())


@pytest.mark.parametrize("side", ["old", "new"])
def test_macho_sizes_equal_the_count_of_instructions(side):
    lines = (OBJECTS / f"{side}.macho.o.instructions").read_text().splitlines()
    rows = [row for row in pair("macho", "--all")["symbols"] if row["kind"] == "function" and row[side]]
    assert {row[f"{side}_symbols"][0]: str(row[side]) for row in rows} == dict(map(str.split, lines))


def test_a_section_for_each_function_adds_no_row_and_no_section_name():
    document = report(OBJECTS / "new.plain.o", OBJECTS / "new.split.o")
    assert document["symbols"] == []
    names = {each["name"] for each in pair("split", "--all")["sections"]}
    assert {".text", ".rela.text", ".rodata", ".bss", ".gcc_except_table"} <= names
    assert not any("_Z" in name or name.count(".") > 2 for name in names)


@pytest.mark.parametrize("kind", ["common", "common.macho"])
def test_common_symbols_are_zero_filled_data(kind):
    document = pair(kind)
    assert sizes(document) == {"tentative": (200, 800)}
    assert document["totals"]["bss"] == {"old": 204, "new": 804, "delta": 600}
    assert (document["totals"]["ram"]["delta"], document["totals"]["image"]["delta"]) == (600, 0)


def test_an_empty_object_is_not_taken_for_a_stripped_one():
    document = report(OBJECTS / "empty.o", OBJECTS / "new.common.o")
    assert document["warnings"] == []
    assert stated(document, "new") == nm_sizes((OBJECTS / "new.common.o.nm").read_text())
