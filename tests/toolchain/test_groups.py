"""Groups of real builds, whose sizes the sources fix."""

import subprocess

import pytest

from tests.support import by_name, report

pytestmark = pytest.mark.toolchain


@pytest.fixture
def builds(tmp_path):
    """Two programs in which src/net grows by 100 bytes of flash, src/net/tls by 30 of RAM, and main.c by 7."""
    for side, more in (("old", 0), ("new", 1)):
        text = "x" * 500 * more
        sources = {
            "src/net/tcp.c": f"const char window[{64 + 100 * more}] = {{1}};",
            "src/net/tls/keys.c": f"char keys[{64 + 30 * more}];",
            "src/ui/menu.c": "const char menu[64] = {1};",
            "main.c": f'const char banner[{64 + 7 * more}] = {{1}}; int main() {{ return "{text}"[*banner]; }}',
        }
        for name, source in sources.items():
            (tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / side / name).write_text(source)
        for output, flags in (("app", ["-g"]), ("bare", [])):
            subprocess.run(["gcc", "-O0", *flags, *sources, "-o", output], cwd=tmp_path / side, check=True)
    return tmp_path / "old/app", tmp_path / "new/app"


def figures(*arguments):
    groups = by_name(report(*arguments, "--ignore", "main")["groups"])
    return {name: (group["image"]["delta"], group["ram"]["delta"]) for name, group in groups.items()}


def test_folders(builds):
    assert figures(*builds, "--by", "folder") == {"src/net": (100, 0), "src/net/tls": (0, 30), ".": (7, 0)}
    assert figures(*builds, "--by", "folder", "--depth", "2") == {"src/net": (100, 30), ".": (7, 0)}
    assert figures(*builds, "--by", "file", "--depth", "1") == {"src": (100, 30), "main.c": (7, 0)}


def test_strings_count_in_their_section(builds):
    document = report(*builds, "--by", "section")
    assert by_name(document["groups"])[".rodata"]["delta"] == by_name(document["sections"])[".rodata"]["delta"] > 600
