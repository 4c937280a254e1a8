"""The calls and tail calls that a function makes, and how they changed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sizediff.explain.disassembly import Body
from sizediff.explain.isa.base import BRANCH, CALL, DATA, JUMP, RETURN, SLOT
from sizediff.explain.places import Place, Places
from sizediff.model.symbols import UNNAMED

_KEPT_BODIES = 256
_STACK_OR_FILLER = re.compile(r"push|pop|nop|int3|endbr|c\.(?:nop|.*sp)|bti|[pa][au][ct]i[ab]sp")
_STACK_OPERAND = re.compile(r"\b[re]?(?:sp|bp)\b|\bx29\b")
_CONSTANT = re.compile(r"#?-?(?:0x[0-9a-f]+|\d+)")


class Transfer(NamedTuple):
    """A call or a jump that leaves the function, or calls it again."""

    place: Place
    is_call: bool


@dataclass
class Callee:
    stem: str
    places: list[Place | None]  # in the old build and in the new
    counts: list[int]

    @property
    def delta(self) -> int:
        return self.counts[1] - self.counts[0]


class Code:
    """The decoded functions of one build."""

    def __init__(self, places: Places) -> None:
        self.places, self.image = places, places.image
        self._body = lru_cache(_KEPT_BODIES)(lambda symbols: places.disassembler.function(symbols))

    def body(self, symbols: Sequence[int]) -> Body:
        return self._body(tuple(symbols))

    def transfers(self, symbols: Sequence[int]) -> Iterator[Transfer]:
        body = self.body(symbols)
        for each in body.instructions:
            if each.role in (CALL, JUMP, BRANCH) and each.targets:
                label = body.label(each.targets[0])
                if label is None or (label == (0, 0) and each.role == CALL):
                    place = self.places.resolve(each.targets[0])
                    if place.is_code and (place.stems or place.symbol is not None):
                        yield Transfer(place, each.role == CALL)

    def callees(self, symbols: Sequence[int]) -> Iterator[tuple[str, Place]]:
        """One for each call or tail call, with its stem."""
        own = {self.image.stem(self.image.symbols.names[symbol]) for symbol in symbols}
        for place, is_call in self.transfers(symbols):
            stem = place.stems[0] if place.stems else self.image.stem(self.image.symbols.names[place.symbol or 0])
            if stem != UNNAMED and (is_call or (not place.offset and stem not in own)):
                yield stem, place

    def traits(self, symbols: Sequence[int]) -> Counter[tuple[str, str]]:
        """What of a function would survive its being inlined: its operations, their constants, and its calls."""
        traits = Counter((CALL, self.places.key(stem)) for stem, _ in self.callees(symbols))
        for each in self.body(symbols).instructions:
            mnemonic, operands = each.mnemonic, each.operands
            if each.role in (CALL, JUMP, RETURN, DATA) or _STACK_OR_FILLER.match(mnemonic):
                continue
            last = operands.rpartition(" ")[2]
            constant = last if _CONSTANT.fullmatch(last) else ""
            in_memory = "[" in operands or "(" in operands or SLOT in operands
            copies = mnemonic in ("mov", "movs", "mv", "c.mv") and not constant and not in_memory
            if not copies and not _STACK_OPERAND.search(operands):
                traits[(BRANCH, "") if each.role else (mnemonic.removeprefix("c.").removesuffix(".w"), constant)] += 1
        return traits


def compare_calls(sides: Sequence[Code], symbols: Sequence[Sequence[int]], renames: dict[str, str]) -> list[Callee]:
    """`renames` gives the new key of each renamed function."""
    found: dict[str, Callee] = {}
    keys_by_alias: dict[str, str] = {}
    for number, (side, indexes) in enumerate(zip(sides, symbols, strict=True)):
        for stem, place in side.callees(indexes):
            key = side.places.key(stem)
            if not number:
                key = renames.get(key, key)
                keys_by_alias |= dict.fromkeys(place.stems if key not in found else (), key)
            elif key not in found:  # the best of a folded function's names may be another in the next build
                key = next((keys_by_alias[each] for each in place.stems if each in keys_by_alias), key)
            callee = found.setdefault(key, Callee(stem, [None, None], [0, 0]))
            callee.stem, callee.places[number] = stem, place
            callee.counts[number] += 1
    return list(found.values())
