"""A binary's bytes without its references, which are the same wherever things lie."""

import numpy as np

from sizediff.machines.rows import FIELD_BYTES, Field, Parts
from sizediff.model.columns import Column
from sizediff.program.references.layout import Layout

_LONGEST_FIELD = FIELD_BYTES.shape[1]


class Blanker:
    """It keeps less than half of the table."""

    def __init__(self, layout: Layout, *places: Parts) -> None:
        self.layout, self._places = layout, places

    def blanked(self, start: int, size: int) -> Column:
        """The bytes at an address, with zeros for the bits that hold references."""
        data = self.layout.read(start - _LONGEST_FIELD, size + 3 * _LONGEST_FIELD)
        for where, field in self._places:
            chosen = slice(*where.searchsorted((start - _LONGEST_FIELD, start + size)))
            at, masks = where[chosen] - start + _LONGEST_FIELD, FIELD_BYTES[field[chosen]]
            for byte in np.flatnonzero(FIELD_BYTES[np.bincount(field[chosen], minlength=len(Field)) > 0].any(axis=0)):
                holds = np.flatnonzero(masks[:, byte])
                data[at[holds] + byte] &= ~masks[holds, byte]
        return data[_LONGEST_FIELD : _LONGEST_FIELD + size]
