"""Which function each name in the inline trees stands for. Statics of several files may have one name."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sizediff.causes.inline_trees import Tree
from sizediff.model.facts import Site


class Callee(NamedTuple):
    key: str
    file: str  # empty unless a build has namesakes, so that a function may move to another file


class Callees:
    def __init__(self, described: Mapping[int, tuple[Tree, Tree]]) -> None:
        self._sites: dict[tuple[int, str], tuple[int, Site]] = {}  # by host and key: the newest side, and where
        files: defaultdict[tuple[int, str], set[str]] = defaultdict(set)
        for host, pair in described.items():
            for side in (0, 1):
                for tree in pair[side].walk():
                    if tree.source:
                        self._sites[host, tree.key] = side, tree.source
                        files[side, tree.key].add(_file_name(tree.source))
        self._namesakes = {key for (_, key), names in files.items() if len(names) > 1}
        self.sources = {self.of(*where): site for where, site in sorted(self._sites.items(), key=lambda x: x[1][0])}

    def of(self, host: int, key: str) -> Callee:
        return self.defined_at(key, self._sites[host, key][1] if (host, key) in self._sites else None)

    def defined_at(self, key: str, site: Site | None) -> Callee:
        return Callee(key, _file_name(site) if site and key in self._namesakes else "")


def _file_name(site: Site) -> str:
    """Without folders, since units spell the way to one header differently."""
    return (site.file or "").rpartition("/")[2]
