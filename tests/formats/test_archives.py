import shutil

import pytest

from tests.support import FIXTURES, nm_sizes, refused, report

ARCHIVES = FIXTURES / "archives"
SECOND = "second_with_a_long_name.o"


def archive(path, *members):
    data = b"!<arch>\n"
    for name, contents in members:
        data += f"{name + '/':48}{len(contents):<10}`\n".encode() + contents + b"\n" * (len(contents) % 2)
    path.write_bytes(data)
    return path


def first_object():
    return (ARCHIVES / "old" / "first.o").read_bytes()


def rows(path):
    return sorted((row["member"], row["name"], row["size"]) for row in report("show", path)["symbols"])


@pytest.mark.parametrize(
    ("kind", "format"), [("gnu", "elf"), ("thin", "elf"), ("bsd", "mach-o"), ("coff", "coff"), ("wasm", "wasm")]
)
def test_other_folders_member_order_and_a_moved_function_make_no_rows(kind, format):
    document = report(ARCHIVES / f"old.{kind}.a", ARCHIVES / f"new.{kind}.a")
    assert [(row["name"], row["member"], row["status"]) for row in document["symbols"]] == [("helper", SECOND, "grown")]
    assert (document["new"]["format"], document["warnings"]) == (format, [])


@pytest.mark.parametrize("name", ["new.gnu.a", "new.thin.a", "nested.thin.a"])
def test_rows_agree_with_llvm_nm(name):
    listings = (ARCHIVES / "new.gnu.nm").read_text().strip().split("\n\n")
    expected = [(text.partition(":")[0], *row) for text in listings for row in nm_sizes(text).items()]
    assert rows(ARCHIVES / name) == sorted(expected)


def test_archives_inside_a_universal_file():
    pair = ARCHIVES / "old.universal.a", ARCHIVES / "new.universal.a"
    assert {row["member"] for row in report(*pair)["symbols"]} == {f"arm64:{SECOND}", f"x86_64:{SECOND}"}
    thin = report(ARCHIVES / "old.bsd.a", ARCHIVES / "new.bsd.a")
    assert report(*pair, "--arch", "arm64")["symbols"] == thin["symbols"]


def test_a_thin_archive_counts_its_members_in_its_size():
    files = [ARCHIVES / "new.thin.a", *(ARCHIVES / "new").iterdir()]
    assert report("show", files[0])["totals"]["file"]["size"] == sum(each.stat().st_size for each in files)


def test_a_missing_member_is_an_error(tmp_path):
    shutil.copy(ARCHIVES / "new.thin.a", tmp_path)
    assert f"member new/{SECOND} is missing" in refused("show", tmp_path / "new.thin.a")


def test_members_of_one_name_all_count(tmp_path):
    one = archive(tmp_path / "one.a", ("a.o", first_object()))
    two = archive(tmp_path / "two.a", *[("a.o", first_object())] * 2)
    assert {member for member, _, _ in rows(one)} == {"a.o"}
    document = report(one, two)
    assert sum(row["delta"] for row in document["symbols"]) == sum(size for _, _, size in rows(one))
    assert document["totals"]["code"]["new"] == 2 * document["totals"]["code"]["old"]


def test_an_empty_archive_is_a_baseline(tmp_path):
    document = report(archive(tmp_path / "empty.a"), ARCHIVES / "new.gnu.a")
    assert [row["status"] for row in document["symbols"]] == ["added"] * 7


@pytest.mark.parametrize(("name", "warnings"), [("lib.rmeta", []), ("notes.txt", ["unknown-members"])])
def test_members_that_are_no_objects(tmp_path, name, warnings):
    document = report("show", archive(tmp_path / "lib.a", (name, b"rust\0"), ("a.o", first_object())))
    assert [each["code"] for each in document["warnings"]] == warnings


def test_an_import_library_has_no_code():
    document = report("show", ARCHIVES / "import.lib")
    assert (document["symbols"], document["warnings"], document["totals"]["code"]["size"]) == ([], [], 0)


@pytest.mark.parametrize("kind", ["gnu", "bsd", "coff"])
def test_an_archive_cut_between_members_is_refused(tmp_path, kind):
    data = (ARCHIVES / f"new.{kind}.a").read_bytes()
    (tmp_path / "cut.a").write_bytes(data[: data.rindex(b" `\n") - 57])
    assert "last member in its index" in refused("show", tmp_path / "cut.a")


def test_microsofts_second_index_is_not_read_as_the_first(tmp_path):
    path = archive(tmp_path / "a.lib", ("", bytes(4)), ("", b"\1\0\0\0" + bytes(8)), ("a.o", first_object()))
    assert len(rows(path)) == 4


def test_a_damaged_member_is_named(tmp_path):
    assert "lib.a(a.o): truncated" in refused("show", archive(tmp_path / "lib.a", ("a.o", first_object()[:200])))


@pytest.mark.parametrize("name", ["bitcode.o", "slim.o", "slim.obj"])
def test_no_machine_code_yet(tmp_path, name):
    library = archive(tmp_path / "lib.a", ("a.o", first_object()), (name, (ARCHIVES / name).read_bytes()))
    for path in (ARCHIVES / name, library):
        assert "no machine code yet; compare the linked output" in refused(path, path)


def test_a_fat_lto_object_has_code():
    assert "first" in {row["name"] for row in report("show", ARCHIVES / "fat.o")["symbols"]}
