"""Patterns over names. `*` is the only special character."""

import re
from collections.abc import Iterable

from sizediff.names.printable import printable
from sizediff.names.signature import split


class Glob:
    """Matches a whole text. Finds the literal parts in turn, which unlike a regex can't backtrack."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._parts = text.split("*")

    def matches(self, text: str) -> bool:
        if len(self._parts) == 1:
            return text == self.text
        first, *middle, last = self._parts
        position, end = len(first), len(text) - len(last)
        if end < position or not text.startswith(first) or not text.endswith(last):
            return False
        for part in middle:
            position = text.find(part, position, end)
            if position < 0:
                return False
            position += len(part)
        return True


class Pattern:
    """Matches a symbol by its raw name or by any usual way of writing its demangled one."""

    def __init__(self, text: str) -> None:
        self.text = text
        text = text.strip().replace("> >", ">>").replace("> >", ">>")  # GNU's spelling
        self.matches_all = text == "*"
        self._globs = [Glob(text), *([Glob(text[3:])] if text.startswith("*::") else [])]
        # Every spelling is cut from the demangled name, so one that lacks a word of the pattern need not be split.
        self._words = [] if "\\" in text else re.findall(r"\w+", text)

    def matches_raw(self, name: str) -> bool:
        return any(glob.matches(name) for glob in self._globs)

    def matches_demangled(self, name: str) -> bool:
        for word in self._words:
            if word not in name:
                return False
        return self.matches_all or any(map(self.matches_raw, _spellings(name)))


def _spellings(name: str) -> Iterable[str]:
    signature = split(name)
    path, bare_path = signature.path, signature.bare_path
    for qualified in {
        signature.qualified,
        signature.template,
        "::".join(bare_path),
        "::".join((*bare_path[:-1], path[-1])),
    }:
        yield qualified
        yield qualified + signature.tail
        yield qualified + signature.tail[: signature.tail.rfind(")") + 1]
    yield signature.separator.join((*path[:-1], bare_path[-1]))
    if path[0].startswith("<"):
        yield "::".join((*signature.scopes, bare_path[-1]))
    yield name
    yield printable(name)
