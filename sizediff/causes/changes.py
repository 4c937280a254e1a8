"""What the debug info, or else the calls, say about a function that both builds have."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache, cached_property

from sizediff.causes.calls import ACCESS, Callee, Code, Trait, compare_calls
from sizediff.causes.findings import Finding
from sizediff.causes.inlining import Inlining, compare_makeups
from sizediff.model.binary import Notice
from sizediff.model.diff import Change
from sizediff.model.explanation import OWN_CODE, UNDESCRIBED, Part
from sizediff.names.signature import split, unqualified
from sizediff.program.disassembly import can_decode
from sizediff.program.image import Image
from sizediff.program.targets import Places

# A vanished call shows inlining only if the caller gained this share of the callee's traits, or little else.
LEAST_RESEMBLANCE = 0.4
# Unrolling, and what is inlined into it in turn, can make a copy larger than the original, but not without bound.
MOST_GROWTH_PER_COPY = 4
_MOST_BYTES_PER_CALL = 48  # arguments, the call, and saving registers around it


class Comparison:
    """Two builds for one architecture, and the rows that differ between them."""

    def __init__(
        self, images: Sequence[Image], rows: list[Change], demangler: str, warnings: list[Notice], stack: ExitStack
    ) -> None:
        self.places = Places(images[0], demangler), Places(images[1], demangler)
        self.code = [Code(each) for each in self.places]
        self.inlining = [Inlining(each, warnings, stack) for each in self.places]
        self.decodable = all(can_decode(image.binary) for image in images)
        self.rows = [row for row in rows if row.kind == "function" and not row.pooled]
        self.parts, self.calls = cache(self._parts), cache(self._calls)

    @cached_property
    def row_of(self) -> tuple[dict[int, Change], dict[int, Change]]:
        """On each side, the row that is charged for a symbol, if that row changed."""
        return (
            {index: row for row in self.rows if row.old for index in row.old_indexes},
            {index: row for row in self.rows if row.new for index in row.new_indexes},
        )

    @cached_property
    def _renames(self) -> dict[str, str]:
        def key(side: int, index: int) -> str:
            image = self.places[side].image
            return self.places[side].key(image.stem(image.symbols.names[index]))

        return {key(0, row.old_indexes[0]): key(1, row.new_indexes[0]) for row in self.rows if row.old_name}

    @cached_property
    def _removed(self) -> dict[str, list[Change]]:
        by_name = defaultdict(list)
        for row in self.rows:
            if row.status == "removed":
                by_name[unqualified(row.plain_name)].append(row)
        return by_name

    def _parts(self, row: Change) -> dict[str, Part]:
        if row.pooled or not all(side.available for side in self.inlining):
            return {}
        symbols = (row.old_indexes if row.old else (), row.new_indexes if row.new else ())
        old, new = (side.makeup(indexes) for side, indexes in zip(self.inlining, symbols, strict=True))
        return compare_makeups(self.inlining, old, new, (row.old, row.new)) if old and new else {}

    def _calls(self, row: Change) -> list[Callee]:
        if row.pooled or not self.decodable:
            return []
        return compare_calls(self.code, (row.old_indexes, row.new_indexes), self._renames)

    def callee_name(self, callee: Callee) -> str:
        return self.places[bool(callee.counts[1])].name(callee.stem)

    def findings(self, row: Change) -> Iterator[Finding]:
        parts = self.parts(row)
        return self._from_parts(row, parts) if parts else self._from_calls(row)

    def _from_parts(self, row: Change, parts: dict[str, Part]) -> Iterator[Finding]:
        calls = [(self.places[1].key(callee.stem), callee.delta) for callee in self.calls(row) if callee.delta]
        own = parts[OWN_CODE].delta
        for key, part in parts.items():
            if key in (OWN_CODE, UNDESCRIBED):
                continue
            sites, delta = (len(part.old_sites), len(part.new_sites)), part.delta
            more_calls = sum(change for name, change in calls if same_function(key, name))
            swapped = more_calls * (sites[1] - sites[0]) < 0
            if swapped and own * delta < 0 and abs(own) <= min(abs(delta) - 1, _MOST_BYTES_PER_CALL * abs(more_calls)):
                delta, own = delta + own, 0  # the code that set up the calls went with them
            gone = [each.old for each in self._removed.get(unqualified(key), ()) if same_function(key, each.plain_name)]
            kind = "outlined" if swapped and more_calls > 0 else "inlined"
            yield Finding(kind, part.name, "dwarf", delta, sites, sum(gone) * (sites[1] > sites[0]))
        yield Finding("own-code", row.name, "dwarf", own)

    def _from_calls(self, row: Change) -> Iterator[Finding]:
        """Growth goes to the callees whose calls vanished, and shrinkage to those whose calls appeared."""
        suspects = self.suspects(row)
        if not suspects:
            return
        weights = [abs(callee.delta) * size for callee, size, _ in suspects]
        left = min(abs(row.delta), MOST_GROWTH_PER_COPY * sum(weights))
        for number, (callee, size, gone) in enumerate(suspects):
            share = left * weights[number] // sum(weights[number:])
            left -= share
            counts, name = (callee.counts[0], callee.counts[1]), self.callee_name(callee)
            if row.delta > 0:
                yield Finding("inlined", name, "calls", share, counts, size * gone)
            else:
                yield Finding("outlined", name, "calls", -share, counts)

    def suspects(self, row: Change) -> list[tuple[Callee, int, bool]]:
        """The callees that went into a function or came out of it, each with its size and whether it is gone."""
        side = int(row.delta < 0)  # where the calls are
        callees = [callee for callee in self.calls(row) if callee.delta * row.delta < 0]
        if not callees:
            return []
        own = (row.old_indexes, row.new_indexes)
        code, found = self.code[side], []
        variables = cache(lambda: self.code[1 - side].variables(own[1 - side]))
        gained = self.code[1 - side].traits(own[1 - side], beyond=(code, own[side]))
        # A call that gave way to one of an overload, or of another instance, was only redirected.
        redirected = {
            unqualified(self.places[0].key(each.stem)) for each in self.calls(row) if each.delta * row.delta > 0
        }
        for callee in callees:
            place = callee.places[side]
            symbol = code.places.definition(place) if place else None
            if symbol is None or symbol in own[side]:
                continue
            known = self.row_of[side].get(symbol)
            symbols = (known.old_indexes, known.new_indexes)[side] if known else [symbol]
            traits, name = code.traits(symbols), unqualified(code.places.key(callee.stem))
            forwards = any(kind == "call" and unqualified(key) == name for kind, key in traits)
            if (name not in redirected or forwards) and _resembles(traits, gained):
                used = code.variables(symbols)
                if used and used.isdisjoint(variables()):
                    continue
                size = (known.old, known.new)[side] if known else code.image.span_of(symbol).size
                found.append((callee, size, known is not None and known.status == "removed"))
        return found


def _resembles(traits: Counter[Trait], gained: Counter[Trait]) -> bool:
    if not traits:
        return False  # it only passes values on, which leaves nothing to know it by
    if any(kind != ACCESS for kind, _ in traits):  # all code loads and stores, so those count only as a last resort
        traits, gained = (Counter({key: n for key, n in each.items() if key[0] != ACCESS}) for each in (traits, gained))
    of_callee = (traits & gained).total() / traits.total()
    of_gain = sum(count for trait, count in gained.items() if trait in traits) / max(gained.total(), 1)
    return of_callee >= LEAST_RESEMBLANCE or of_gain >= 2 * LEAST_RESEMBLANCE


def same_function(debug_name: str, name: str) -> bool:
    """Debug info may give a name without its parameters."""
    if debug_name == name or split(debug_name).tail:
        return debug_name == name
    return split(debug_name).template == split(name).template
