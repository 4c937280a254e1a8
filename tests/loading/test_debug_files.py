"""Stripped files, and where their symbols come from."""

import lzma
import re
import shutil

import pytest

import sizediff
from sizediff.formats.elf import debug_file
from tests.support import FIXTURES, nm_sizes, refused, report, sizes

STRIPPED = FIXTURES / "stripped"
OLD, NEW = (nm_sizes((STRIPPED / f"{side}.nm").read_text()) for side in ("old", "new"))
GROWTH = {name: (OLD[name], NEW[name]) for name in ("hidden", "hidden_state")}
DWARF = "Contents/Resources/DWARF"


@pytest.fixture
def put(tmp_path):
    def copy(name, target):
        path = tmp_path / target
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(STRIPPED / name, path)

    return copy


def codes(document):
    return [each["code"] for each in document["warnings"]]


def shown(path, *options):
    document = report("show", path, *options)
    return {row["name"]: row["size"] for row in document["symbols"]}, codes(document)


def build_id_path():
    note = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", (STRIPPED / "new.so").read_bytes(), re.DOTALL)[1].hex()
    return f".build-id/{note[:2]}/{note[2:]}.debug"


@pytest.mark.parametrize("place", ["bin", "bin/.debug", "usr/lib/debug/bin"])
def test_a_debug_link_is_followed(put, place):
    program, debug = put("new.linked.so", "bin/lib.so"), put("new.no-id.dbg", f"{place}/new.no-id.dbg")
    assert shown(program) == (NEW, [])
    assert debug.samefile(sizediff.load(program).debug_path)


@pytest.mark.parametrize("root", ["usr/bin", "usr/lib/debug"])
@pytest.mark.parametrize("name", ["new.stripped.so", "new.no-locals.so", "new.no-dwarf.so", "new.mini.so"])
def test_build_id_folders_are_searched(put, root, name):
    program, debug = put(name, "usr/bin/lib.so"), put("new.debug", f"{root}/{build_id_path()}")
    assert shown(program) == (NEW, [])
    assert debug.samefile(sizediff.load(program).debug_path)


def test_a_stale_file_is_passed_over_with_a_warning(put):
    program = put("new.linked.so", "lib.so")
    stale = put("new.no-id.dbg", "new.no-id.dbg")
    stale.write_bytes(stale.read_bytes().replace(b"program.c", b"PROGRAM.c"))
    found, warnings = shown(program)
    assert "hidden" not in found
    assert warnings == ["ignored-debug-file", "partial-symbols"]
    assert sizediff.load(program).debug_path is None
    assert "checksum" in refused("show", program, "--debug", stale)
    put("new.no-id.dbg", ".debug/new.no-id.dbg")
    assert shown(program) == (NEW, [])


@pytest.mark.parametrize("suffix", ["debug", "so"])
def test_given_debug_files_name_the_rows_and_change_no_total(suffix):
    pair = STRIPPED / "old.stripped.so", STRIPPED / "new.stripped.so"
    document = report(*pair, "--old-debug", STRIPPED / f"old.{suffix}", "--new-debug", STRIPPED / f"new.{suffix}")
    assert (sizes(document), codes(document)) == (GROWTH, [])
    alone = report(*pair)
    assert (document["totals"], document["sections"]) == (alone["totals"], alone["sections"])
    assert document["totals"]["file"]["new"] == pair[1].stat().st_size


def test_a_folder_may_be_given(put, tmp_path):
    assert "holds no debug file" in refused("show", STRIPPED / "new.stripped.so", "--debug", tmp_path)
    put("new.debug", build_id_path())
    assert shown(STRIPPED / "new.stripped.so", "--debug", tmp_path) == (NEW, [])


@pytest.mark.parametrize(
    ("program", "debug", "cause"),
    [
        ("new.stripped.so", "old.debug", "build ID"),
        ("new.linked.so", "old.no-id.dbg", "same build"),
        ("new.no-id.stripped.so", "old.no-id.dbg", "same build"),
        ("new.stripped.so", "new.stripped.so", "no symbol table"),
        ("new.stripped.so", "new.x86_64.dwarf", "not an ELF file"),
        ("new.stripped.so", "missing.debug", "no such file"),
        ("new.x86_64.no-locals.dylib", "old.x86_64.dwarf", "UUID"),
        ("new.x86_64.no-locals.dylib", "new.debug", "not a Mach-O file"),
        ("new.universal.dylib", "old.x86_64.dwarf", "UUID"),
    ],
)
def test_the_wrong_debug_file_is_refused(program, debug, cause):
    line = refused("show", STRIPPED / program, "--debug", STRIPPED / debug)
    assert debug in line
    assert cause in line


def test_without_an_id_the_unstripped_program_is_verified_by_its_bytes(put):
    program, original = STRIPPED / "new.no-id.stripped.so", put("new.no-id.so", "original")
    assert shown(program, "--debug", original) == (NEW, [])
    text = next(each for each in sizediff.load(original).sections if each.name == ".text")
    data = bytearray(original.read_bytes())
    data[text.offset] ^= 1
    original.write_bytes(data)
    assert ".text differ" in refused("show", program, "--debug", original)


def test_a_debug_file_that_nothing_verifies_gets_a_warning():
    found = shown(STRIPPED / "new.no-id.stripped.so", "--debug", STRIPPED / "new.no-id.dbg")
    assert found == (NEW, ["unverified-debug-file"])


def test_mini_debug_info_adds_to_the_dynamic_symbols():
    functions_and_exports = {name: size for name, size in NEW.items() if name != "hidden_state"}
    assert shown(STRIPPED / "new.mini.so") == (functions_and_exports, ["mini-debug-info"])
    assert sizes(report(STRIPPED / "old.mini.so", STRIPPED / "new.mini.so")) == {"hidden": GROWTH["hidden"]}


def test_variables_that_mini_debug_info_leaves_out_are_not_removed_or_judged(tmp_path):
    pair = STRIPPED / "new.so", STRIPPED / "new.mini.so"
    assert report(*pair)["symbols"] == []
    (tmp_path / "budgets.toml").write_text('[[budget]]\nsymbols = "*"\nmax-growth = 0')
    assert "full symbol table" in refused("check", *pair, "--config", tmp_path / "budgets.toml")


def test_mini_debug_info_is_bounded_and_checked(put, monkeypatch):
    program = put("new.mini.so", "lib.so")
    data = bytearray(program.read_bytes())
    start = data.index(lzma.compress(b"")[:6])
    data[start + 40] ^= 0xFF
    program.write_bytes(data)
    assert "MiniDebugInfo" in refused("show", program)
    monkeypatch.setattr(debug_file, "MAX_MINI_DEBUG_INFO_BYTES", 100)
    assert "MiniDebugInfo" in refused("show", STRIPPED / "new.mini.so")


@pytest.mark.parametrize("name", ["new.stripped.so", "new.no-locals.so"])
def test_with_only_some_names_the_warning_gives_their_share(name):
    document = report(STRIPPED / "new.so", STRIPPED / name)
    assert document["symbols"] == []
    share = (NEW["before"] + NEW["after"] + NEW["entry"]) * 100 // document["totals"]["code"]["new"]
    assert f"only {share}% of its code" in document["warnings"][0]["message"]


def test_a_debug_file_alone_has_the_programs_sizes():
    document = report(STRIPPED / "new.so", STRIPPED / "new.debug")
    assert (document["symbols"], codes(document)) == ([], ["debug-file"])
    assert {name for name, total in document["totals"].items() if total["delta"]} == {"file"}


@pytest.mark.parametrize("name", ["new.x86_64.dylib", "new.x86_64.no-locals.dylib"])
@pytest.mark.parametrize(("place", "bundle"), [("lib", "lib.dSYM"), ("A.app/Contents/MacOS/A", "A.app.dSYM")])
def test_a_dsym_beside_the_file_is_found(put, name, place, bundle):
    program, dwarf = put(name, place), put("new.x86_64.dwarf", f"{bundle}/{DWARF}/any name")
    assert shown(program) == shown(STRIPPED / "new.x86_64.dylib")
    assert dwarf.samefile(sizediff.load(program).debug_path)


def test_a_stale_dsym_is_passed_over(put):
    program = put("new.x86_64.no-locals.dylib", "lib")
    put("old.x86_64.dwarf", f"lib.dSYM/{DWARF}/lib")
    assert shown(program)[1] == ["ignored-debug-file", "partial-symbols"]


def test_dsyms_are_given_as_bundles_or_files(put, tmp_path):
    put("old.x86_64.dwarf", f"old.dSYM/{DWARF}/lib")
    pair = [STRIPPED / f"{side}.x86_64.no-locals.dylib" for side in ("old", "new")]
    document = report(*pair, "--old-debug", tmp_path / "old.dSYM", "--new-debug", STRIPPED / "new.universal.dwarf")
    assert sizes(document) == sizes(report(STRIPPED / "old.x86_64.dylib", STRIPPED / "new.x86_64.dylib"))
    assert sizes(document)["hidden_state"] == GROWTH["hidden_state"]


@pytest.mark.parametrize(("debug", "named"), [("universal", {"arm64", "x86_64"}), ("x86_64", {"x86_64"})])
def test_each_slice_takes_its_own_part_of_a_dsym(debug, named):
    rows = report("show", STRIPPED / "new.universal.dylib", "--debug", STRIPPED / f"new.{debug}.dwarf")["symbols"]
    assert {row["member"] for row in rows if row["name"] == "hidden"} == named
