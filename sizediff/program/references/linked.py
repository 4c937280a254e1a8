"""The references of a linked file."""

import numpy as np

from sizediff.machines.code import Kind
from sizediff.machines.rows import PART, Doubt, Rows
from sizediff.model.facts import How
from sizediff.program.references.distances import table_entries
from sizediff.program.references.guesses import plausible, without_thumb_bit
from sizediff.program.references.indirections import Indirections, find_indirections
from sizediff.program.references.layout import NOWHERE, Layout, among
from sizediff.program.references.pointers import fixed_pointers, guessed_pointers


def linked_references(layout: Layout) -> tuple[Rows, Indirections]:
    code = _code_rows(layout)
    pointers = _pointer_rows(layout, code)
    indirections = find_indirections(layout, code, pointers)
    indirections.to[:] = np.where(indirections.name, indirections.to, without_thumb_bit(layout, indirections.to))
    code = code.take(plausible(layout, code, indirections.start))
    pointers = pointers.take(plausible(layout, pointers, indirections.start))
    entries = table_entries(layout, code, pointers, indirections)
    rows = Rows.join((code, pointers, entries))
    del code
    rows = rows.take((indirections.at(rows.where) == NOWHERE) & ~layout.linking[layout.sections.at(rows.where)])
    rows.to = np.where(rows.name, rows.to, without_thumb_bit(layout, rows.to))
    indirections.see_through(rows.to, rows.name)
    _settle_how(layout, rows)
    return rows.ordered(), indirections


def _code_rows(layout: Layout) -> Rows:
    if not layout.machine or not len(layout.sections):
        return Rows.join(())
    fixups, parts = layout.image.fixups, []
    low, high = layout.sections.start[0], layout.sections.end[-1]
    for code in layout.code_runs():
        rows = Rows.join(layout.machine.references(code))
        rows = rows.take((rows.how == PART) & (rows.doubt == Doubt.NONE) | (rows.to >= low) & (rows.to <= high))
        if code.absolute and fixups.complete:  # so the loader knows which numbers are addresses
            rows.doubt[among(rows.where, fixups.address)] = Doubt.NONE
            rows = rows.take((rows.doubt == Doubt.NONE) | layout.machine.splits_addresses)
        parts.append(rows.ordered())
    return Rows.join(parts)


def _pointer_rows(layout: Layout, code: Rows) -> Rows:
    """Without those that the code has shown to be something else, such as a distance."""
    fixups = layout.image.fixups
    parts = [fixed_pointers(layout)]
    if not fixups.complete:
        parts += [rows.take(~among(rows.where, fixups.address)) for rows in guessed_pointers(layout)]
    rows = Rows.join(parts).ordered()
    rows = rows.take(~among(rows.where, code.where[code.doubt != Doubt.OFFSET]))
    in_function = layout.is_function[layout.symbols.at(rows.where)] | (layout.kind_at(rows.where) != Kind.DATA)
    rows.how[in_function] = How.ADDRESS
    rows.doubt[in_function & (rows.doubt == Doubt.WORD)] = Doubt.NUMBER
    return rows


def _settle_how(layout: Layout, rows: Rows) -> None:
    """A call through a variable only reads that variable."""
    transfers = np.flatnonzero((rows.how <= How.JUMP) & (rows.name == 0))
    rows.how[transfers[~layout.executable[layout.sections.at(rows.to[transfers])]]] = How.ADDRESS
