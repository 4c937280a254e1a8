"""From a diff to an Explanation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from sizediff.causes.additions import Additions
from sizediff.causes.changes import Comparison
from sizediff.causes.findings import UNEXPLAINED, Finding, gather
from sizediff.equivalence.assembly import count_mnemonics, diff_instructions
from sizediff.errors import SizediffError
from sizediff.model.binary import Binary, Notice
from sizediff.model.diff import Change, Diff
from sizediff.model.explanation import Count, ExplainedFunction, Explanation
from sizediff.model.progress import Progress
from sizediff.program.disassembly import SUPPORTED, Body, can_decode
from sizediff.program.image import open_images

_Found = tuple[ExplainedFunction, Finding]
_OUTLINER_POOL = "OUTLINED_FUNCTION_*"


def explain(
    diff: Diff,
    candidates: Sequence[Change],
    pattern: str | None,
    top: int,
    asm: bool,
    demangler: str,
    progress: Progress,
) -> Explanation:
    """Explains the first `top` of the candidates, or all for 0."""
    functions = [ExplainedFunction(row.name, row.old, row.new, row) for row in candidates[: top or None]]
    by_pair: defaultdict[tuple[Binary, Binary], list[ExplainedFunction]] = defaultdict(list)
    for function in functions:
        by_pair[function.row.pair].append(function)
    warnings, found = list(diff.warnings), list[_Found]()
    for pair, chosen in by_pair.items():
        with open_images(*pair) as images, ExitStack() as stack:
            rows = [row for row in diff.unfiltered if row.pair == pair and row.status != "unchanged"]
            comparison = Comparison(images, rows, demangler, warnings, stack)
            warnings += _limits(comparison, pair, asm)
            found += _findings(comparison, chosen, pattern is not None, asm, progress)
    causes = gather(found, complete=all(row.status != "added" for row in candidates[len(functions) :]))
    for function in functions:
        function.causes.sort(key=lambda share: -abs(share.delta))
    return Explanation(diff, causes, functions, list(dict.fromkeys(warnings)), pattern, len(candidates))


def _limits(comparison: Comparison, pair: Sequence[Binary], asm: bool) -> Iterator[Notice]:
    described = [side.available for side in comparison.inlining]
    if described[0] != described[1] and all(binary.sections for binary in pair):
        message = f"{pair[described[0]].path} has no debug info, so the other's is not used; build both with -g"
        yield Notice("one-sided-debug-info", message)
    if not comparison.decodable:
        binary = next(binary for binary in pair if not can_decode(binary))
        cause = f"{binary.path} holds {binary.arch} code, and sizediff decodes only {SUPPORTED}"
        if asm:
            raise SizediffError(f"{cause}; leave out --asm")
        evidence = "debug info and names" if all(described) else "names"
        yield Notice("undecoded", f"{cause}; its calls are unknown, and causes come from {evidence} alone")


def _findings(
    comparison: Comparison, functions: list[ExplainedFunction], by_pattern: bool, asm: bool, progress: Progress
) -> Iterator[_Found]:
    rows = [function.row for function in functions]
    additions = Additions(comparison, set(rows) if by_pattern else (), progress)
    for done, function in enumerate(functions):
        progress("explaining functions", done, len(functions))
        _describe(comparison, function, asm)
        findings = [finding for finding in _causes_of(function.row, comparison, additions) if finding]
        rest = Finding("unexplained", UNEXPLAINED, None, function.delta - sum(each.delta for each in findings))
        yield from ((function, finding) for finding in [*findings, rest])
    if by_pattern:  # what these functions pulled in is part of their answer, though the pattern doesn't match it
        names = {row.name for row in rows}
        for row in additions.reached_from([row for row in rows if row.old]):
            finding = additions.finding(row) if row not in rows else None
            if finding and finding.kind == "pulled-in" and finding.name in names:
                yield ExplainedFunction(row.name, row.old, row.new, row), finding


def _causes_of(row: Change, comparison: Comparison, additions: Additions) -> Sequence[Finding | None]:
    if row.pooled:
        return [Finding("outlined", row.name, "names", row.delta)] * (row.name == _OUTLINER_POOL)
    if row.status == "added":
        return [additions.finding(row)]
    if not row.old or not row.new:
        return []
    if row.delta > 0 and (instance := additions.instantiated(row)):
        return [instance]
    return list(comparison.findings(row))


def _describe(comparison: Comparison, function: ExplainedFunction, asm: bool) -> None:
    row = function.row
    function.parts = list(comparison.parts(row).values())
    calls = [Count(comparison.callee_name(callee), *callee.counts) for callee in comparison.calls(row)]
    function.calls = sorted(calls, key=lambda each: (-abs(each.delta), each.name))
    if asm and not row.pooled:
        bodies: tuple[Body, Body] = comparison.code[0].body(row.old_indexes), comparison.code[1].body(row.new_indexes)
        function.asm, function.mnemonics = diff_instructions(bodies, comparison.places), count_mnemonics(bodies)
