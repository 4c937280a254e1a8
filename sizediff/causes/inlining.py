"""Splits a function's bytes by the outermost inlined callee, from DWARF."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from sizediff.model.binary import Notice
from sizediff.model.explanation import OWN_CODE, UNDESCRIBED, Part
from sizediff.model.facts import NOBODY, Site
from sizediff.program.debug_info import DwarfDebugInfo
from sizediff.program.targets import Places


@dataclass
class Makeup:
    """One build of a function, by callee."""

    sizes: Counter[str] = field(default_factory=Counter)
    sites: defaultdict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))


class Inlining:
    """The debug info of one build."""

    def __init__(self, places: Places, warnings: list[Notice], stack: ExitStack) -> None:
        self.places, self.image, self.warnings = places, places.image, warnings
        self._debug = DwarfDebugInfo(self.image.binary, stack)
        self.available = self._debug.available
        self.stems: dict[str, str] = {}  # of the callees, by key

    def makeup(self, symbols: Sequence[int]) -> Makeup | None:
        """None if the debug info doesn't describe the function."""
        makeup, seen = Makeup(), set[int]()
        for piece in self.image.pieces(list(symbols)):
            self._add(makeup, piece, seen)
        self.warnings += [each for each in self._debug.warnings if each not in self.warnings]
        return None if makeup.sizes.keys() == {UNDESCRIBED} else makeup

    def _add(self, makeup: Makeup, piece: int, seen: set[int]) -> None:
        frames, keys = self._debug.frames(piece), dict[int, str]()
        for frame in frames:
            if frame.parent == NOBODY:
                key = OWN_CODE
            elif (key := keys[frame.parent]) == OWN_CODE:
                stem = self.image.binary.name_prefix + frame.callee
                key = self.places.key(stem)
                self.stems[key] = stem
                if frame.id not in seen:  # one call can reach into several pieces
                    seen.add(frame.id)
                    makeup.sites[key].append(frame.call or Site(None, None))
            keys[frame.id] = key
            makeup.sizes[key] += frame.size
        if rest := int(self.image.symbols.size[piece]) - sum(frame.size for frame in frames):
            makeup.sizes[UNDESCRIBED] += rest

    def name(self, key: str) -> str | None:
        if key not in self.stems:
            return None
        name = self.places.name(self.stems[key])
        return name.removeprefix(self.image.binary.name_prefix) if name == self.stems[key] else name


def compare_makeups(sides: Sequence[Inlining], old: Makeup, new: Makeup, sizes: Sequence[int]) -> dict[str, Part]:
    """The parts by their callees' keys, largest change first. They sum to `sizes`, a row's old and new."""
    parts = {}
    for key in {OWN_CODE, *old.sizes, *new.sizes}:
        name = sides[1].name(key) or sides[0].name(key) or key
        parts[key] = Part(name, old.sizes[key], new.sizes[key], old.sites[key], new.sites[key])
    if [old.sizes.total(), new.sizes.total()] != list(sizes):
        return {}  # some of its bytes are charged to another of their names
    return dict(sorted(parts.items(), key=lambda each: (-each[1].delta, each[1].name)))
