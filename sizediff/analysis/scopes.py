"""What each kind of budget covers in one comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sizediff.analysis.compare import match_slices
from sizediff.analysis.regions import lay_out
from sizediff.analysis.selection import NameIndex
from sizediff.errors import InputError
from sizediff.model.binary import Binary, Section
from sizediff.model.budgets import Budget, Config
from sizediff.model.diff import Change, Diff, Sizes
from sizediff.model.symbols import FUNCTION, Column
from sizediff.names.patterns import Glob, Pattern


@dataclass
class Scope:
    figures: Sequence[Sizes]  # one sum, or one a function
    in_old: bool  # whether that side has anything that the budget names
    in_new: bool
    covers_row: Callable[[Change], bool]
    covers_section: Callable[[Section], bool] = lambda _: False
    sizes: Sequence[Sizes] | None = None  # for max-size, where those are not the figures
    capacity: int = 0  # what a percentage in max-size is taken of
    all_ignored: bool = False

    @property
    def found(self) -> bool:
        return self.in_old or self.in_new


class Scopes:
    """`diff.regions` must be those of `config`."""

    def __init__(self, diff: Diff, config: Config) -> None:
        self._diff, self._regions = diff, config.regions
        self._names = NameIndex()
        self._ignore = [Pattern(text) for text in config.ignore]

    def of(self, budget: Budget) -> Scope:
        """Raises InputError if a side lacks what the budget needs."""
        by_target = {
            "total": self._of_total,
            "section": self._of_section,
            "region": self._of_region,
            "symbols": self._of_symbols,
            "each-function": self._of_each_function,
        }
        return by_target[budget.target](budget)

    def _of_total(self, budget: Budget) -> Scope:
        diff, total = self._diff, budget.subject
        if total in ("bss", "ram") and diff.new.format == "wasm":
            raise InputError(diff.new.path, f"WebAssembly doesn't state its {total}; set the budget on data instead")
        return _of_sections(diff.totals[total], True, True, lambda each: _counts_in(each, total))

    def _of_section(self, budget: Budget) -> Scope:
        diff, glob = self._diff, Glob(budget.subject)

        def named(section: Section | Sizes) -> bool:
            name = section.name
            return glob.matches(name) or glob.matches(name.rpartition(",")[2])  # Mach-O's `__text` alone

        sections = list(filter(named, diff.sections))
        total = Sizes(budget.subject, sum(each.old for each in sections), sum(each.new for each in sections))
        return _of_sections(total, any(map(named, diff.old.sections)), any(map(named, diff.new.sections)), named)

    def _of_region(self, budget: Budget) -> Scope:
        diff, name = self._diff, budget.subject
        use = next((each for each in diff.regions if each.name == name), None)
        if use is None:
            unlinked = diff.new if diff.new.relocatable else diff.old
            raise InputError(unlinked.path, f"is not linked, so it lies in no region yet; check {name} on the firmware")
        names = {each.section.name for each in lay_out(diff.new, self._regions).regions[name].placements}
        scope = _of_sections(use, bool(use.old), bool(use.new), lambda each: each.name in names)
        return replace(scope, capacity=use.length)

    def _of_symbols(self, budget: Budget) -> Scope:
        patterns = [Pattern(budget.subject)]
        sums, found, judged = [0, 0], [False, False], False
        for number, binary in enumerate((self._diff.old, self._diff.new)):
            if not binary.names_all_data:
                raise _stripped(binary, budget)
            for part in binary.parts:
                named = self._names.symbols(part, patterns)
                chosen = self._not_ignored(part, named)
                # A symbol whose bytes all count under others inside it is still linked in.
                sums[number] += part.symbols.bytes_of(chosen) or int(part.symbols.extent[chosen].max(initial=0))
                found[number] |= bool(named.any())
                judged |= bool(chosen.any())
        return Scope(
            [Sizes(budget.subject, *sums)],
            found[0],
            found[1],
            lambda row: self._counts(row, patterns),
            all_ignored=any(found) and not judged,
        )

    def _of_each_function(self, budget: Budget) -> Scope:
        diff, patterns = self._diff, [Pattern(budget.subject)]
        for binary in (diff.old, diff.new):
            if binary.coverage != "full":
                raise _stripped(binary, budget)

        @cache
        def functions(part: Binary) -> Column:
            return self._names.symbols(part, patterns, among=part.symbols.flags & FUNCTION != 0)

        def covers(row: Change) -> bool:
            return row.kind == "function" and self._counts(row, patterns)

        in_new = any(functions(part).any() for part in diff.new.parts)
        in_old = not in_new and any(functions(part).any() for part in diff.old.parts)  # asked only where it matters
        figures = [Sizes(row.name, row.old, row.new) for row in diff.unfiltered if covers(row)]
        # An unchanged function can be too large, too.
        rows = [] if budget.max_size is None else match_slices(diff.old, diff.new, functions)
        sizes = [Sizes(row.name, 0, self._names.largest_function(row)) for row in rows if covers(row)]
        judged = figures or sizes or any(self._not_ignored(part, functions(part)).any() for part in diff.new.parts)
        return Scope(figures, in_old, in_new, covers, sizes=sizes, all_ignored=in_new and not judged)

    def _not_ignored(self, part: Binary, named: Column) -> Column:
        chosen: Column = named & ~self._names.symbols(part, self._ignore, among=named)
        return chosen

    def _counts(self, row: Change, patterns: Sequence[Pattern]) -> bool:
        """Ignoring one function doesn't spare another that the linker folded into it."""
        return self._names.matches(row, patterns) and not self._names.matches(row, self._ignore, by=all)


def _of_sections(figure: Sizes, in_old: bool, in_new: bool, covers: Callable[[Section], bool]) -> Scope:
    return Scope([figure], in_old, in_new, lambda row: covers(row.lead[0].section_of(row.lead[1])), covers)


def _counts_in(section: Section, total: str) -> bool:
    if total in ("file", "ram"):
        return section.in_ram if total == "ram" else section.file_size > 0
    return section.total in (("code", "data") if total == "image" else (total,))


def _stripped(binary: Binary, budget: Budget) -> InputError:
    return InputError(
        binary.path,
        f"is stripped of its full symbol table, which the budget {budget.name!r} needs; "
        "pass an unstripped build or its debug file",
    )
