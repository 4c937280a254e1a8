import re

from tests.support import ROOT

_POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.0 to 3.11.4 keep what a failed last repeat consumed. `(?>(?:...)*)` means the same, and works."""
    assert _POSSESSIVE_GROUP.search("(?:ab)*+")
    sources = {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in ROOT.glob("sizediff/**/*.py")}
    assert [path for path, text in sources.items() if _POSSESSIVE_GROUP.search(text)] == []
