"""Text that a build chose, other than a symbol's name, stays text in every format."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.support import FIXTURES, report, run

HOSTILE = b"=\x1b<u>`|@x\xff"
FORMATS = ["text", "markdown", "csv", "json", "html"]
BUDGETS = '[[budget]]\nlibrary = "*"\nmax-growth = 0\n[[budget]]\nregion = "RAM"\nmax-size = 1\n'


def copy(folder, fixture, *texts, start=HOSTILE):
    """Each of `texts` has that start in the copy, and keeps its length if it is that long."""
    data = (FIXTURES / fixture).read_bytes()
    for text in texts:
        assert text in data
        data = data.replace(text, start + text[len(start) :])
    path = folder / fixture.partition("/")[2]
    path.write_bytes(data)
    return path


def inert_report(*arguments, format):
    code, out, err = run(*arguments, "--format", format)
    assert code in (0, 1), err
    assert (out + err).replace("\r\n", "").replace("\n", "").isprintable()
    if format == "markdown":
        page = MarkdownIt("commonmark").enable("table").render(out)
        assert "<u>" not in page
        assert not [each for each in page.split("<code") if "@x" in each.partition("</code>")[2]]
    elif format == "html":
        assert "<u>" not in out
    elif format == "csv":
        assert not [cell for row in csv.reader(io.StringIO(out)) for cell in row if cell.startswith("=")]
    elif format == "junit":
        assert ElementTree.fromstring(out).find(".//u") is None
    elif format == "json":
        json.loads(out)
    return out


@pytest.mark.parametrize(
    ("texts", "start"),
    [
        ([b"said by two functions"], HOSTILE[:-1]),  # what isn't UTF-8 is no string, and is never quoted
        ([b"src/owners.cpp"], HOSTILE),
        ([b"Debian LLD 19.1.7"], HOSTILE),
        ([b"imported_function", b".gcc_except_table"], HOSTILE),
    ],
    ids=["literals", "source", "toolchain", "import and section"],
)
def test_text_in_a_binary(tmp_path, texts, start):
    new = copy(tmp_path, "owners/new.x86_64.elf", *texts, start=start)
    pair = [FIXTURES / "owners" / "none.x86_64.elf", new]
    commands = [
        ["explain", *pair, "*", "--asm"],
        ["check", *pair, "--max-growth=0", "--top=0"],
        ["diff", *pair, "--by=source"],
        ["diff", *pair, "--by=section"],
    ]
    for format in FORMATS:
        reports = [inert_report(*command, format=format) for command in commands]
        assert format == "csv" or "|@x" in "".join(reports), format
    inert_report(*commands[1], format="junit")
    for format in FORMATS[:-1]:
        inert_report("why", new, "*", format=format)


@pytest.mark.parametrize("text", [b"libnet.a", b"tcp.o", b"FLASH"])
def test_text_in_a_map(tmp_path, text):
    pair = [copy(tmp_path, f"link_maps/{side}.gnu.elf") for side in ("old", "new")]
    for side in ("old", "new"):
        copy(tmp_path, f"link_maps/{side}.gnu.map", text)
    config = tmp_path / "budgets.toml"
    config.write_text(BUDGETS)
    commands = [["diff", *pair, "--by=library"], ["check", *pair, "--by=library", "--config", config]]
    for format in FORMATS:
        reports = [inert_report(*command, format=format) for command in commands]
        assert "|@x" in "".join(reports) or (format, text) == ("csv", b"FLASH"), format
    inert_report(*commands[1], format="junit")


@pytest.mark.parametrize(
    ("fixture", "text", "spelled", "by", "name"),
    [
        ("owners/new.x86_64.elf", b"src/owners.cpp", b"\xfcb/", "folder", r"\xfcb"),
        ("owners/new.x86_64.elf", b"src/owners.cpp", b"\xfc\\x86\\", "source", r"\xfc/x86/ners.cpp"),
        ("archives/new.gnu.a", b"second_with_a_long_name.o", b"\xfc", "member", r"\xfcecond_with_a_long_name.o"),
        ("link_maps/new.gnu.map", b"libnet.a", b"C:\\x86\\m\xfcll.a", "library", "m\ufffdll.a(tcp.o)"),
        ("link_maps/new.gnu.map", b"libnet.a", b"obj\\xbee.a", "library", "xbee.a(tcp.o)"),
    ],
)
def test_a_byte_that_is_not_utf_8_does_not_part_a_path(tmp_path, fixture, text, spelled, by, name):
    path = copy(tmp_path, fixture, text, start=spelled)
    if by == "library":
        path = copy(tmp_path, fixture.replace(".map", ".elf"))
    assert name in [each["name"] for each in report("show", path, "--by", by)["groups"]]
