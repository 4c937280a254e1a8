import re
import shutil
import struct

import pytest

from tests.support import FIXTURES, by_name, refused, report, sizes

PE = FIXTURES / "pe"


def shown(path, *options):
    return {name: row["size"] for name, row in by_name(report("show", path, *options)["symbols"]).items()}


def procedures(stem):
    text = (PE / f"{stem}.procedures").read_text()
    return {name: int(size) for name, size in re.findall(r"\] `(.*)`\n.*code size = (\d+)", text)}


def mapped(stem):
    """Each function has a section of its own, which the map lists before it."""
    pairs = re.findall(r"^\w+ (\w+) .*\(\.text\)\n\w+ 0+ +0 +(\w+)$", (PE / f"{stem}.map").read_text(), re.MULTILINE)
    return {name: int(size, 16) for size, name in pairs}


def codes(document):
    return {warning["code"] for warning in document["warnings"]}


def test_pdb_gives_the_sizes_that_llvm_pdbutil_does():
    document = report(PE / "old.exe", PE / "new.exe")
    old, new = procedures("old"), procedures("new")
    expected = {name: (old[name], new[name]) for name in new if old[name] != new[name]}
    expected["void __cdecl resetMatchData(struct State &, int)"] = (old["resetMatchData"], 0)
    assert sizes(document) == expected
    assert [(each["name"], each["count"]) for each in document["families"]] == [("*::runCustomAction", 3)]
    assert (document["new"]["format"], document["new"]["arch"], document["warnings"]) == ("pe", "x86_64", [])


@pytest.mark.parametrize("pattern", ["resetMatchData", "*::resetMatchData", "?resetMatchData@@YAXAEAUState@@H@Z"])
def test_patterns_match_msvc_names(pattern):
    assert [row["status"] for row in report(PE / "old.exe", PE / "new.exe", "--match", pattern)["symbols"]] == [
        "removed"
    ]


def test_32_bit_names_and_variables():
    assert shown(PE / "i386.dll") == procedures("i386") | {"zeros": 4096, "table": 256, "counter": 4}


def test_the_end_of_data_is_bss():
    totals = report("show", PE / "i386.dll")["totals"]
    assert (totals["bss"]["size"], totals["ram"]["size"]) == (4096, 4096 + 256 + 4)


def test_a_pdb_is_found_by_the_name_that_was_linked(tmp_path):
    shutil.copy(PE / "new.exe", tmp_path / "renamed.exe")
    assert codes(report("show", tmp_path / "renamed.exe")) == {"missing-debug-file", "stripped"}
    assert report(PE / "new.exe", tmp_path / "renamed.exe", "--new-debug", PE / "new.pdb")["warnings"] == []
    shutil.copy(PE / "new.pdb", tmp_path)
    assert shown(tmp_path / "renamed.exe") == shown(PE / "new.exe")


def test_another_builds_pdb_is_not_used(tmp_path):
    shutil.copy(PE / "new.exe", tmp_path)
    shutil.copy(PE / "old.pdb", tmp_path / "new.pdb")
    document = report("show", tmp_path / "new.exe")
    assert (document["symbols"], codes(document)) == ([], {"ignored-debug-file", "stripped"})
    assert "GUID or age" in refused(PE / "old.exe", PE / "new.exe", "--new-debug", PE / "old.pdb")
    assert "is no PDB" in refused(PE / "old.exe", PE / "new.exe", "--new-debug", PE / "library.c")


def test_another_age_is_another_build(tmp_path):
    data = bytearray((PE / "new.exe").read_bytes())
    data[data.index(b"RSDS") + 20] += 1
    (tmp_path / "new.exe").write_bytes(data)
    assert "GUID or age" in refused(PE / "old.exe", tmp_path / "new.exe", "--new-debug", PE / "new.pdb")


def test_a_damaged_pdb_is_refused(tmp_path):
    shutil.copy(PE / "new.exe", tmp_path)
    data = (PE / "new.pdb").read_bytes()
    record = re.search(rb"..\x10\x11.{35}entry\0", data, re.DOTALL).start()
    for damaged in (data[:30_000], data[:record] + b"\xff\xff" + data[record + 2 :]):
        (tmp_path / "new.pdb").write_bytes(damaged)
        assert "new.pdb: truncated or damaged" in refused("show", tmp_path / "new.exe")


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_exports_end_where_their_unwind_entries_do(arch):
    expected = mapped(f"new.{arch}")
    assert shown(PE / f"new.{arch}.dll") == {
        "steady": expected["steady"],
        "grows": expected["grows"],
        "[unnamed functions]": expected["hidden"],
    }
    assert codes(report(PE / f"old.{arch}.dll", PE / f"new.{arch}.dll")) == {"partial-symbols"}


def test_exports_without_unwind_entries_have_no_sizes(tmp_path):
    shutil.copy(PE / "i386.dll", tmp_path)
    assert shown(tmp_path / "i386.dll") == {}


def test_mingw_symbols():
    unwind = (PE / "new.mingw.unwind").read_text()
    entries = re.findall(r"StartAddress: (\w+) \(0x(\w+)\)\n.*\(0x(\w+)\)", unwind)
    functions = {name: int(end, 16) - int(start, 16) for name, start, end in entries}
    assert shown(PE / "new.mingw.dll") == functions | {"zeros": 4096, "table": 256, "counter": 4}
    rows = by_name(report(PE / "old.mingw.dll", PE / "new.mingw.dll", "--all")["symbols"])
    assert {name: row["status"] for name, row in rows.items() if row["status"] != "unchanged"} == {
        "grows": "grown",
        "table": "moved",
    }
    assert rows["leaf"]["new_symbols"] == ["leaf"]  # though the linker's marks lie at its address


def test_mingw_symbols_behind_a_debug_link(tmp_path):
    assert shown(PE / "split.dll") == shown(PE / "new.mingw.dll")
    alone = shutil.copy(PE / "split.dll", tmp_path)
    assert codes(report("show", alone)) == {"missing-debug-file", "partial-symbols"}
    assert "checksum differs" in refused(alone, alone, "--new-debug", PE / "old.mingw.dll")


def test_a_symbol_table_inside_a_section_counts_once(tmp_path):
    """Go's linker puts it in one."""
    data = bytearray((PE / "new.mingw.dll").read_bytes())
    symbols_at = struct.unpack_from("<I", data, data.index(b"PE\0\0") + 12)[0]
    size = len(data) - symbols_at
    struct.pack_into("<8s4I", data, data.index(b".idata\0\0"), b".symtab", size, 0x9000, size, symbols_at)
    (tmp_path / "go.dll").write_bytes(data)
    accounting = by_name(report(PE / "new.mingw.dll", tmp_path / "go.dll")["accounting"])
    assert (accounting["symbol-tables"]["old"], accounting["symbol-tables"]["new"]) == (size, size)


def test_sections_agree_with_llvm_size():
    listed = re.findall(r"^(\.\w+) +(\d+)", (PE / "new.mingw.size").read_text(), re.MULTILINE)
    sections = {each["name"]: each["size"] for each in report("show", PE / "new.mingw.dll")["sections"]}
    assert sections == {name: int(size) for name, size in listed} | {".bss": 4096}  # it lists stored bytes only


@pytest.mark.parametrize("name", ["llvm.obj", "big.obj"])
def test_objects_have_the_sizes_fixed_in_assembly(name):
    functions = {"first": 32, "file_local": 48, "replaceable": 16, "shared": 64}
    assert shown(PE / name) == functions | {"variable": 16, "zeros": 160, "tentative": 400}
    document = report("show", PE / name)
    assert [document["totals"][total]["size"] for total in ("code", "data", "bss")] == [160, 16, 560]
    assert {row["file"] for row in document["symbols"]} == {"a_long_source_file_name.c"}


def test_more_sections_than_16_bits_can_number(tmp_path):
    count = 66_000
    code_at = 56 + 40 * count
    data = bytearray((PE / "big.obj").read_bytes()[:44]) + struct.pack("<3I", count, code_at + 7, 1)
    data += struct.pack("<8s6I2HI", b".text", 0, 0, 0, 0, 0, 0, 0, 0, 0x60000020) * (count - 1)
    data += struct.pack("<8s6I2HI", b".text", 0, 0, 7, code_at, 0, 0, 0, 0, 0x60000020) + b"\x90" * 7
    data += struct.pack("<8sIiHBBI", b"last", 0, count, 0x20, 2, 0, 4)
    (tmp_path / "many.obj").write_bytes(data)
    assert shown(tmp_path / "many.obj") == {"last": 7}
