"""Chooses among the names of the same bytes."""

import numpy as np

from sizediff.model.columns import Column, order_of
from sizediff.model.names import Names
from sizediff.model.symbols import LOCAL, SECONDARY, UNTYPED, WEAK, Symbols
from sizediff.names.stems import Stems, find_stems
from sizediff.names.unstable import stem_rule

# The fields of a precedence, from the least significant: the name's length, its rank, and two flags.
_RANK_SHIFT, _PIECE, _POOLED = 40, 1 << 46, 1 << 47
WORST_PRECEDENCE = 1 << 48


def rank(flags: Column) -> Column:
    """Lower for the better kind of symbol: strong, then local, then weak, then untyped, then an inner entry."""
    flags = flags.astype(np.int64)
    ranks: Column = (flags & (SECONDARY | UNTYPED)) + 2 * (flags & WEAK != 0) + (flags & LOCAL != 0)
    return ranks


def precedence(names: Names, stems: Stems, flags: Column) -> Column:
    """Lower for the better name: not numbered by the compiler, then whole before piece, by rank, then the shorter."""
    kind = np.where(stems.pool >= 0, _POOLED, 0) | np.where(names.ends != stems.parts.ends, _PIECE, 0)
    order: Column = kind | rank(flags) << _RANK_SHIFT | names.ends - names.starts
    return order


def by_precedence(names: Names, group: Column, precedences: Column, alphabetical: Column | bool = True) -> Column:
    """The order of `names` by group, then by precedence, then, where `alphabetical` is set, by their text."""
    order = np.lexsort((precedences, group))
    group, precedences = group[order], precedences[order]
    tied = np.zeros(len(order) + 1, np.int8)
    tied[1:-1] = (group[1:] == group[:-1]) & (precedences[1:] == precedences[:-1])
    tied[:-1] &= np.broadcast_to(alphabetical, len(order))[order]
    listed = order.data
    runs = np.flatnonzero(np.diff(tied)).reshape(-1, 2).tolist()
    resorted = [
        at for first, last in runs for at in sorted(listed[first : last + 1], key=lambda at: _sort_text(names[at]))
    ]
    order[(tied[:-1] | tied[1:]) != 0] = resorted
    return order


def _sort_text(name: str) -> str:
    """GCC gives a function with a pack, `J`, an alias that has `I` there, and which LLVM can't demangle."""
    return name.replace("J", "H") if "Dp" in name else name


def best_first(symbols: Symbols, group: Column) -> Column:
    """All symbols, ordered by `group` (such as their block or position), and within a group the best name first."""
    order = order_of(group)
    same = group[order[1:]] == group[order[:-1]]
    places = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if len(places):
        rivals = order[places]
        names = symbols.names.take(rivals)
        precedences = precedence(names, find_stems(names, stem_rule(symbols.names)), symbols.flags[rivals])
        order[places] = rivals[by_precedence(names, group[rivals], precedences)]
    return order


def best_symbols(symbols: Symbols) -> Column:
    """The symbol with the best name of each block, in the order of the blocks' numbers."""
    order = best_first(symbols, symbols.block)
    leads: Column = order[np.diff(symbols.block[order], prepend=-1) != 0]
    return leads
