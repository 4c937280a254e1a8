"""x86 code reaches a program's thread-local variables at negative offsets, which the linker fills in."""

from collections.abc import Sequence

import numpy as np

from sizediff.equivalence.links import Pair
from sizediff.equivalence.side import Side
from sizediff.model.columns import Column
from sizediff.model.facts import NOBODY
from sizediff.program.references.layout import Ranges


class ThreadLocals:
    """One build's, by their offsets from the thread pointer, which is at the aligned end of them all."""

    def __init__(self, side: Side) -> None:
        image = side.image
        chosen = [index for index, each in enumerate(image.sections) if each.name in (".tdata", ".tbss")]
        sections = [image.sections[index] for index in chosen]
        alignment = max([each.alignment for each in sections], default=1) or 1
        end = -(-max([each.address + each.size for each in sections], default=0) // alignment) * alignment
        nodes = np.flatnonzero(np.isin(side.section, chosen) & (side.subject != NOBODY) & image.has_addresses)
        nodes = nodes[np.argsort(side.start[nodes])]
        start = side.start[nodes] - np.int64(end % (1 << 63))
        self.ranges, self.subjects = Ranges(start, start + side.size[nodes]), side.subject[nodes]

    def at(self, offsets: Column) -> tuple[Column, Column]:
        """The subject at each, or NOBODY, and how far into it."""
        index = self.ranges.at(offsets)
        return np.append(self.subjects, NOBODY)[index], offsets - np.append(self.ranges.start, 0)[index]


class MovedThreadLocals:
    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides, self._locals = sides, [ThreadLocals(side) for side in sides]
        old, new = self._locals
        subjects, offsets = new.at(old.ranges.start)
        self.exist = bool((subjects != old.subjects).any() or offsets.any())

    def among(self, pair: Pair, words: Column) -> Column:
        """Those of some 32-bit words, by their offsets in a pair, that give the same variable in both builds."""
        (was, before), (now, after) = (
            own.at(side.table.layout.numbers_at(start + words, "i4"))
            for own, side, start in zip(self._locals, self.sides, pair[:2], strict=True)
        )
        found: Column = words[(was != NOBODY) & (was == now) & (before == after)]
        return found
