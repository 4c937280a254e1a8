"""What every judge hands over."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


class Symbols:
    """Aliases count as one, and go by the name that is listed last."""

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self.all = list(symbols)
        largest = {each.start: each for each in sorted(self.all, key=lambda each: each.size) if each.size}
        self._starts = sorted(largest)
        self._ordered = [largest[start] for start in self._starts]

    def at(self, address: int) -> Symbol | None:
        """The innermost that holds an address."""
        index = bisect_right(self._starts, address)
        nearby = reversed(self._ordered[max(index - 4, 0) : index])
        return next((each for each in nearby if address < each.start + each.size), None)


Pair = tuple[Symbol, Symbol | str]  # a text is the name of an import


@dataclass
class Truth:
    symbols: Symbols
    pairs: dict[Pair, str] = field(default_factory=dict)  # each with its evidence
    unjudged: set[Symbol] = field(default_factory=set)  # the judge can't tell what these refer to
    thread_local: int = 0  # references to thread-local variables, which have no addresses

    def add(self, where: int, to: int | str, evidence: str) -> None:
        source, target = self.symbols.at(where), to if isinstance(to, str) else self.symbols.at(to)
        if source and target and source != target:
            self.pairs.setdefault((source, target), f"{where:#x} {evidence}")
