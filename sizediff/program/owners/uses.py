"""The table of references, by position."""

from typing import NamedTuple

import numpy as np

from sizediff.formats.tables import NOWHERE
from sizediff.model.columns import Column
from sizediff.program.owners.line import Line
from sizediff.program.references import References


class Uses(NamedTuple):
    where: Column
    to: Column  # NOWHERE for an import
    name: Column  # as in References
    how: Column

    def only(self, keep: Column) -> "Uses":
        return Uses(*(column[keep] for column in self))


def place_references(line: Line, table: References) -> Uses:
    to = np.where(table.name == 0, line.positions(table.to), NOWHERE)
    uses = Uses(line.positions(table.where), to, table.name, table.how)
    return uses.only((uses.where != NOWHERE) & ((to != NOWHERE) | (table.name != 0)))
