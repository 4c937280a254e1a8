"""Gives each symbol a key that means the same in both builds, and cancels the keys that did not change."""

import numpy as np

from sizediff.analysis.match.side import Side, Sides
from sizediff.model.columns import Column, classes, mix, order_of
from sizediff.model.symbols import FUNCTION
from sizediff.names.demangle import demangle_all
from sizediff.names.keys import match_keys
from sizediff.names.unstable import all_without_lambda_numbers, may_hold_lambda

_CHUNK = 2000  # names held as text at a time
_MAX_ALIAS_ROUNDS = 20


def key_by_stem(sides: Sides) -> int:
    """Sets each side's `key` to twice the number of its stem, plus one for a function. Returns the count of stems."""
    examples, stem_ids = classes(np.concatenate([side.stem_hash for side in sides]))
    for side, ids in zip(sides, np.split(stem_ids, [len(sides[0].active)]), strict=True):
        side.key = 2 * ids + (side.binary.symbols.flags & FUNCTION)
    return len(examples)


def loosen(sides: Sides, stem_count: int) -> list[str]:
    """Renumbers the keys, putting a demangled name in place of each stem that can't be trusted to stay.

    Key `k` then has the text `result[k // 2]`: a pool's name, a demangled name, or a raw stem followed by a NUL.
    """
    example = np.full((2, stem_count), -1)
    for number, side in enumerate(sides):
        example[number, side.key // 2] = side.active
    in_old, in_new = example[0] >= 0, example[1] >= 0
    paired = in_old & in_new
    paired[sides[0].key[sides[0].stems.is_rust[sides[0].active]] // 2] = False  # alike, but for their hashes
    ids: dict[str, int] = {}
    renumbered = np.zeros(stem_count, np.int64)
    for number, mask, is_paired in ((0, paired, True), (0, in_old & ~paired, False), (1, in_new & ~in_old, False)):
        side, chosen = sides[number], np.flatnonzero(mask)
        chosen = chosen[order_of(example[number, chosen])]  # the string table's order is the quickest to read in
        for first in range(0, len(chosen), _CHUNK):
            stem_ids = chosen[first : first + _CHUNK]
            texts = _texts(side, example[number, stem_ids], is_paired)
            renumbered[stem_ids] = [ids.setdefault(text, len(ids)) for text in texts]
    for side in sides:
        side.key = 2 * renumbered[side.key // 2] + side.key % 2
    return list(ids)


def _texts(side: Side, indexes: Column, is_paired: bool) -> list[str]:
    stems, prefix = side.stems.take(indexes).texts(), side.binary.name_prefix
    if is_paired:
        texts = [stem + "\0" for stem in stems]
        hinted = [at for at, stem in enumerate(stems) if may_hold_lambda(stem)]
        demangled = demangle_all([stems[at] for at in hinted], prefix)
        for at, text, loose in zip(hinted, demangled, all_without_lambda_numbers(demangled), strict=True):
            if loose != text:
                texts[at] = loose
    else:
        texts = match_keys(stems, prefix)
    for at in np.flatnonzero(side.stems.pool[indexes] >= 0).tolist():
        texts[at] = stems[at]
    return texts


def cancel(sides: Sides, key_count: int) -> None:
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
    for _ in range(_MAX_ALIAS_ROUNDS):
        before = np.count_nonzero(changed)
        for key, block, block_count in aliased:
            touched = np.zeros(block_count, bool)
            touched[block[changed[key]]] = True
            changed[key[touched[block]]] = True
        if np.count_nonzero(changed) == before:
            break
    else:  # keeping too many only costs time
        for key, _, _ in aliased:
            changed[key] = True
    for side in sides:
        left = changed[side.key]
        side.active, side.key = side.active[left], side.key[left]


def _fingerprints(side: Side, key_count: int) -> Column:
    """For each key, a 64-bit sum over its symbols that does not depend on their order."""
    symbols, active = side.binary.symbols, side.active
    block = symbols.block[active]
    aliases = np.zeros(len(symbols), np.uint64)
    np.add.at(aliases, block, mix(side.key + 1))
    place = side.origin[active].astype(np.int64) * 4 + side.storage[active]
    sums = np.zeros(key_count, np.uint64)
    np.add.at(
        sums, side.key, mix(mix(aliases[block] + symbols.size[active].astype(np.uint64)) + place.astype(np.uint64))
    )
    return sums
