"""The report of `check`. The verdict leads, and a pass is a few lines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sizediff.model.budgets import BudgetResult, Measured, Verdict
from sizediff.model.diff import Diff
from sizediff.model.suite import Suite
from sizediff.names.printable import printable
from sizediff.report.data import Json
from sizediff.report.document import (
    Block,
    Document,
    Heading,
    Line,
    Message,
    Name,
    Paragraph,
    Row,
    Table,
    Tone,
    plural,
    signed,
    sizes_table,
)
from sizediff.report.views import diff as diff_view
from sizediff.report.views import suite as suite_view

_ORDER = ("failed", "waived", "warning", "passed")
_TONES: dict[str, Tone] = {"failed": "bad", "waived": "warning", "warning": "warning", "passed": ""}
_FEW_PASSES = 8


def document(verdict: Verdict, top: int) -> Document:
    comparison = verdict.comparison
    results = sorted(verdict.budgets, key=lambda result: _ORDER.index(result.status))
    broken = [result for result in results if result.excess]
    listed = results if len(results) - len(broken) <= _FEW_PASSES else broken
    shown = listed[: max(top, 20) if top else None]  # a short --top must not hide a broken budget
    lines = [headline(verdict), *(Line(budget_spans(result), _TONES[result.status], 1) for result in shown)]
    if unlisted := Counter(result.status for result in results[len(shown) :]):
        lines.append(
            Line(["... and " + ", ".join(f"{count:,} {status}" for status, count in unlisted.items())], indent=1)
        )
    report = Document([Paragraph(lines + list(unjudged_lines(verdict, top)))])
    if isinstance(comparison, Suite):
        report.add(suite_view.damaged_paragraph(comparison, top))
    report.add(diff_view.sides_paragraph(comparison.old if verdict.has_baseline else None, comparison.new))
    if verdict.has_baseline:
        image = comparison.totals["image"]
        if not broken:
            report.say(f"image: {image.old:,} → {image.new:,} bytes ({signed(image.delta)})")
        elif isinstance(comparison, Suite):
            report.add(suite_view.totals_table(comparison))
        else:
            report.add(diff_view.totals_table(comparison.totals))
    report.add(diff_view.regions_table(comparison.regions, top, verdict.has_baseline))
    report.add(*(offenders_table(result, top) for result in shown if result.offenders))
    if broken:
        report.add(*_responsible(verdict, top))
    return report


def headline(verdict: Verdict) -> Line:
    counts = Counter(result.status for result in verdict.budgets)
    limits = plural(len(verdict.budgets), "limit")
    warned = f", with {plural(counts['warning'], 'warning')}" * bool(counts["warning"])
    if not verdict.complete:
        return Line(
            [f"NO VERDICT: not every binary could be read. Of {limits} judged, {counts['failed']:,} failed."], "bad"
        )
    if counts["failed"]:
        return Line([f"FAILED: {counts['failed']:,} of {limits} exceeded{warned}"], "bad")
    if counts["waived"]:
        return Line(
            [f"WAIVED: {counts['waived']:,} of {limits} exceeded{warned}. Reason: ", Name(verdict.waiver or "")],
            "warning",
        )
    unused = [". Waiver not needed: ", Name(verdict.waiver)] if verdict.waiver else []
    return Line([f"PASSED: {counts['passed']:,} of {limits} met{warned}", *unused], "good")


def budget_spans(result: BudgetResult) -> list[str]:
    subject = [f"{result.status}: ", *([Name(result.binary), ": "] if result.binary else []), Name(result.name)]
    if result.measure == "differences":
        return [*subject, f": {plural(result.actual, 'difference')} in code or data"]
    actual = (
        f"changed by {signed(result.actual)} bytes" if result.measure == "growth" else f"is {result.actual:,} bytes"
    )
    limit = f"limit {result.limit:,}" + (f" ({result.percent:g}%)" if result.percent is not None else "")
    who = f": {len(result.offenders):,} over; the worst" if result.offenders else ": the worst" * result.per_function
    return [*subject, f"{who} {actual}, {limit}", f", over by {result.excess:,}" * bool(result.excess)]


def offenders_table(result: BudgetResult, top: int) -> Table:
    shown, rest = result.offenders[: top or None], result.offenders[top:] if top else []
    place = [Name(result.binary)] if result.binary else []
    if result.measure == "differences":
        rows = [Row((), each.name, [Name(each.detail or ""), *[", "][: len(place)], *place]) for each in shown]
        return Table("What differs", (), rows, Row((), f"{len(rest):,} more") if rest else None)
    columns = (
        Heading("change", "change") if result.measure == "growth" else Heading("size"),
        Heading("limit"),
        Heading("over"),
    )
    rows = [Row((each.actual, each.limit, each.excess), each.name, place) for each in shown]
    remainder = Row((sum(each.actual for each in rest), None, sum(each.excess for each in rest)), f"{len(rest):,} more")
    return Table("Functions over the limit", columns, rows, remainder if rest else None)


def unjudged_lines(verdict: Verdict, top: int) -> Iterator[Line]:
    if verdict.skipped_growth:
        yield Line(["No baseline, so growth was not judged."], "warning")
    shown = verdict.unjudged[: max(top, _FEW_PASSES) if top else None]
    for notice in shown:
        yield Line(["Not judged: ", Message(notice.message)], "warning")
    if len(shown) < len(verdict.unjudged):
        yield Line([f"Not judged: {len(verdict.unjudged) - len(shown):,} more, which the JSON report lists"], "warning")
    if not (verdict.has_baseline and isinstance(verdict.comparison, Suite)):
        return
    for status, text in (("added", "Added, so judged by max-size alone: "), ("removed", "Removed, so not judged: ")):
        if names := [binary.name for binary in verdict.comparison.binaries if binary.status == status]:
            spans = [span for name in names[: top or None] for span in (", ", Name(name))][1:]
            rest = [f" and {len(names) - top:,} more"] if 0 < top < len(names) else []
            yield Line([text, *spans, *rest], "warning")


def _responsible(verdict: Verdict, top: int) -> Iterator[Block]:
    narrowed = verdict.responsible
    if isinstance(narrowed, Suite) and verdict.has_baseline:
        yield from suite_view.ranking_tables(narrowed, top, ("grew", "data-grew"))
    elif isinstance(narrowed, Diff) and not verdict.has_baseline:
        note = diff_view.row_notes(narrowed.symbols, with_status=False)
        yield sizes_table(
            "Largest within the broken budgets",
            narrowed.symbols,
            top,
            note,
            [Heading("size")],
            lambda each: (each.size,),
        )
    elif isinstance(narrowed, Diff):
        yield diff_view.families_table(narrowed.families, top)
        listed = {each.name for result in verdict.budgets for each in result.offenders if each.detail is None}
        if any(row.name not in listed for row in narrowed.symbols):
            yield from diff_view.symbol_tables(narrowed.symbols, top)
        yield sizes_table("Sections that grew", narrowed.sections, top)
    if verdict.comparison.groups is not None:
        yield diff_view.groups_table(verdict.comparison.groups, verdict.comparison.by, top)


def to_json(verdict: Verdict, top: int) -> Json:
    comparison = verdict.comparison
    body = suite_view.to_json(comparison, top) if isinstance(comparison, Suite) else diff_view.to_json(comparison, top)
    body["old"] = body["old"] if verdict.has_baseline else None
    waiver = verdict.waiver and printable(verdict.waiver)
    return {
        "passed": verdict.passed,
        "waiver": waiver,
        "budgets": [_budget_json(each) for each in verdict.budgets],
        **body,
    }


def _budget_json(result: BudgetResult) -> Json:
    def figures(each: Measured) -> Json:
        return {"limit": each.limit, "actual": each.actual, "excess": each.excess}

    offenders = [
        {"name": each.name, **figures(each), **({"detail": each.detail} if each.detail else {})}
        for each in result.offenders
    ]
    binary = result.binary and printable(result.binary)
    return {
        "name": result.name,
        "status": result.status,
        "measure": result.measure,
        **figures(result),
        "binary": binary,
        "offenders": offenders,
    }


def csv_rows(verdict: Verdict, top: int) -> Iterator[Sequence[object]]:
    yield "name", "status", "measure", "limit", "actual", "excess", "binary"
    for each in verdict.budgets:
        yield each.name, each.status, each.measure, each.limit, each.actual, each.excess, each.binary
    if isinstance(verdict.comparison, Suite):
        yield from (
            (None, "damaged", None, None, None, None, each.name) for each in verdict.comparison.binaries if each.error
        )
