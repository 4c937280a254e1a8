"""Decides for many ranges at once whether they are the same in two builds, but for where things lie.

Two ranges are the same if their bytes are, once the references are blanked, and if each reference leads to the same
place: the same offset from the same name, or nameless bytes that are in turn the same. The table of references is not
exact, so what seems to differ gets a second look, from `numbers` and `doubts`.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sizediff.equivalence.doubts import Doubts
from sizediff.equivalence.links import Link, Links, Pair, Pairs, open_links
from sizediff.equivalence.numbers import differing_offsets, may_hold_unlisted, readings
from sizediff.equivalence.side import Side
from sizediff.model.columns import Column, classes, mix
from sizediff.model.facts import NOBODY
from sizediff.program.targets import Place

# How far nameless data and code are followed into more of the same.
_MAX_DEPTH = 6


class Judge:
    def __init__(self, old: Side, new: Side) -> None:
        self.sides, self.doubts = (old, new), Doubts(old, new)

    @cached_property
    def unmoved(self) -> bool:
        """Whether every section and symbol is where it was."""
        images = [side.image for side in self.sides]
        layouts = [[(each.address, each.size) for each in image.sections if each.loaded] for image in images]
        columns = [(each.symbols.offset, each.symbols.extent, each.symbols.names.hashes()) for each in images]
        return layouts[0] == layouts[1] and all(map(np.array_equal, *columns))

    def differing(self, pairs: Pairs, depth: int = 0) -> Column:
        """A mask over the pairs."""
        links = open_links(self.sides, pairs)
        differs = self.differing_bytes(pairs, links, depth)
        for link in self.suspects(links.take(~differs[links.pair]), depth):
            if not differs[link.pair] and self.doubts.is_change(pairs.at(link.pair), link):
                differs[link.pair] = True
        return differs

    def differing_bytes(self, pairs: Pairs, links: Links, depth: int = 0) -> Column:
        old, new = self.sides
        differs: Column = old.digests(pairs.old, pairs.size) != new.digests(pairs.new, pairs.size)
        lone = links.take(links.is_lone)
        is_doubtful = differs & may_hold_unlisted(old, pairs.old)
        is_doubtful[lone.pair] = True
        for index in np.flatnonzero(is_doubtful).tolist():
            differs[index] = len(self.changed_bytes(pairs.at(index), lone.of(index), depth)) > 0
        return differs

    def changed_bytes(self, pair: Pair, lone: Links, depth: int = 0) -> Column:
        """Their offsets. `lone` are the references that only one side has."""
        offsets = differing_offsets(self.sides, pair, lone)
        for start, width, was, now in readings(self.sides, pair, offsets, lone):
            names = np.zeros(len(start), np.int32)
            moved = start[~self._lead_elsewhere((was, now), (names, names), depth)]
            offsets = np.setdiff1d(offsets, moved[:, None] + np.arange(width))
        return offsets

    def suspects(self, links: Links, depth: int = 0) -> Iterator[Link]:
        """Those that seem to lead elsewhere now."""
        old, new = (side.table for side in self.sides)
        is_suspect = links.is_lone
        _, _, was, now = links.take(~is_suspect)
        is_suspect[~is_suspect] = self._lead_elsewhere(
            (old.to[was], new.to[now]), (old.name[was], new.name[now]), depth
        )
        return links.take(is_suspect).each()

    def _lead_elsewhere(self, to: tuple[Column, Column], name: tuple[Column, Column], depth: int) -> Column:
        """For targets as the table has them. Each distinct pair is judged once."""
        examples, example_of = classes(mix(mix(mix(mix(to[0]) ^ mix(name[0] + 1)) + mix(to[1])) ^ mix(name[1] + 1)))
        to, name = (to[0][examples], to[1][examples]), (name[0][examples], name[1][examples])
        nodes = [np.where(name[at] == 0, side.nodes_at(to[at]), NOBODY) for at, side in enumerate(self.sides)]
        subjects = [side.subject[node] for side, node in zip(self.sides, nodes, strict=True)]
        is_nameless = (np.minimum(*nodes) != NOBODY) & (np.maximum(*subjects) == NOBODY)
        elsewhere = np.zeros(len(examples), bool)
        for index in np.flatnonzero(~is_nameless).tolist():
            old, new = (side.place(int(to[at][index]), int(name[at][index])) for at, side in enumerate(self.sides))
            is_one = subjects[0][index] == subjects[1][index] != NOBODY
            if old.offset != new.offset or not (is_one or self._share_a_name(old, new)):
                is_nameless[index] = all(map(Side.may_be_nameless, self.sides, (old, new)))
                elsewhere[index] = True
        elsewhere[is_nameless] = self._differing_nameless(to[0][is_nameless], to[1][is_nameless], depth)
        found: Column = elsewhere[example_of]
        return found

    def _share_a_name(self, old: Place, new: Place) -> bool:
        """Which of its aliases stands for a function may differ, and an import may now be defined."""
        if not set(old.stems).isdisjoint(new.stems):
            return True
        keys = [set(map(side.targets.key, place.stems)) for side, place in zip(self.sides, (old, new), strict=True)]
        return not keys[0].isdisjoint(keys[1])

    def _differing_nameless(self, was: Column, now: Column, depth: int) -> Column:
        if not len(was) or depth >= _MAX_DEPTH:
            return np.zeros(len(was), bool)
        old, new = self.sides
        strings = np.minimum(old.string_sizes(was), new.string_sizes(now))
        size = np.where(strings > 0, strings, np.minimum(old.rooms(was), new.rooms(now)))
        size = np.minimum(size, np.maximum(old.stored(was), new.stored(now)))
        tags = np.minimum(old.tags(was), new.tags(now))
        differs = self.differing(Pairs(was - tags, now - tags, size + tags), depth + 1)
        # Nothing else tells one place in zero-filled memory, or in a linker's tables, from another.
        is_blank = size == 0
        if is_blank.any() and self.unmoved:
            differs[is_blank] = (was != now)[is_blank]
        return differs
