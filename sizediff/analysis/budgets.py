"""Judges one comparison against budgets. What it can't judge is an error, never a pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache

from sizediff.analysis.compare import match_slices
from sizediff.analysis.families import find_families
from sizediff.analysis.regions import occupancy
from sizediff.analysis.selection import NameIndex
from sizediff.errors import InputError, SizediffError
from sizediff.model.binary import Binary, Notice, Section
from sizediff.model.budgets import Budget, BudgetResult, Config, Limit, Offender
from sizediff.model.diff import Change, Diff, Sizes
from sizediff.model.symbols import FUNCTION, Column
from sizediff.names.patterns import Glob, Pattern


@dataclass
class _Scope:
    """What a budget covers."""

    figures: Sequence[Sizes]  # one sum, or one a function
    found: bool  # whether either side has anything that it names
    covers_row: Callable[[Change], bool]
    covers_section: Callable[[Section], bool] = lambda _: False
    sizes: Sequence[Sizes] | None = None  # for max-size, where those are not the figures
    capacity: int = 0  # what a percentage in max-size is taken of


@dataclass
class Judgement:
    results: list[BudgetResult] = field(default_factory=list)
    found: set[Budget] = field(default_factory=set)
    warnings: list[Notice] = field(default_factory=list)


class Judge:
    """`diff.regions` must be those of `config`."""

    def __init__(self, diff: Diff, config: Config, has_baseline: bool = True) -> None:
        self._diff, self._config, self._has_baseline = diff, config, has_baseline
        self._names = NameIndex()
        self._ignore = [Pattern(text) for text in config.ignore]
        self._broken: list[_Scope] = []
        self._judgement = Judgement()

    def judge(self, differences: Callable[[], list[tuple[str, str]]]) -> Judgement:
        """`differences` compares the bytes, and is called only for --identical."""
        self._refuse_unlike_files()
        judgement = self._judgement
        for budget in (*self._config.budgets, *self._overflows()):
            if not self._has_baseline and budget.max_size is None:
                continue
            if budget.target == "identical":
                judgement.found.add(budget)
                judgement.results.append(identical_result(budget, differences()))
            else:
                scope = self._scope(budget)
                judgement.found |= {budget} if scope.found else set()
                results = list(self._results(budget, scope))
                judgement.results += results
                self._broken += [scope] * any(result.excess for result in results)
        return judgement

    def search(self) -> set[Budget]:
        """The budgets that name something here, for a binary that is not judged by them."""
        has_names = self._diff.old.coverage == self._diff.new.coverage == "full"
        targets = (
            "total",
            "section",
            *("symbols", "each-function") * has_names,
            *["region"] * bool(self._diff.regions),
        )
        return {each for each in self._config.budgets if each.target in targets and self._scope(each).found}

    def responsible(self) -> Diff:
        """The comparison, narrowed to the rows and sections that grew within a broken budget."""
        diff = self._diff
        grown = [row for row in diff.unfiltered if row.delta > 0 or row.status == "moved"]
        rows = [row for row in grown if any(scope.covers_row(row) for scope in self._broken)]
        names = {each.name for each in diff.new.sections if any(scope.covers_section(each) for scope in self._broken)}
        sections = [each for each in diff.sections if each.delta > 0 and each.name in names]
        return replace(diff, symbols=rows, families=find_families(rows), sections=sections)

    def _refuse_unlike_files(self) -> None:
        for warning in self._diff.warnings:
            if warning.code in ("different-formats", "different-architectures"):
                raise SizediffError(f"{warning.message}, so no budget can be judged; compare builds for one target")
            if warning.code == "one-slice":
                raise SizediffError(f"{warning.message}, so the others would go unjudged; choose one with --arch")

    def _overflows(self) -> Iterator[Budget]:
        """A region's length is a limit without being declared as one."""
        for use in self._diff.regions:
            if use.headroom < 0:
                yield Budget(f"length of region {use.name}", "region", use.name, "", None, Limit(Fraction(use.length)))

    def _results(self, budget: Budget, scope: _Scope) -> Iterator[BudgetResult]:
        for measure, limit in (
            ("growth", budget.max_growth if self._has_baseline else None),
            ("size", budget.max_size),
        ):
            if limit is None:
                continue
            measured = [
                Offender(each.name, limit.in_bytes(each.old), each.delta)
                if measure == "growth"
                else Offender(each.name, limit.in_bytes(scope.capacity), each.new)
                for each in (scope.figures if measure == "growth" or scope.sizes is None else scope.sizes)
            ]
            measured.sort(key=lambda each: (each.limit - each.actual, each.name))
            worst = measured[0] if measured else Offender("", limit.in_bytes(0), 0)
            per_function = budget.target == "each-function"
            offenders = [each for each in measured if each.excess and per_function]
            status = "passed" if not worst.excess else "warning" if budget.is_warning else "failed"
            percent = float(limit.amount) if limit.is_percent else None
            yield BudgetResult(
                budget.name, worst.limit, worst.actual, measure, status, offenders, None, percent, per_function
            )

    def _scope(self, budget: Budget) -> _Scope:
        diff, subject = self._diff, budget.subject
        if budget.target == "total":
            if subject in ("bss", "ram") and diff.new.format == "wasm":
                raise InputError(
                    diff.new.path, f"WebAssembly doesn't state its {subject}; set the budget on data instead"
                )
            return self._of_sections(diff.totals[subject], True, lambda each: _counts_in(each, subject))
        if budget.target == "section":
            glob = Glob(subject)

            def named(name: str) -> bool:
                return glob.matches(name) or glob.matches(name.rpartition(",")[2])  # Mach-O's `__text` alone

            sections = [each for each in diff.sections if named(each.name)]
            total = Sizes(subject, sum(each.old for each in sections), sum(each.new for each in sections))
            return self._of_sections(total, bool(sections), lambda each: named(each.name))
        if budget.target == "region":
            regions = self._config.regions
            region = next(each for each in regions if each.name == subject)
            use = next((each for each in diff.regions if each.name == subject), None)
            if use is None:
                raise InputError(
                    diff.new.path, f"is not linked, so it lies in no region yet; check {subject} on the firmware"
                )
            _, names = occupancy(diff.new, region, regions)
            scope = self._of_sections(use, bool(use.old or use.new), lambda each: each.name in names)
            return replace(scope, capacity=region.length)
        for binary in (diff.old, diff.new):
            if not (binary.names_all_data if budget.target == "symbols" else binary.coverage == "full"):
                raise InputError(
                    binary.path,
                    f"is stripped of its full symbol table, which the budget {budget.name!r} needs; "
                    "pass an unstripped build or its debug file",
                )
        return self._of_symbols(budget) if budget.target == "symbols" else self._of_each_function(budget)

    def _of_sections(self, figure: Sizes, found: bool, covers: Callable[[Section], bool]) -> _Scope:
        return _Scope([figure], found, lambda row: covers(row.lead[0].section_of(row.lead[1])), covers)

    def _of_symbols(self, budget: Budget) -> _Scope:
        patterns = [Pattern(budget.subject)]
        sums, found, judged = [0, 0], False, False
        for number, binary in enumerate((self._diff.old, self._diff.new)):
            for part in binary.parts:
                named = self._names.symbols(part, patterns)
                chosen = named & ~self._names.symbols(part, self._ignore, among=named)
                # A symbol whose bytes all count under others inside it is still linked in.
                sums[number] += part.symbols.bytes_of(chosen) or int(part.symbols.extent[chosen].max(initial=0))
                found, judged = found or bool(named.any()), judged or bool(chosen.any())
        if found and not judged:
            message = f"ignore leaves the budget {budget.name!r} nothing to judge"
            self._judgement.warnings.append(Notice("all-ignored", message))
        return _Scope([Sizes(budget.subject, *sums)], found, lambda row: self._counts(row, patterns))

    def _of_each_function(self, budget: Budget) -> _Scope:
        diff, patterns = self._diff, [Pattern(budget.subject)]

        @cache
        def functions(part: Binary) -> Column:
            return self._names.symbols(part, patterns, among=part.symbols.flags & FUNCTION != 0)

        def covers(row: Change) -> bool:
            return row.kind == "function" and self._counts(row, patterns)

        found = any(functions(part).any() for binary in (diff.new, diff.old) for part in binary.parts)
        figures = [Sizes(row.name, row.old, row.new) for row in diff.unfiltered if covers(row)]
        # An unchanged function can be too large, too.
        rows = [] if budget.max_size is None else match_slices(diff.old, diff.new, functions)
        sizes = [Sizes(row.name, 0, self._names.largest_function(row)) for row in rows if covers(row)]
        scope = _Scope(figures, found, covers, sizes=sizes)
        offending = {each.name for result in self._results(budget, scope) for each in result.offenders}
        return replace(scope, covers_row=lambda row: row.name in offending or row.plain_name in offending)

    def _counts(self, row: Change, patterns: Sequence[Pattern]) -> bool:
        """Ignoring one function doesn't spare another that the linker folded into it."""
        return self._names.matches(row, patterns) and not self._names.matches(row, self._ignore, by=all)


def _counts_in(section: Section, total: str) -> bool:
    if total in ("file", "ram"):
        return section.in_ram if total == "ram" else section.file_size > 0
    return section.total in (("code", "data") if total == "image" else (total,))


def identical_result(budget: Budget, differences: Sequence[tuple[str, str]]) -> BudgetResult:
    offenders = [Offender(name, 0, 1, detail) for name, detail in differences]
    return BudgetResult(budget.name, 0, len(offenders), "differences", "failed" if offenders else "passed", offenders)
