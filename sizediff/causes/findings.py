"""Gathers each function's findings into causes, and words them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizediff.model.diff import Change
from sizediff.model.explanation import Cause, ExplainedFunction, Share
from sizediff.names.signature import split

UNEXPLAINED = "[the rest]"
_LONGEST_FULL_NAME = 60
_MAX_CALLEES_NAMED = 3


class Chain(NamedTuple):
    """From an existing function, through new ones."""

    names: Sequence[str] = ()
    called: bool = True  # or else the first only takes the address of the second


@dataclass
class Finding:
    """Some bytes of one function's change, with their cause."""

    kind: str
    name: str
    evidence: str | None
    delta: int
    counts: tuple[int, int] = (0, 0)  # old and new: sites with DWARF, calls without, or a template's instances
    own_bytes: int = 0  # of an inlined function that has no copy of its own any more
    callers: Sequence[Change] = ()  # that an outlined function, the one found on, has left
    chain: Chain = Chain()  # noqa: RUF009


@dataclass
class _Group:
    findings: list[Finding] = field(default_factory=list)
    functions: list[ExplainedFunction] = field(default_factory=list)


def gather(found: Iterable[tuple[ExplainedFunction, Finding]], complete: bool) -> list[Cause]:
    """Also gives each function its shares. Unless `complete`, there are new functions that were not looked at."""
    groups: dict[tuple[str, str, str | None], _Group] = {}
    for function, finding in found:
        if finding.delta:
            # Overloads and instances that read the same in a sentence share one.
            name = brief(finding.name) if finding.kind == "own-code" else finding.name
            group = groups.setdefault((finding.kind, name, finding.evidence), _Group())
            group.findings.append(finding)
            group.functions.append(function)
    causes = []
    for (kind, name, evidence), group in groups.items():
        rows = {function.row for function in group.functions}
        if callers := {caller for finding in group.findings for caller in finding.callers}:
            rows = callers | {
                each.row for each, finding in zip(group.functions, group.findings, strict=True) if not finding.callers
            }
        if kind in ("unexplained", "own-code") and len(rows) == 1:
            name = group.functions[0].name
        cause = Cause(kind, name, sum(finding.delta for finding in group.findings), len(rows), evidence)
        cause.chain = max(group.findings, key=lambda finding: finding.delta).chain.names
        cause.words = _words(cause, group, complete)
        causes.append(cause)
        for function, finding in zip(group.functions, group.findings, strict=True):
            function.causes.append(Share(cause, finding.delta))
    return sorted(causes, key=lambda cause: (-cause.delta, cause.name))


def brief(name: str) -> str:
    """A function's name as one would say it: without parameters, and without long template arguments."""
    signature = split(name)
    if not signature.path[-1] or name.startswith(("[", "-[", "+[")) or " thunk to " in name:
        return name
    return signature.qualified if len(signature.qualified) <= _LONGEST_FULL_NAME else signature.template


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def _bytes(delta: int) -> str:
    return f"{delta:+,} byte" + "s" * (abs(delta) != 1)


def _words(cause: Cause, group: _Group, complete: bool) -> list[str]:
    name, size = brief(cause.name), _bytes(cause.delta)
    if cause.kind == "inlined":
        return ["", name, _inlined(cause, group)]
    if cause.kind == "outlined":
        return ["", name, _outlined(cause, group)]
    if cause.kind == "pulled-in":
        return ["", name, *_pulled_in(cause, group, complete)]
    if cause.kind == "instantiated":
        old, new = group.findings[0].counts
        if not old and new == cause.functions:
            return ["", cause.name, f" is new, with {_count(new, 'instance')}: {size}."]
        which = "" if new - old == cause.functions else f" for the {cause.functions:,} covered here"
        return ["", cause.name, f" has {_count(new, 'instance')}, up from {old:,}: {size}{which}."]
    if cause.kind == "own-code":
        among = f" in {cause.functions:,} functions of that name" * (cause.functions > 1)
        return ["", name, f" has {'more' if cause.delta > 0 else 'less'} code from its own lines: {size}{among}."]
    added = sum(function.row.status == "added" for function in group.functions)
    if cause.functions > 1:
        fresh = f", {'all' if added == cause.functions else added} of them new" * bool(added)
        return [f"Nothing shows why for {size} in {cause.functions:,} functions{fresh}."]
    if added:
        return ["", name, f" is new, and nothing shows which existing function needs it: {size}."]
    if group.functions[0].row.status == "removed":
        return ["", name, f" is gone: {size}."]
    return [f"Nothing shows why for {size} of ", name, "."]


def _pulled_in(cause: Cause, group: _Group, complete: bool) -> list[str]:
    largest_first = sorted(group.findings, key=lambda finding: -finding.delta)
    called, size = list(dict.fromkeys(brief(finding.chain.names[1]) for finding in largest_first)), _bytes(cause.delta)
    words = [" now calls " if all(finding.chain.called for finding in largest_first) else " now uses ", called[0]]
    for name in called[1:_MAX_CALLEES_NAMED]:
        words += [" and " if name == called[-1] else ", ", name]
    others = f" and {len(called) - _MAX_CALLEES_NAMED} more" * (len(called) > _MAX_CALLEES_NAMED)
    if cause.functions > 1:
        count = f"{'' if complete else 'at least '}{cause.functions:,} new functions"
        return [*words, f"{others}, which bring{'s' * (len(called) == 1)} in {count}: {size}."]
    if len(cause.chain) > 2:
        return [*words, ", which brings in ", brief(cause.chain[-1]), f": {size}."]
    return [*words, f", which is new: {size}."]


def _sums(findings: Sequence[Finding]) -> tuple[int, int]:
    return sum(each.counts[0] for each in findings), sum(each.counts[1] for each in findings)


def _inlined(cause: Cause, group: _Group) -> str:
    (old, new), functions = _sums(group.findings), _count(cause.functions, "function")
    own = max(finding.own_bytes for finding in group.findings)
    gone = f"; its own {own:,} are gone." if own else "."
    if cause.evidence == "calls":
        growth = f"{cause.delta:,} bytes of {'its' if cause.functions == 1 else 'their'} growth"
        return f" looks inlined (calls {old:,} → {new:,}) into {functions}, for {growth}{gone}"
    if not old:
        how = f"is now inlined at {_count(new, 'site')} in {functions}"
    elif not new:
        how = f"is gone from {functions}, where it was inlined at {_count(old, 'site')}"
    elif old != new:
        how = f"is inlined at {_count(new, 'site')} in {functions}, {'up' if new > old else 'down'} from {old:,}"
    else:
        room = "more" if cause.delta > 0 else "less"
        how = f"is still inlined at {_count(new, 'site')} in {functions}, but takes {room} room"
    return f" {how}: {_bytes(cause.delta)}{gone}"


def _outlined(cause: Cause, group: _Group) -> str:
    functions = _count(cause.functions, "function")
    if cause.evidence == "names":
        return f" hold the instructions that the compiler's outliner found repeated: {_bytes(cause.delta)}."
    copy = [finding for finding in group.findings if finding.callers]
    old, new = _sums(copy or group.findings)
    how = f"looks no longer inlined (calls {old:,} → {new:,})"
    if cause.evidence == "dwarf":
        how = f"is now called, not inlined, at {_count(old - new, 'site')}"
    if not copy:
        return f" {how} in {functions}: {_bytes(cause.delta)}."
    change = sum(caller.delta for finding in copy for caller in finding.callers)
    own = sum(finding.delta for finding in copy)
    return f" {how} in {functions}, which changed by {_bytes(change)}; its own copy takes {own:+,}."
