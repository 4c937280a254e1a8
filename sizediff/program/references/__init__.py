"""One table of who refers to what, for the code and the data of a whole binary."""

from collections.abc import Sequence

import numpy as np

from sizediff.machines.rows import FIELD_BYTES, PART, Doubt, Field, Rows
from sizediff.model.columns import Column
from sizediff.model.facts import How
from sizediff.program.image import Image
from sizediff.program.references.indirections import Indirections
from sizediff.program.references.layout import Layout
from sizediff.program.references.linked import linked_references
from sizediff.program.references.objects import object_references

_LONGEST_FIELD = FIELD_BYTES.shape[1]


class References:
    """Columns, ordered by `where`. Addresses are an Image's, signed, and without the Thumb bit.

    Branches that stay within their function are left out, and so is what stubs and slots themselves refer to.
    """

    def __init__(self, layout: Layout, rows: Rows, names: Sequence[str], indirections: Indirections) -> None:
        self.layout, self.names, self.indirections = layout, names, indirections
        is_part = rows.how == PART
        self._parts = rows.where[is_part], rows.field[is_part]
        self.rows = rows.take(~is_part) if is_part.any() else rows
        self.where = self.rows.where  # the first byte that holds it
        self.to = self.rows.to  # past any stubs and slots. For an import, the addend
        self.name = self.rows.name  # of an import, as an index into `names`; otherwise 0
        self.how = self.rows.how

    def __len__(self) -> int:
        return len(self.where)

    @property
    def guessed(self) -> Column:
        """Whether each is a plain number that only looks like a reference."""
        guessed: Column = self.rows.doubt != Doubt.NONE
        return guessed

    @property
    def follows_code(self) -> bool:
        return self.layout.machine is not None or self.layout.image.binary.relocatable

    def joined(self, where: Column, to: Column, how: How) -> "References":
        """With more references, which may lead through stubs and slots."""
        more = Rows.of(where, to, how, Field.NONE)
        self.indirections.see_through(more.to, more.name)
        parts = Rows.of(self._parts[0], 0, PART, self._parts[1])
        return References(self.layout, Rows.join((self.rows, more, parts)).ordered(), self.names, self.indirections)

    def blanked(self, start: int, size: int) -> Column:
        """The bytes at an address, with zeros for the bits that hold references."""
        data = self.layout.read(start - _LONGEST_FIELD, size + 3 * _LONGEST_FIELD)
        for where, field in ((self.where, self.rows.field), self._parts):
            chosen = slice(*where.searchsorted((start - _LONGEST_FIELD, start + size)))
            at, masks = where[chosen] - start + _LONGEST_FIELD, FIELD_BYTES[field[chosen]]
            for byte in np.flatnonzero(FIELD_BYTES[np.bincount(field[chosen], minlength=len(Field)) > 0].any(axis=0)):
                holds = np.flatnonzero(masks[:, byte])
                data[at[holds] + byte] &= ~masks[holds, byte]
        return data[_LONGEST_FIELD : _LONGEST_FIELD + size]


def find_references(image: Image, function_bounds: Column | None = None) -> References:
    """`function_bounds` are addresses where code that has no symbol starts or ends, as unwind entries give them."""
    layout = Layout(image, function_bounds)
    if image.has_addresses:
        rows, indirections = linked_references(layout)
        return References(layout, rows, image.fixups.names, indirections)
    rows, names = object_references(layout)
    return References(layout, rows, names, Indirections.of(rows.where[:0], 0, rows.take(slice(0)), False))
