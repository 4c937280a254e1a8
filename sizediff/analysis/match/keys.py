"""Gives each symbol a key that means the same in both builds, and cancels the keys that did not change."""

from itertools import count

import numpy as np

from sizediff.analysis.match.side import UNSEEN, Side, Sides
from sizediff.model.symbols import FUNCTION, Column
from sizediff.names.demangle import demangle
from sizediff.names.unstable import POOL_NAMES, may_hold_lambda, without_lambda_numbers, without_version


def changed_keys(sides: Sides) -> list[str]:
    """Sets each side's `active` and `key`. Key `k` has the text `result[k // 2]`, and is odd for a function."""
    texts = sides[0].stems + sides[1].stems
    first_use: dict[str, int] = {}
    stem_ids = np.fromiter(map(first_use.setdefault, texts, count()), np.int64, len(texts))
    del first_use
    for side, ids in zip(sides, np.split(stem_ids, [len(sides[0].stems)]), strict=True):
        side.active = np.arange(len(ids))
        side.key = 2 * ids + (side.binary.symbols.flags & FUNCTION)
    _cancel(sides, 2 * len(texts))
    texts = _loosen(sides, texts)
    _cancel(sides, 2 * len(texts))
    return texts


def _loosen(sides: Sides, texts: list[str]) -> list[str]:
    """Renumbers the keys, putting a demangled name in place of each stem that can't be trusted to stay."""
    in_old, in_new = np.zeros((2, len(texts)), bool)
    in_old[sides[0].key // 2] = in_new[sides[1].key // 2] = True
    ids: dict[str, int] = {}
    renumbered = np.zeros(len(texts), np.int64)
    for side, chosen, loose in (
        (sides[0], in_old & in_new, _paired_key),
        (sides[0], in_old & ~in_new, _loose_key),
        (sides[1], in_new & ~in_old, _loose_key),
    ):
        prefix = side.binary.name_prefix
        stems = map(texts.__getitem__, np.flatnonzero(chosen).tolist())
        renumbered[chosen] = [ids.setdefault(loose(stem, prefix), len(ids)) for stem in stems]
    for side in sides:
        side.key = 2 * renumbered[side.key // 2] + side.key % 2
    return list(ids)


def _paired_key(stem: str, prefix: str) -> str:
    if may_hold_lambda(stem):
        text = demangle(stem, prefix)
        if (loose := without_lambda_numbers(text)) != text:
            return loose
    # The NUL keeps a raw name apart from a demangled one of the same spelling.
    return stem if stem in POOL_NAMES or stem == UNSEEN else stem + "\0"


def _loose_key(stem: str, prefix: str) -> str:
    if stem in POOL_NAMES:
        return stem
    return without_lambda_numbers(demangle(without_version(stem), prefix))


def _cancel(sides: Sides, key_count: int) -> None:
    """Drops the keys whose symbols have the same sizes, places and aliases on both sides."""
    sums = [_fingerprints(side, key_count) for side in sides]
    changed = sums[0] != sums[1]
    for side in sides:
        changed[side.key[side.kept[side.active]]] = True
    # A block is kept or dropped with all its names, and a key with all its blocks.
    aliased = []
    for side in sides:
        block = side.binary.symbols.block[side.active]
        shared = np.bincount(block)[block] > 1
        aliased.append((side.key[shared], block[shared], len(side.stems)))
    spreading = True
    while spreading:
        spreading = False
        for key, block, block_count in aliased:
            touched = np.zeros(block_count, bool)
            touched[block[changed[key]]] = True
            reached = key[touched[block] & ~changed[key]]
            changed[reached] = True
            spreading |= len(reached) > 0
    for side in sides:
        left = changed[side.key]
        side.active, side.key = side.active[left], side.key[left]


def _fingerprints(side: Side, key_count: int) -> Column:
    """For each key, a 64-bit sum over its symbols that does not depend on their order."""
    symbols, active = side.binary.symbols, side.active
    block = symbols.block[active]
    aliases = np.zeros(len(symbols), np.uint64)
    np.add.at(aliases, block, _mix(side.key + 1))
    place = side.origin[active].astype(np.int64) * 4 + side.storage[active]
    sums = np.zeros(key_count, np.uint64)
    np.add.at(
        sums, side.key, _mix(_mix(aliases[block] + symbols.size[active].astype(np.uint64)) + place.astype(np.uint64))
    )
    return sums


def _mix(values: Column) -> Column:
    """The finishing step of the SplitMix64 generator."""
    mixed = values.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed
