"""Gives every byte of a file to one category."""

from itertools import pairwise

import numpy as np

from sizediff.formats.declared import Declared
from sizediff.formats.source import Source
from sizediff.model.binary import CATEGORIES, Section
from sizediff.model.symbols import FUNCTION, Symbols


def account(declared: Declared, symbols: Symbols, source: Source) -> dict[str, int]:
    _refuse_overlaps(declared, source)
    # A block that is a function by any of its names is a function by all.
    is_function = np.zeros(len(symbols), bool)
    is_function[symbols.block[symbols.flags & FUNCTION != 0]] = True
    symbols.flags[is_function[symbols.block]] |= FUNCTION
    accounting = account_sections(declared.sections, symbols)
    for table in declared.tables:
        accounting[table.category] += table.size
    accounting["overhead"] += declared.file_size - sum(accounting.values())
    if min(accounting.values()) < 0:
        raise source.damaged("its parts add up to more than its size")
    return accounting


def account_sections(sections: list[Section], symbols: Symbols) -> dict[str, int]:
    """A section's stored bytes go to its symbols, and the rest to its category."""
    accounting = dict.fromkeys(CATEGORIES, 0)
    stored = np.array([section.file_size for section in sections], np.int64)
    chosen = symbols.one_of_each_block()
    section = symbols.section[chosen]
    # A section may be longer in memory than in the file.
    in_file = np.clip(stored[section] - symbols.offset[chosen], 0, symbols.size[chosen])
    claimed = np.zeros(len(stored), np.int64)
    np.add.at(claimed, section, in_file)
    accounting["functions"] = int(in_file[symbols.flags[chosen] & FUNCTION != 0].sum())
    accounting["data"] = int(in_file.sum()) - accounting["functions"]
    for each, unclaimed in zip(sections, (stored - claimed).tolist(), strict=True):
        accounting[each.category] += unclaimed
    return accounting


def _refuse_overlaps(declared: Declared, source: Source) -> None:
    ranges = [(each.member, each.offset, each.file_size, each.name) for each in declared.sections if each.file_size]
    ranges += [(each.member, each.offset, each.size, each.name) for each in declared.tables if each.size]
    for (member, offset, size, name), following in pairwise(sorted(ranges)):
        if following[0] == member and following[1] < offset + size:
            raise source.damaged(f"{name} and {following[3]} overlap")
