"""Groups a comparison. A grouping that must read more of the files gets its shares here."""

from collections.abc import Callable, Iterable

from sizediff.analysis.groups import group_rows
from sizediff.analysis.groups.shares import Share, sum_shares
from sizediff.model.diff import Diff, Group

_READ_SHARES: dict[str, Callable[[Diff], Iterable[Share]]] = {}


def find_groups(diff: Diff, by: str, depth: int | None) -> list[Group]:
    return sum_shares(_READ_SHARES[by](diff), depth) if by in _READ_SHARES else group_rows(diff, by, depth)
