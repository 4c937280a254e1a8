"""Why a new function is there: it was outlined, it is another instance, or a new call pulled it in."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from sizediff.causes.callers import Callers
from sizediff.causes.calls import ADDRESS
from sizediff.causes.changes import Comparison, same_function
from sizediff.causes.findings import Chain, Finding
from sizediff.causes.templates import Templates
from sizediff.model.diff import Change
from sizediff.model.progress import Progress
from sizediff.program.isa.base import JUMP

# Of the callers that shrank, this many are decoded to see whether a new function came out of them.
MAX_CALLERS_EXAMINED = 64
# An outlined function is worth little more than the bytes that its callers lost.
_MOST_SIZE_PER_BYTE_LOST = 8


class Additions:
    def __init__(self, comparison: Comparison, preferred: Collection[Change], progress: Progress) -> None:
        """Of several existing callers, one in `preferred` is charged."""
        self.comparison, self.preferred, self.progress = comparison, preferred, progress
        self.code, self.image = comparison.code[1], comparison.code[1].image
        self.added = [row for row in comparison.rows if row.status == "added"]
        self._templates = Templates(*(side.image.binary for side in comparison.code))
        self._chain = cache(self._find_chain)
        self._reached = cache(self._find_reached)

    def finding(self, row: Change) -> Finding | None:
        if outlined := self._outlined(row):
            return outlined
        instance, chain = self.instantiated(row), None
        # A new template is better explained by whoever needs it, unless existing code asks for several instances.
        if not instance or not instance.counts[0]:
            chain = self._chain(row) or self._beside(row)
        if instance and chain and instance.counts[1] > 1 and len(chain.names) == 2:
            return instance
        return Finding("pulled-in", chain.names[0], "calls", row.delta, chain=chain) if chain else instance

    def instantiated(self, row: Change) -> Finding | None:
        gained = self._templates.gained(row)
        return Finding("instantiated", gained[0], "names", row.delta, gained[1:]) if gained else None

    def reached_from(self, rows: Sequence[Change]) -> list[Change]:
        """The new functions that calls lead to from `rows`, and their neighbours that jump into them."""
        found, pending = dict[Change, None](), [tuple(row.new_indexes) for row in rows if not row.pooled]
        while pending:
            for row in self._reached(pending.pop()).keys() - found.keys():
                found[row] = None
                pending.append(tuple(row.new_indexes))
        if not found:
            return []
        low, high = (pick(self._address(row) for row in found) for pick in (min, max))
        near = [
            row for row in self.added if row not in found and low - row.new * 8 <= self._address(row) <= high + row.new
        ]
        return sorted([*found, *(row for row in near if set(self._hosts(row)) & found.keys())], key=self._address)

    def _address(self, row: Change) -> int:
        return self.image.address(self.image.span_of(row.new_indexes[0]))

    def _find_reached(self, symbols: tuple[int, ...]) -> dict[Change, set[str]]:
        """The new functions that some code goes to, and in which ways."""
        rows, reached = self.comparison.row_of[1], dict[Change, set[str]]()
        for place, role in self.code.transfers(symbols) if self.comparison.decodable else ():
            symbol = self.code.places.definition(place)
            if symbol is not None and symbol in rows and rows[symbol].status == "added":
                reached.setdefault(rows[symbol], set()).add(role)
        return reached

    @cached_property
    def _possible_callers(self) -> Callers:
        wanted = [index for row in self.added for index in row.new_indexes]
        return Callers(self.code, wanted, list(self.comparison.row_of[1]), self.progress)

    def _callers(self, row: Change) -> tuple[list[Change], list[int]]:
        """Unconfirmed: the changed and new functions, and the symbols of those that kept their size."""
        symbols = self._possible_callers.of(row.new_indexes) if self.comparison.decodable else set()
        rows = self.comparison.row_of[1]
        changed = {rows[symbol] for symbol in symbols if symbol in rows} - {row}
        ordered = sorted(changed, key=lambda each: (each not in self.preferred, -each.delta, each.name))
        return ordered, sorted(symbols - rows.keys())

    def _outlined(self, row: Change) -> Finding | None:
        comparison = self.comparison
        existing = [each for each in reversed(self._callers(row)[0]) if each.old]
        if not all(side.available for side in comparison.inlining):
            existing = [each for each in existing if each.delta < 0]
            if -sum(each.delta for each in existing) * _MOST_SIZE_PER_BYTE_LOST < row.new:
                return None
        found: dict[str, list[tuple[Change, int, int]]] = {"dwarf": [], "calls": []}
        for caller in existing[:MAX_CALLERS_EXAMINED]:
            if parts := comparison.parts(caller):
                lost = [part for key, part in parts.items() if same_function(key, row.plain_name)]
                sites = [(caller, len(part.old_sites), len(part.new_sites)) for part in lost]
                found["dwarf"] += [each for each in sites if each[1] > each[2]]
            elif caller.delta < 0:
                for callee, _, _ in comparison.suspects(caller):
                    if callee.places[1] and self.code.places.definition(callee.places[1]) in row.new_indexes:
                        found["calls"].append((caller, callee.counts[0], callee.counts[1]))
        for evidence, cases in found.items():
            if cases:
                callers, old, new = zip(*cases, strict=True)
                return Finding("outlined", row.name, evidence, row.delta, (sum(old), sum(new)), callers=callers)
        return None

    def _find_chain(self, row: Change) -> Chain | None:
        """The shortest way from an existing function, through new ones, to `row`."""
        paths = {row: [row.name]}
        pending = [row]
        for callee in pending:
            changed, unchanged = self._callers(callee)
            for name, symbols in self._existing(changed, unchanged):
                if callee in self._reached(symbols):
                    return Chain([name, *paths[callee]], self._reached(symbols)[callee] != {ADDRESS})
            for caller in changed:
                if (
                    caller.status == "added"
                    and caller not in paths
                    and callee in self._reached(tuple(caller.new_indexes))
                ):
                    paths[caller] = [caller.name, *paths[callee]]
                    pending.append(caller)
        return None

    def _existing(self, changed: list[Change], unchanged: list[int]) -> Iterator[tuple[str, tuple[int, ...]]]:
        yield from ((row.name, tuple(row.new_indexes)) for row in changed if row.status != "added")
        for symbol in unchanged:
            place = self.code.places.resolve(self.image.target(symbol))
            if place.stems:
                yield self.code.places.name(place.stems[0]), (symbol,)

    def _hosts(self, row: Change) -> Iterator[Change]:
        """New functions that `row` jumps or runs into, as the entry points of one assembly routine do."""
        yield from (host for host, roles in self._reached(tuple(row.new_indexes)).items() if JUMP in roles)
        span, rows = self.image.span_of(row.new_indexes[0]), self.comparison.row_of[1]
        if span.size > row.new:
            last = span._replace(offset=span.offset + span.size - 1)
            yield from (rows[each] for each in self.image.symbols_at(last) if each in rows and rows[each] is not row)

    def _beside(self, row: Change) -> Chain | None:
        """Nothing calls it, but the linker could not take the routine that it is an entry of without it."""
        if self._callers(row) != ([], []):
            return None
        span = self.image.span_of(row.new_indexes[0])
        for host in self._hosts(row):
            near = abs(self._address(host) - self._address(row)) <= 2 * (host.new + span.size)
            if near and host.status == "added" and (chain := self._chain(host)):
                return chain
        return None
