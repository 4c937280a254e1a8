"""The entries of unwind and linking tables, by position."""

from typing import NamedTuple, TypeVar

import numpy as np

from sizediff.formats.tables import NOWHERE, Entries, Ranges, Tables
from sizediff.model.columns import Column
from sizediff.model.facts import RootKind, Upkeep
from sizediff.program.image import Image
from sizediff.program.owners.line import Line
from sizediff.program.owners.ranges import Cover, flatten, spread, starts_run
from sizediff.program.references import References
from sizediff.program.references.layout import last_before

Rows = TypeVar("Rows", bound=tuple[Column, ...])


class Served(NamedTuple):
    """Entries that share no byte. `cover.owner` indexes the other columns."""

    cover: Cover
    serves: Column
    upkeep: Column


def read_tables(image: Image) -> Tables:
    tables = Tables()
    for member, sections in image.members.items():
        image.reader(member).read_tables(tables, image.addresses[sections.start : sections.stop])
    return tables


def add_referring_entries(image: Image, tables: Tables, table: References) -> None:
    """Stubs, slots and the lists of initialisers, whose targets the table of references knows."""
    stubs = table.indirections
    tables.charge(stubs.start, stubs.size, targets(tables, table, stubs.to, stubs.name), Upkeep.LINKING)

    lists = joined(tables.initialiser_lists, Ranges)
    first = np.searchsorted(table.where, lists.start)
    slots = spread(first, np.maximum(np.searchsorted(table.where, lists.start + lists.size) - first, 0))
    functions = targets(tables, table, table.to[slots], table.name[slots])
    tables.charge(table.where[slots], image.pointer_size, functions, Upkeep.LINKING)
    tables.charge(lists.start, lists.size, NOWHERE, Upkeep.LINKING)
    tables.root(functions, RootKind.INITIALISER)


def targets(tables: Tables, table: References, to: Column, name: Column) -> Column:
    """Addresses, with stand-ins for imports."""
    named = np.flatnonzero(name)
    used, use_of = np.unique(name[named], return_inverse=True)
    to = to.copy()
    to[named] = tables.imported(table.names[number] for number in used.tolist())[use_of]
    return to


def joined(batches: list[Rows], kind: type[Rows]) -> Rows:
    nothing = [np.zeros(0, np.int64)] * len(kind.__annotations__)
    return kind(*(np.concatenate(column) for column in zip(nothing, *batches, strict=True)))


def place_entries(line: Line, tables: Tables) -> Entries:
    """In order, within their sections, and each once. What several share serves nobody."""
    entries = joined(tables.entries, Entries)
    tables.entries.clear()
    start = line.positions(entries.start)
    keep = np.flatnonzero((start != NOWHERE) & (entries.size > 0))
    keep = keep[np.argsort(start[keep], kind="stable")]
    start, serves = start[keep], entries.serves[keep]
    size = np.minimum(entries.size[keep], line.ends[line.sections(start)] - start)
    is_first = starts_run(start) | starts_run(size)
    # An entry that only says which table the bytes are in yields to one that knows more.
    group = np.cumsum(is_first) - 1
    known = np.flatnonzero(serves != NOWHERE)
    agreed = np.full(np.count_nonzero(is_first), NOWHERE)
    agreed[group[known]] = serves[known]
    agreed[group[known][agreed[group[known]] != serves[known]]] = NOWHERE
    return Entries(start[is_first], size[is_first], agreed, entries.upkeep[keep[is_first]].astype(np.uint8))


def outside_symbols(entries: Entries, named: Cover) -> Served:
    following = np.append(named.start, np.iinfo(np.int64).max)[last_before(named.start, entries.start) + 1]
    end = np.where(named.find(entries.start) < 0, np.minimum(entries.start + entries.size, following), entries.start)
    return Served(flatten(entries.start, end), entries.serves, entries.upkeep)
