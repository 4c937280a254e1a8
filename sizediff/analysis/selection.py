"""Picks rows and symbols by pattern."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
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

    def matches(self, row: Change, patterns: Sequence[Pattern], by: Callable[[Iterable[bool]], bool] = any) -> bool:
        """Whether patterns match any of the row's symbols, or with `by=all`, each. Its own name matches a pool."""
        if not patterns:
            return False
        if (row.pooled or by is any) and any(pattern.matches_demangled(row.plain_name) for pattern in patterns):
            return True
        sides = zip(row.pair, (row.old_symbols, row.new_symbols), strict=True)
        found = [by(self._matching(binary, names, patterns)) for binary, names in sides if names]
        # A row goes by its new names, whatever it was called before.
        return any(found) if by is any else bool(found) and found[-1]

    def largest_function(self, row: Change) -> int:
        """The new size of the largest single function in a row, which may pool several."""
        binary = row.pair[1]
        wholes: defaultdict[str, int] = defaultdict(int)
        pieces: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for index in row.new_indexes:
            name, size = binary.symbols.names[index], int(binary.symbols.size[index])
            stem = self._stem_rule(binary)(name)
            if row.pooled or name == stem:
                wholes[stem] = max(wholes[stem], size)
            elif not name.endswith(".localalias"):
                pieces[stem][int(binary.symbols.block[index])] = size
        return max((wholes[stem] + sum(pieces[stem].values()) for stem in {*wholes, *pieces}), default=0)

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

    def matches(row: Change, patterns: list[Pattern]) -> bool:
        respelled = row.name != row.plain_name and any(pattern.matches_demangled(row.name) for pattern in patterns)
        return respelled or index.matches(row, patterns)

    if wanted:
        rows = [row for row in rows if matches(row, wanted)]
    if unwanted:
        rows = [row for row in rows if not matches(row, unwanted)]
    return rows
