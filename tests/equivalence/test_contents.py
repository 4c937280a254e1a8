import pytest

import sizediff
from sizediff.equivalence.identical import find_differences
from tests.support import FIXTURES, report, run

HERE = FIXTURES / "explain"
KINDS = ["elf", "thumb", "macho.o", "obj"]
EDITED = {f"edited_{name}" for name in "table pointers strings constant call store string double".split()}  # noqa: SIM905


def build(variant, kind="elf"):
    return HERE / f"contents.{variant}.{kind}"


def rows(old, new, status):
    found = report("diff", old, new, "--contents")["symbols"]
    return {row["name"].lstrip("_"): row for row in found if row["status"] == status}


def differences(old, new):
    return dict(find_differences(sizediff.load(old), sizediff.load(new)))


@pytest.mark.parametrize("kind", KINDS)
def test_what_only_moved_is_no_change_and_renames_pair(kind):
    assert not rows(build("base", kind), build("moved", kind), "changed")
    renamed = rows(build("base", kind), build("moved", kind), "renamed")
    pairs = {name: row["old_name"].lstrip("_") for name, row in renamed.items()}
    assert pairs == {"helper_after": "helper_before", "caller_after": "caller_before"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("old", ["base", "moved"])
def test_every_edit_is_found_and_nothing_else(kind, old):
    changed = rows(build(old, kind), build("edited", kind), "changed")
    assert changed.keys() == EDITED
    assert changed["edited_table"]["differences"] == [
        {"offset": 3 * 4, "old": f"{40:02x}", "new": f"{41:02x}"},
        {"offset": 6 * 4, "old": f"{70:02x}", "new": f"{77:02x}"},
    ]
    assert [(each["old"], each["new"]) for each in changed["edited_strings"]["differences"]] == [('"west"', '"rest"')]


@pytest.mark.parametrize("kind", ["elf", "thumb"])
def test_a_changed_bit_is_found_although_everything_moved(tmp_path, kind):
    """One in each function at a time, at each of their first offsets."""
    moved, baseline = sizediff.load(build("moved", kind)), sizediff.load(build("base", kind))
    symbols, path = moved.symbols, tmp_path / "mutated"
    steady = [index for index, name in enumerate(symbols.names) if name.startswith(("steady_", "edited_"))]
    for offset in range(12):
        data, chosen = bytearray(build("moved", kind).read_bytes()), [at for at in steady if symbols.size[at] > offset]
        for index in chosen:
            data[moved.section_of(index).offset + symbols.offset[index] + offset] ^= 0x10
        path.write_bytes(data)
        found = {row.name for row in sizediff.compare(baseline, path, contents=True).symbols if row.status == "changed"}
        assert found == {symbols.names[index] for index in chosen}, offset


def test_names_debug_info_and_a_build_id_are_no_difference():
    assert run("check", "--identical", build("base"), build("stamped")).code == 0
    assert run("check", "--identical", build("stamped"), build("base")).code == 0


@pytest.mark.parametrize("kind", KINDS)
def test_identical_lists_what_differs(kind):
    assert not differences(build("base", kind), build("base", kind))
    found = {name.lstrip("_") for name in differences(build("base", kind), build("edited", kind))}
    assert {"edited_table", "edited_constant", "edited_call", "edited_pointers"} <= found
    assert "moving_code" in {name.lstrip("_") for name in differences(build("base", kind), build("moved", kind))}


@pytest.mark.parametrize("other", ["base", "stamped"])
def test_no_changed_byte_passes(tmp_path, other):
    """Also where a build ID has moved everything, and some bytes are expected to differ."""
    original, path = build("base").read_bytes(), tmp_path / "mutated"
    baseline = sizediff.load(build(other))
    for section in sizediff.load(build("base")).sections:
        for offset in range(section.offset, section.offset + section.file_size * section.loaded, 7):
            path.write_bytes(original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :])
            assert find_differences(baseline, sizediff.load(path)), (section.name, offset - section.offset)


def test_bytes_outside_any_symbol_are_listed(tmp_path):
    (tmp_path / "new").write_bytes(build("base").read_bytes().replace(b"steady as", b"Steady as"))
    assert "1 byte outside any symbol" in differences(build("base"), tmp_path / "new")[".rodata"]
    assert run("check", "--identical", build("base"), tmp_path / "new").code == 1


def test_the_entry_point_and_the_architecture_count(tmp_path):
    data = bytearray(build("base").read_bytes())
    data[24] ^= 0x10  # e_entry
    (tmp_path / "new").write_bytes(data)
    assert "entry point" in differences(build("base"), tmp_path / "new")["[headers]"]
    assert "arm" in differences(build("base"), build("base", "thumb"))["[headers]"]
