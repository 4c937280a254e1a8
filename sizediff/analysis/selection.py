"""Picks rows and symbols by pattern."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from sizediff.model.binary import Binary
from sizediff.model.diff import Change
from sizediff.model.symbols import Column
from sizediff.names.demangle import demangle
from sizediff.names.patterns import Pattern
from sizediff.names.unstable import stem_rule


class NameIndex:
    """Answers which symbols a pattern matches. Each name is demangled once, however many patterns ask."""

    def __init__(self) -> None:
        self._demangle = cache(demangle)
        self._stem_rule = cache(lambda binary: stem_rule(binary.symbols.names))

    def symbols(self, binary: Binary, patterns: Sequence[Pattern], among: Column | None = None) -> Column:
        """A mask over the binary's symbols, within the mask `among`. A piece matches whatever its function does."""
        mask = np.ones(len(binary.symbols), bool) if among is None else among.copy()
        if not patterns:
            mask[:] = False
        elif not any(pattern.matches_all for pattern in patterns):
            mask[mask.copy()] = list(self._matching(binary, binary.symbols.names.take(mask), patterns))
        return mask

    def matches(self, row: Change, patterns: Sequence[Pattern]) -> bool:
        """Whether a pattern matches the row's printed name or any of its symbols."""
        if not patterns:
            return False
        if any(pattern.matches_demangled(name) for pattern in patterns for name in {row.name, row.plain_name}):
            return True
        return any(
            any(self._matching(binary, names, patterns))
            for binary, names in zip(row.pair, (row.old_symbols, row.new_symbols), strict=True)
        )

    def _matching(self, binary: Binary, names: Iterable[str], patterns: Sequence[Pattern]) -> Iterable[bool]:
        stem_of, prefix = self._stem_rule(binary), binary.name_prefix
        for name in names:
            stem = stem_of(name)
            text = self._demangle(stem, prefix)
            for pattern in patterns:
                if pattern.matches_raw(name) or pattern.matches_raw(stem) or pattern.matches_demangled(text):
                    yield True
                    break
            else:
                yield False


def filter_rows(rows: list[Change], match: Sequence[str], ignore: Sequence[str]) -> list[Change]:
    index = NameIndex()
    wanted, unwanted = ([Pattern(text) for text in texts] for texts in (match, ignore))
    if wanted:
        rows = [row for row in rows if index.matches(row, wanted)]
    if unwanted:
        rows = [row for row in rows if not index.matches(row, unwanted)]
    return rows
