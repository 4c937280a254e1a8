"""What was inlined into a function, at every depth, with callees named alike in both builds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from sizediff.causes.comparison import Comparison
from sizediff.model.facts import NOBODY, Site
from sizediff.names.demangle import spell
from sizediff.names.keys import match_key
from sizediff.names.signature import split
from sizediff.names.unstable import strip_suffixes


@dataclass(slots=True, eq=False)
class Tree:
    key: str
    size: int = 0  # without its children's bytes
    call: Site | None = None
    source: Site | None = None  # where it is defined
    children: list["Tree"] = field(default_factory=list)

    def walk(self) -> Iterator["Tree"]:
        pending = [self]
        while pending:
            yield (tree := pending.pop())
            pending += tree.children

    @property
    def total(self) -> int:
        return sum([tree.size for tree in self.walk()])


class InlineTrees:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.available = all(build.facts.debug.available for build in comparison.builds)
        self._spellings: dict[str, tuple[int, str]] = {}  # by key: the newest side that has it, and its name there
        self.of, self.key = cache(self._read), cache(self._key)

    def both(self, function: int) -> tuple[Tree, Tree] | None:
        """None unless the debug info of each build describes the function."""
        old = self.of(0, function) if self.available else None
        new = old and self.of(1, function)
        return (old, new) if old and new else None

    def name(self, key: str) -> str:
        side, stem = self._spellings[key]
        prefix = self.comparison.builds[side].binary.name_prefix
        return spell(prefix + stem, prefix, self.comparison.demangler)

    def _key(self, side: int, callee: str) -> str:
        stem = strip_suffixes(callee)
        key = match_key(stem, "")
        key = key if side else self.comparison.respell(key)
        self._spellings[key] = max(self._spellings.get(key, (side, stem)), (side, stem))
        return key

    def _read(self, side: int, function: int) -> Tree | None:
        """One tree for all its pieces and clones. A part of it that is inlined back into it is its own lines."""
        build = self.comparison.builds[side]
        root: Tree | None = None
        trees: dict[int, Tree] = {}
        for symbol in build.symbols_of(function):
            for frame in build.facts.debug.frames(symbol):
                if frame.id not in trees:
                    key = self.key(side, frame.callee)
                    root = root or Tree(key, source=frame.source)
                    parent = root if frame.parent == NOBODY else trees[frame.parent]
                    if frame.parent == NOBODY or key == parent.key:
                        trees[frame.id] = parent
                    else:
                        trees[frame.id] = Tree(key, 0, frame.call, frame.source)
                        parent.children.append(trees[frame.id])
                trees[frame.id].size += frame.size
        return root


def same_function(key: str, name: str) -> bool:
    """Debug info may give a name without its parameters, or without its scopes too."""
    if key == name:
        return True
    short, whole = split(key), split(name)
    return not short.tail and whole.bare_path[-len(short.path) :] == short.bare_path
