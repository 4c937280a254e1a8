"""Closes the accounts into causes."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sizediff.causes.comparison import Comparison
from sizediff.causes.ledger import Account, Entry
from sizediff.model.causes import THE_REST, Cause, RowShare, Unknown
from sizediff.model.diff import Change
from sizediff.model.facts import NOBODY, NodeKind, Site

# So many of the largest unexplained changes keep their names, if each is this share of all that came or went.
_MAX_UNEXPLAINED_NAMED, _LEAST_NAMED_SHARE = 10, 0.05


class Choice(NamedTuple):
    """What a pattern and the filters ask for: some rows' bytes, and the causes that are named after them."""

    rows: set[Change]
    ignored: set[Change]  # left out even of those causes
    accounts: set[Account]  # asked for by their own name, which need not be a row's


def close(comparison: Comparison, choice: Choice | None) -> Iterator[Cause]:
    for account in comparison.ledger.accounts.values():
        entries = _chosen(comparison, account, choice) if choice else account.entries
        cause = _cause(comparison, account, entries)
        if cause.image or cause.ram or cause.shares:
            if len(entries) < len(account.entries):
                cause.whole = _cause(comparison, account, account.entries)
            yield cause


def _chosen(comparison: Comparison, account: Account, choice: Choice) -> list[Entry]:
    row_of = comparison.rows.get
    if account in choice.accounts or row_of(account.holder) in choice.rows:
        return [entry for entry in account.entries if row_of(entry.subject) not in choice.ignored]
    return [entry for entry in account.entries if row_of(entry.subject) in choice.rows]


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
        (RowShare(*each) for each in by_row.items() if each[1]), key=lambda each: (-abs(each.delta), each.row.name)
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
