"""`explain`: the ledger of causes, and some functions in detail."""

from collections.abc import Sequence

from sizediff.analysis.compare import compare, match_slices
from sizediff.analysis.selection import NameIndex, filter_rows
from sizediff.api.binaries import Input, Request, are_folders, open_pair
from sizediff.api.causes import analysed, ledger_of
from sizediff.causes.find import Analysis
from sizediff.causes.functions import calls_of, parts_of
from sizediff.errors import SizediffError
from sizediff.model.causes import Cause
from sizediff.model.diff import Change, Diff
from sizediff.model.explanation import ExplainedFunction, Explanation
from sizediff.model.progress import Progress, no_progress
from sizediff.names.patterns import Pattern

DEFAULT_FUNCTIONS = 20


def explain_binaries(
    old: Input,
    new: Input,
    request: Request,
    pattern: str | None = None,
    top: int | None = None,
    asm: bool = False,
    progress: Progress = no_progress,
) -> Explanation:
    """`top` is how many functions to go into, and 0 is all. The causes don't depend on it."""
    if are_folders(old, new):
        raise SizediffError("explain takes two binaries, not folders; pass one file from each")
    before, after, warnings = open_pair(old, new, request)
    diff, view = compare(before, after, request.view, warnings), request.view
    if top is None:
        top = DEFAULT_FUNCTIONS if pattern is None or asm else 0
    with analysed(diff, view.demangler, progress) as analyses:
        changed = list(dict.fromkeys(row for each in analyses for row in each.comparison.rows.values()))
        rows = filter_rows(changed, view.match, view.ignore)
        if pattern is not None:
            rows = _matching(diff, rows, pattern, asm, request)
        ledger = ledger_of(diff, analyses, set(rows) if pattern is not None or diff.filtered else None)
        candidates = [row for row in rows if row.kind == "function" and (pattern is not None or row.delta > 0)]
        candidates.sort(key=lambda row: (-abs(row.delta), row.name))
        functions = _go_into(candidates[: top or None], analyses, ledger.causes, progress)
    if asm:
        from sizediff.equivalence.instructions import add_instruction_diffs

        add_instruction_diffs(functions, view.demangler)
    growth = sum(row.delta for row in changed if row.kind == "function" and row.delta > 0)
    return Explanation(diff, ledger, functions, pattern, len(candidates), growth)


def _matching(diff: Diff, changed: list[Change], pattern: str, asm: bool, request: Request) -> list[Change]:
    """Functions that kept their size count with --asm, or if nothing that matches changed."""
    rows = filter_rows(changed, [pattern], ())
    if rows and not asm:
        return rows
    index, patterns = NameIndex(), [Pattern(pattern)]
    kept = match_slices(diff.old, diff.new, lambda binary: index.symbols(binary, patterns), diff.renames)
    kept = filter_rows([row for row in kept if row.status == "unchanged"], [pattern], request.view.ignore)
    rows += [row for row in kept if row.kind == "function"]
    if not rows:
        what = "only data that kept its size" if kept else "no function or variable"
        raise SizediffError(f"{pattern} matches {what}; a pattern matches a whole name, so try '*::NAME' or '*NAME*'")
    return rows


def _go_into(
    rows: list[Change], analyses: Sequence[Analysis], causes: list[Cause], progress: Progress
) -> list[ExplainedFunction]:
    by_pair = {tuple(build.binary for build in each.comparison.builds): each for each in analyses}
    functions = {row: ExplainedFunction(row.name, row.old, row.new, row) for row in rows}
    for cause in causes:
        for row, delta in cause.shares:
            if row in functions:
                functions[row].causes.append((cause, delta))
    for done, (row, function) in enumerate(functions.items()):
        progress("going into functions", done, len(functions))
        comparison, trees = by_pair.get(row.pair) or next(iter(by_pair.values()))
        function.parts, function.calls = parts_of(comparison, trees, row), calls_of(comparison, row)
        function.causes.sort(key=lambda share: -abs(share[1]))
    return list(functions.values())
