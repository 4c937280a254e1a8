"""Explaining why functions grew."""

from sizediff.analysis.compare import compare, match_slices
from sizediff.analysis.selection import NameIndex, filter_rows
from sizediff.api.binaries import Input, Request, are_folders, open_pair
from sizediff.causes.explanation import explain
from sizediff.errors import InputError, SizediffError
from sizediff.model.diff import Change, Diff
from sizediff.model.explanation import Explanation
from sizediff.model.progress import Progress, no_progress
from sizediff.names.patterns import Pattern
from sizediff.program.image import require_bytes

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
    """`top` is how many functions to explain, and 0 is all."""
    if are_folders(old, new):
        raise SizediffError("explain takes two binaries, not folders; pass one file from each")
    before, after, warnings = open_pair(old, new, request)
    for binary in (before, after):
        require_bytes(binary, "explain")
        if binary.coverage == "none":
            raise InputError(binary.path, "is stripped, so it has no functions to explain; pass its debug file")
    diff = compare(before, after, request.view, warnings)
    if pattern is None:
        candidates = [row for row in diff.symbols if row.kind == "function" and row.delta > 0]
    else:
        candidates = _matching(diff, pattern, asm, request)
    if top is None:
        top = DEFAULT_FUNCTIONS if pattern is None or asm else 0
    return explain(diff, candidates, pattern, top, asm, request.view.demangler, progress)


def _matching(diff: Diff, pattern: str, asm: bool, request: Request) -> list[Change]:
    """The functions that changed most come first. Those that kept their size count with --asm, or if none changed."""
    rows = filter_rows(diff.symbols, [pattern], ())
    functions = [row for row in rows if row.kind == "function"]
    if asm or not functions:
        index, patterns = NameIndex(), [Pattern(pattern)]
        kept = match_slices(diff.old, diff.new, lambda binary: index.symbols(binary, patterns))
        rows += filter_rows([row for row in kept if row.status == "unchanged"], [pattern], request.view.ignore)
        functions = [row for row in rows if row.kind == "function"]
    if not functions:
        what = "only data, and explain goes into functions" if rows else "no function"
        raise SizediffError(f"{pattern} matches {what}; a pattern matches a whole name, so try '*::NAME' or '*NAME*'")
    return sorted(functions, key=lambda row: (-abs(row.delta), row.name))
