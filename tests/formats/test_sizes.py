"""Sizes of ELF and Mach-O symbols. The expected ones are fixed in tests/fixtures/sizing/*.s."""

import csv
import lzma
import struct

import pytest

from tests.support import FIXTURES, by_name, refused, report, run, sizes

SIZING = FIXTURES / "sizing"


def pair(suffix, *options):
    return report(SIZING / f"old.{suffix}", SIZING / f"new.{suffix}", *options)


def shown(path):
    return {name: row["size"] for name, row in by_name(report("show", path)["symbols"]).items()}


def test_elf_rows_are_exactly_the_functions_and_variables():
    assert sizes(pair("elf", "--all")) == {
        "entry": (8, 8),
        "strong_name": (32, 48),
        "Widget::Widget()": (20, 24),
        "folded_a": (12, 12),
        "folded_b": (0, 28),
        "subtract": (4, 4),
        "add": (100, 120),
        "unsized": (24, 32),
        "untyped": (12, 12),
        "sized": (16, 16),
        "last_in_section": (18, 18),
        "table": (64, 64),
    }


def test_a_row_lists_all_its_names_when_they_differ_between_builds():
    row = by_name(pair("elf")["symbols"])["strong_name"]
    assert row["old_symbols"][0] == row["new_symbols"][0] == "strong_name"
    assert set(row["old_symbols"]) == {"strong_name", "a_weak", "a_local", "only_in_old"}
    assert set(row["new_symbols"]) == {"strong_name", "a_weak", "a_local", "only_in_new"}


def test_only_sizes_that_the_file_does_not_state_are_marked_inferred():
    rows = pair("elf", "--all")["symbols"]
    assert {row["name"] for row in rows if row["inferred"]} == {"unsized", "untyped", "last_in_section"}


def test_bytes_without_a_symbol_have_their_own_categories():
    accounting = {each["name"]: each["old"] for each in pair("elf")["accounting"]}
    assert [accounting[name] for name in ("functions", "other-code", "data", "other-data")] == [246, 40, 64, 500]


def test_thumb_functions_start_at_even_addresses_and_keep_their_literal_pools():
    assert shown(SIZING / "thumb.elf") == {"entry": 10, "unsized": 14, "last": 8}


@pytest.mark.parametrize("name", ["new.x86_64.macho", "no-starts.macho"])
def test_a_macho_symbol_ends_at_the_next_one_or_with_its_section(name):
    found = shown(SIZING / name)
    assert found.pop("outer") + found.pop("inner", 0) == 32  # lld drops the mark of an inner entry
    assert found == {"entry": 8, "strong": 96, "a_static": 64, "last": 16, "table": 200, "static_table": 48}


def test_an_inner_entry_point_does_not_end_its_function():
    row = by_name(report("show", SIZING / "macho.o")["symbols"])["outer"]
    assert (row["size"], row["inferred"]) == (32, True)


def test_stabs_are_no_symbols_but_name_the_file():
    rows = by_name(report("show", FIXTURES / "stripped" / "new.x86_64.dylib")["symbols"])
    assert set(rows) == {"before", "hidden", "after", "entry", "hidden_state", "shared_state"}
    assert rows["hidden"]["file"] == "program.c"


def test_after_strip_x_nameless_functions_are_pooled():
    document = pair("no-locals.macho")
    assert sizes(document) == {"strong": (32, 96), "[unnamed functions]": (40, 64)}
    assert {each["code"] for each in document["warnings"]} == {"partial-symbols"}


def test_after_strip_x_no_variable_takes_in_its_nameless_neighbour():
    assert shown(SIZING / "new.no-locals.macho").get("table", 200) == 200


def test_strip_x_alone_changes_no_row():
    assert report(SIZING / "new.x86_64.macho", SIZING / "new.no-locals.macho")["symbols"] == []


def test_swift_and_rust_names_come_through_the_suffix_rules():
    assert shown(SIZING / "names.o") == {
        "main.Point.length() -> Swift.Double": 48,
        "main.cold() -> ()": 12,
        "core::ptr::drop_in_place<alloc::string::String>": 20,
        "demo::warm": 16,
    }


@pytest.mark.parametrize("name", ["go.elf.o", "go.macho.o"])
def test_the_marks_of_gos_linker_end_a_function_and_name_none(name):
    assert shown(SIZING / name) == {"internal.first": 24, "runtime.main": 40}


def swap_slices(path, target):
    """Reverses both the list of slices and their order in the file."""
    data = path.read_bytes()
    entries = [struct.unpack_from(">5I", data, 8 + 20 * number) for number in (1, 0)]
    header, body = data[:8], b""
    for cputype, cpusubtype, offset, size, _ in entries:
        header += struct.pack(">5I", cputype, cpusubtype, 48 + len(body), size, 0)
        body += data[offset : offset + size]
    target.write_bytes(header + body)
    return target


def test_slices_pair_by_architecture(tmp_path):
    swapped = swap_slices(SIZING / "new.universal", tmp_path / "swapped")
    rows = report(SIZING / "old.universal", swapped)["symbols"]
    assert {(row["member"], row["name"]): (row["old"], row["new"]) for row in rows} == {
        ("arm64", "strong"): (32, 48),
        ("x86_64", "strong"): (32, 96),
        ("arm64", "a_static"): (40, 64),
        ("x86_64", "a_static"): (40, 64),
    }
    assert report(SIZING / "new.universal", swapped)["symbols"] == []


def test_arch_picks_one_slice():
    assert sizes(pair("universal", "--arch", "aarch64"))["strong"] == (32, 48)
    assert "--arch arm64 or x86_64" in refused("show", SIZING / "old.universal", "--arch", "ppc")


def test_a_thin_file_meets_its_own_slice():
    document = report(SIZING / "old.x86_64.macho", SIZING / "new.universal")
    assert sizes(document)["strong"] == (32, 96)
    assert [each["code"] for each in document["warnings"]] == ["one-slice"]


@pytest.fixture(scope="module")
def clang(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clang")
    for side in ("old", "new"):
        (folder / side).write_bytes(lzma.decompress((FIXTURES / "clang-table" / f"{side}.macho.xz").read_bytes()))
    return folder / "old", folder / "new"


def test_the_clang_table_comes_out_without_its_false_row(clang):
    with (FIXTURES / "clang-table" / "rows.tsv").open(encoding="utf-8") as table:
        published = {row["symbol"]: (int(row["old"]), int(row["new"])) for row in csv.DictReader(table, delimiter="\t")}
    true_rows = {name: each for name, each in published.items() if "parseLName" not in name}
    assert len(true_rows) == 11
    assert {row["new_symbols"][0]: (row["old"], row["new"]) for row in report(*clang)["symbols"]} == true_rows
    assert list(sizes(report(*clang, "--all", "--match", "*::parseLName")).values()) == [(1456, 1456)]


def test_the_clang_table_has_two_families(clang):
    families = [(each["name"], each["count"], each["delta"]) for each in report(*clang)["families"]]
    assert families == [("*::runCustomAction", 7, 19_148), ("*::testMIPredicate_MI", 4, 6_284)]
    assert "*::runCustomAction" in run(*clang).out
