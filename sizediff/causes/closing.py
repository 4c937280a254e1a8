"""Closes the accounts into causes."""

from collections import Counter
from collections.abc import Iterator

from sizediff.causes.comparison import Comparison
from sizediff.causes.ledger import Account, Entry
from sizediff.model.causes import THE_REST, Cause, Share, Unknown
from sizediff.model.diff import Change
from sizediff.model.facts import NOBODY, NodeKind, Site

# So many of the largest unexplained changes keep their names, if each is this share of all that came or went.
_MAX_UNEXPLAINED_NAMED, _LEAST_NAMED_SHARE = 10, 0.05


def close(comparison: Comparison, chosen: set[Change] | None) -> Iterator[Cause]:
    """With `chosen`, only those rows' bytes, and the whole of the causes that are named after them."""
    for account in comparison.ledger.accounts.values():
        entries = account.entries
        if chosen is not None and (
            account.kind in ("inlined", "outlined") or not _is_among(comparison, account.holder, chosen)
        ):
            entries = [entry for entry in entries if _is_among(comparison, entry.subject, chosen)]
        cause = _cause(comparison, account, entries)
        if cause.image or cause.ram or cause.shares:
            yield cause


def _is_among(comparison: Comparison, subject: int, chosen: set[Change]) -> bool:
    return comparison.rows.get(subject) in chosen


def _cause(comparison: Comparison, account: Account, entries: list[Entry]) -> Cause:
    by_row: Counter[Change] = Counter()
    functions: Counter[int] = Counter()
    for subject, is_body, image, ram in entries:
        if is_body:
            if row := comparison.rows.get(subject):
                by_row[row] += image or ram
            if comparison.kinds[subject] == NodeKind.FUNCTION and subject not in account.uncounted:
                functions[subject] += image
    shares = sorted(
        (Share(*each) for each in by_row.items() if each[1]), key=lambda each: (-abs(each.delta), each.row.name)
    )
    image, ram = sum([entry.image for entry in entries]), sum([entry.ram for entry in entries])
    cause = Cause(account.kind, account.name, account.evidence, image, ram, len(functions), functions.total())
    cause.chain, cause.strings, cause.shares, cause.detail = account.chain, account.strings, shares, account.detail
    cause.instances = account.instances
    side, cause.source = account.source or _source(comparison, max(account.holder, account.example))
    cause.source_is_old, cause.place = not side, comparison.place(account.holder)
    if account.kind == "unexplained":
        row = comparison.rows.get(account.holder)
        cause.detail = Unknown(
            None if account.holder == NOBODY else row.status if row and not row.pooled else "unchanged"
        )
    return cause


def _source(comparison: Comparison, subject: int) -> tuple[int, Site | None]:
    if subject == NOBODY:
        return 1, None
    side = comparison.side_of(subject)
    return side, comparison.builds[side].source(subject)


def ranked(causes: list[Cause]) -> list[Cause]:
    return sorted(causes, key=lambda cause: (-abs(cause.image), -abs(cause.ram), cause.name, cause.evidence or ""))


def fold_unexplained(causes: list[Cause]) -> list[Cause]:
    """Thousands of small changes that nothing explains are one fact."""
    least = _LEAST_NAMED_SHARE * sum(cause.weight for cause in causes)
    unexplained = sorted(
        (each for each in causes if each.kind == "unexplained"), key=lambda each: (-each.weight, each.name)
    )
    named = [cause for cause in unexplained[:_MAX_UNEXPLAINED_NAMED] if cause.weight >= least]
    small = unexplained[len(named) :]
    if len(small) < 2:
        return causes
    figures = (sum(getattr(cause, key) for cause in small) for key in ("image", "ram", "functions", "delta"))
    image, ram, functions, delta = figures
    rest = Cause("unexplained", THE_REST, None, image, ram, functions, delta, detail=Unknown(None, len(small)))
    rest.shares = sorted((share for cause in small for share in cause.shares), key=lambda share: -abs(share.delta))
    return [*(cause for cause in causes if cause.kind != "unexplained"), *named, rest]
