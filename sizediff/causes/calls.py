"""The calls and tail calls that a function makes, and how they changed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import attrgetter
from typing import NamedTuple

from sizediff.model.symbols import UNNAMED
from sizediff.program.disassembly import Body
from sizediff.program.isa.base import BRANCH, CALL, JUMP, SLOT
from sizediff.program.targets import Place, Places

Trait = tuple[str, str]
ADDRESS = "address"
ACCESS = "access"  # the kind of trait that a load or a store is

_KEPT_BODIES = 256
_BOOKKEEPING = re.compile(r"push|pop|nop|int3|endbr|.*sp$|bti|adrp|auipc|it[te]*$")
_STACK = re.compile(r"\b[re]?sp\b|\[[re]bp [+-] \w+\]|\bx29\b")
_COPY = re.compile(r"v?mov|mv|v?ld|v?st|f?[ls][bhwd]u?$")
_FINDS_OWN_ADDRESS = "__x86.get_pc_thunk."
_CONSTANT = re.compile(r"#?-?(?:0x[0-9a-f]+|\d+)")


class Transfer(NamedTuple):
    """A call, a jump out of the function, or the taking of another function's address."""

    place: Place
    role: str  # CALL, JUMP or ADDRESS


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
        self._transfers = lru_cache(_KEPT_BODIES)(lambda symbols: list(self._find_transfers(symbols)))
        self._trait = cache(_trait)

    def body(self, symbols: Sequence[int]) -> Body:
        return self._body(tuple(symbols))

    def transfers(self, symbols: Sequence[int]) -> list[Transfer]:
        return self._transfers(tuple(symbols))

    def _find_transfers(self, symbols: Sequence[int]) -> Iterator[Transfer]:
        body = self.body(symbols)
        for each in filter(attrgetter("targets"), body.instructions):
            if each.role in (CALL, JUMP, BRANCH):
                target = each.targets[0]
                if not body.holds(target) or (each.role == CALL and target.address == body.ranges[0][0]):
                    place = self.places.resolve(target)
                    known = bool(place.stems) or place.symbol is not None
                    if place.is_code and known and not "".join(place.stems[:1]).startswith(_FINDS_OWN_ADDRESS):
                        yield Transfer(place, CALL if each.role == CALL else JUMP)
            elif not body.holds(target := each.targets[-1]):
                place = self.places.resolve(target)
                plain = target.literal is None or self.places.is_plain_address(target, place)
                if place.is_code and place.stems and not place.offset and plain:
                    yield Transfer(place, ADDRESS)

    def callees(self, symbols: Sequence[int]) -> Iterator[tuple[str, Place]]:
        """One for each call or tail call, with its stem."""
        own = {self.image.stem(self.image.symbols.names[symbol]) for symbol in symbols}
        for place, role in self.transfers(symbols):
            stem = place.stems[0] if place.stems else self.image.stem(self.image.symbols.names[place.symbol or 0])
            if stem != UNNAMED and (role == CALL or (role == JUMP and not place.offset and stem not in own)):
                yield stem, place

    def variables(self, symbols: Sequence[int]) -> set[str]:
        """The keys of the variables that a function names. Inlining keeps these, whatever it does to the code."""
        places = (
            self.places.resolve(target)
            for each in self.body(symbols).instructions
            if each.targets and each.role not in (CALL, JUMP, BRANCH)
            for target in each.targets
        )
        writable = (each for each in places if not each.span or self.image.sections[each.span.section].writable)
        return {self.places.key(each.stems[0]) for each in writable if each.stems}

    def traits(self, symbols: Sequence[int], beyond: tuple["Code", Sequence[int]] | None = None) -> Counter[Trait]:
        """What of a function would survive its being inlined: its operations, their constants, and its calls.

        With `beyond`, only those that it has more of than that other function.
        """
        traits, distinct = self._tally(symbols)
        if beyond:
            calls, others = beyond[0]._tally(beyond[1])
            traits.subtract(calls)
            distinct.subtract(others)
        for instruction, count in distinct.items():
            if count and (trait := self._trait(*instruction)):
                traits[trait] += count
        return +traits

    def _tally(self, symbols: Sequence[int]) -> tuple[Counter[Trait], Counter[tuple[str, str, str]]]:
        calls = Counter((CALL, self.places.key(stem)) for stem, _ in self.callees(symbols))
        return calls, Counter(map(attrgetter("mnemonic", "operands", "role"), self.body(symbols).instructions))


def _trait(mnemonic: str, operands: str, role: str) -> Trait | None:
    mnemonic = mnemonic.removeprefix("c.").removesuffix(".w")
    if role:
        return (BRANCH, "") if role == BRANCH else None
    if _BOOKKEEPING.match(mnemonic) or _STACK.search(operands):
        return None
    last = operands.rpartition(" ")[2]
    if _CONSTANT.fullmatch(last):
        return mnemonic, last
    if SLOT not in operands and not _COPY.match(mnemonic):
        return mnemonic, ""
    return (ACCESS, mnemonic) if "[" in operands or "(" in operands else None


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
