import re

import pytest

from tests.support import FIXTURES, by_name, nm_sizes, refused, report, sizes

WASM = FIXTURES / "wasm"


def judged(name):
    return nm_sizes((WASM / f"{name}.nm").read_text())


@pytest.mark.parametrize("name", ["new.o", "wide.o", "relocs.wasm"])
def test_symbols_agree_with_llvm_nm(name):
    rows = report(WASM / name, WASM / name, "--all")["symbols"]
    assert {row["new_symbols"][0]: row["new"] for row in rows} == judged(name)


def test_a_module_has_rows_for_functions_and_segments():
    document = report("show", WASM / "new.wasm")
    expected = judged("new.wasm")
    method = next(name for name in expected if "scale" in name)
    expected["<app::Point as app::Scaled>::scale"] = expected.pop(method)
    del expected["__stack_pointer"]  # a global, which is in neither code nor data
    assert {row["name"]: row["size"] for row in document["symbols"]} == expected
    listed = re.findall(r"^(\w+) +(\d+) +\d+$", (WASM / "new.wasm.size").read_text(), re.MULTILINE)
    assert {each["name"]: each["size"] for each in document["sections"]} == {name: int(size) for name, size in listed}


def test_a_rust_hash_that_the_linker_demangled_makes_no_row():
    assert sizes(report(WASM / "old.wasm", WASM / "new.wasm")).keys() == {"grows", ".rodata"}


def test_a_stripped_module_has_its_exports():
    document = report(WASM / "old.stripped.wasm", WASM / "new.stripped.wasm", "--all")
    rows, expected = by_name(document["symbols"]), judged("new.o")
    others = sum(size for name, size in expected.items() if name == "hidden" or "scale" in name)
    assert {name: row["new"] for name, row in rows.items()} == {
        "grows": expected["grows"],
        "[unnamed functions]": others,
    }
    assert {warning["code"] for warning in document["warnings"]} == {"partial-symbols"}


def test_wasm64_is_told_apart():
    assert [report("show", WASM / name)["binary"]["arch"] for name in ("new.o", "wide.o")] == ["wasm32", "wasm64"]


def test_unknown_sections_are_skipped(tmp_path):
    data = (WASM / "new.wasm").read_bytes()
    (tmp_path / "more.wasm").write_bytes(data[:8] + b"\x63\x03abc" + b"\0\x07\x04CODE\xff\xff" + data[8:])
    document = report(WASM / "new.wasm", tmp_path / "more.wasm")
    assert document["symbols"] == []
    assert {each["name"]: each["delta"] for each in document["accounting"] if each["delta"]} == {"overhead": 14}


def test_a_module_cut_off_before_its_code_is_refused(tmp_path):
    data = (WASM / "new.wasm").read_bytes()
    (tmp_path / "cut.wasm").write_bytes(data[: data.index(b"grows") + 7])
    assert "other functions than it has code for" in refused("show", tmp_path / "cut.wasm")
