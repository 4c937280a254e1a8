"""`explain`: the ledger of causes, and some functions in detail."""

from copy import copy

from sizediff.analysis.compare import compare, match_slices
from sizediff.analysis.selection import NameIndex, filter_rows
from sizediff.api.binaries import Input, Request, are_folders, open_pair
from sizediff.api.causes import analysed, ledger_of
from sizediff.api.functions import go_into, leading_rows
from sizediff.errors import SizediffError
from sizediff.model.diff import Change, Diff
from sizediff.model.explanation import Explanation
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
    diff.request = request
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
        asked = candidates[: top or None]
        ledger.functions = go_into([*asked, *leading_rows(ledger.causes)], analyses, ledger.causes, progress)
    if asm:
        from sizediff.equivalence.instructions import add_instruction_diffs

        add_instruction_diffs(ledger.functions[: len(asked)], view.demangler)
    # Copies, so that the instructions which a page adds to the ledger's show in no other format.
    functions = list(map(copy, ledger.functions[: len(asked)]))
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
