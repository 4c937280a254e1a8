"""The report of `explain`."""

from collections.abc import Iterator, Sequence

from sizediff.causes.findings import brief
from sizediff.model.explanation import Cause, Count, ExplainedFunction, Explanation, Part
from sizediff.model.facts import Site
from sizediff.report.data import Json, binary_json, sizes_json
from sizediff.report.document import (
    Block,
    Document,
    Line,
    Listing,
    Name,
    Paragraph,
    plural,
    signed,
    sizes_table,
)
from sizediff.report.views.diff import by_magnitude, sides_paragraph

_MAX_SITES = 3
_MAX_CHAIN = 6
# With no pattern, the causes say it all once there are more functions than this.
_MAX_DETAILED = 3


def document(explanation: Explanation, top: int) -> Document:
    report = Document()
    diff, functions = explanation.diff, explanation.functions
    report.add(sides_paragraph(diff.old, diff.new), Paragraph([Line(spans) for spans in summary(explanation)]))
    if explanation.causes:
        report.add(causes_paragraph(explanation.causes, top))
    asked = explanation.pattern is not None or any(function.asm is not None for function in functions)
    if len(functions) > 1:
        report.add(sizes_table("Functions", functions, top, _main_cause))
    if asked or len(functions) <= _MAX_DETAILED:
        for function in functions[: top or None]:
            report.add(*function_details(function, top))
    else:
        report.say("To go into a function, add its name or a pattern; --asm shows its instructions.", tone="quiet")
    return report


def summary(explanation: Explanation) -> Iterator[list[str]]:
    """How the code changed, and how much of that the report covers."""
    code, data = (explanation.diff.totals[name].delta for name in ("code", "data"))
    yield [f"Code {changed_by(code)}" + f", and data {changed_by(data)}" * bool(data) + "."]
    shown, candidates, growth = len(explanation.functions), explanation.candidates, explanation.growth
    share = f"{explanation.covered:,} bytes ({explanation.covered * 100 // max(growth, 1)}%)"
    if explanation.pattern is not None:
        cut = f"; these are the {shown:,} that changed most" * (shown < candidates)
        covered = f": {share} of the {growth:,} that functions gained" * bool(explanation.covered)
        yield [Name(explanation.pattern), f" matches {plural(candidates, 'function')}{cut}{covered}."]
    elif not candidates:
        yield ["No function grew. To see why one shrank, add its name or a pattern."]
    elif shown == candidates:
        yield [f"{plural(candidates, 'function')} grew, by {plural(growth, 'byte')}; this covers all of it (100%)."]
    else:
        yield [f"{candidates:,} functions grew, by {growth:,} bytes; this covers the top {shown:,}, with {share}."]


def changed_by(delta: int) -> str:
    return f"{'grew' if delta > 0 else 'shrank'} by {plural(abs(delta), 'byte')}" if delta else "kept its size"


def sentence_spans(cause: Cause) -> list[str]:
    return [Name(word) if number % 2 else word for number, word in enumerate(cause.words)]


def causes_paragraph(causes: Sequence[Cause], top: int) -> Paragraph:
    lines = [Line(["Causes, largest first:"], "strong")]
    shown = sorted(causes, key=lambda cause: -abs(cause.delta))[: top or None]
    for cause in sorted(shown, key=causes.index):
        lines.append(Line([f"{cause.kind}: ", *sentence_spans(cause)], indent=1))
        if len(cause.chain) > 2:
            links: list[str] = [Name(brief(name)) for name in cause.chain]
            if len(links) > _MAX_CHAIN:
                links[_MAX_CHAIN - 2 : -1] = ["…"]
            lines.append(Line(_joined(links, " → "), indent=2))
    if rest := len(causes) - len(shown):
        delta = sum(cause.delta for cause in causes) - sum(cause.delta for cause in shown)
        lines.append(Line([f"... {plural(rest, 'more cause')}: {signed(delta)} bytes"], "quiet", 1))
    return Paragraph(lines)


def _joined(spans: Sequence[str], separator: str) -> list[str]:
    return [each for span in spans for each in (separator, span)][1:]


def _main_cause(function: ExplainedFunction) -> list[str]:
    remarks = [function.row.status] * (function.row.status in ("added", "removed"))
    remarks += dict.fromkeys(share.cause.kind for share in function.causes if share.delta * function.delta > 0)
    place = [Name(function.row.member)] if function.row.member else []
    return _joined([*remarks, *place], ", ")


def function_details(function: ExplainedFunction, top: int) -> Iterator[Block]:
    figures = f": {function.old:,} → {function.new:,} bytes ({signed(function.delta)})"
    place = [" in ", Name(function.row.member)] if function.row.member else []
    yield Paragraph([Line([Name(function.name), *place, figures], "strong")])
    yield sizes_table("Bytes from", function.parts, top, _sites_note)
    yield sizes_table("Calls to", _changed(function.calls), top)
    if function.asm is not None:
        yield sizes_table("Instructions", _changed(function.mnemonics or []), top)
        yield Listing(function.asm) if function.asm else Paragraph([Line(["Its instructions are the same."])])


def _changed(counts: Sequence[Count]) -> list[Count]:
    return by_magnitude([count for count in counts if count.delta])


def _sites_note(part: Part) -> list[str]:
    sites = list(dict.fromkeys(part.new_sites or part.old_sites))
    if not sites:
        return []
    places = _joined([Name(site) for site in sites[:_MAX_SITES]], ", ")
    more = [f" and {len(sites) - _MAX_SITES} more"] * (len(sites) > _MAX_SITES)
    return [f"sites {len(part.old_sites):,} → {len(part.new_sites):,}, at ", *places, *more]


def to_json(explanation: Explanation, top: int) -> Json:
    """`top` has already chosen the functions, and cutting their causes or parts would break the sums."""
    diff = explanation.diff
    return {
        "old": binary_json(diff.old),
        "new": binary_json(diff.new),
        "totals": {name: sizes_json(each) for name, each in diff.totals.items()},
        "pattern": explanation.pattern,
        "candidates": explanation.candidates,
        "growth": explanation.growth,
        "covered": explanation.covered,
        "causes": [cause_json(cause) for cause in explanation.causes],
        "functions": [function_json(function) for function in explanation.functions],
    }


def cause_json(cause: Cause) -> Json:
    keys = ("kind", "name", "delta", "functions", "evidence", "sentence")
    return {key: getattr(cause, key) for key in keys} | ({"chain": list(cause.chain)} if cause.chain else {})


def function_json(function: ExplainedFunction) -> Json:
    def sites(listed: Sequence[Site]) -> list[Json]:
        return [site._asdict() for site in listed]

    def counts(listed: Sequence[Count]) -> list[Json]:
        return [{"name": each.name, "old": each.old, "new": each.new} for each in listed]

    body = {"name": function.name, "status": function.row.status, "member": function.row.member, **sizes_json(function)}
    body["parts"] = [
        {"name": part.name, **sizes_json(part), "old_sites": sites(part.old_sites), "new_sites": sites(part.new_sites)}
        for part in function.parts
    ]
    body["calls"] = counts(function.calls)
    body["causes"] = [{"kind": cause.kind, "name": cause.name, "delta": delta} for cause, delta in function.causes]
    if function.asm is not None:
        body |= {"asm": function.asm, "mnemonics": counts(function.mnemonics or [])}
    return body


def csv_rows(explanation: Explanation, top: int) -> Iterator[Sequence[object]]:
    yield "kind", "name", "delta", "functions", "evidence", "sentence"
    for cause in explanation.causes:
        yield cause.kind, cause.name, cause.delta, cause.functions, cause.evidence, cause.sentence
