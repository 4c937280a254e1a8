"""Finds which of many address ranges holds an address."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np

from sizediff.model.columns import Column

NOTHING = -1


class RangeMap:
    """Where ranges overlap, the one that starts first wins, and then the one given first."""

    def __init__(self, bounds: Column, owners: Column) -> None:
        order = np.argsort(bounds[:, 0], kind="stable")
        starts, ends = bounds[order, 0], bounds[order, 1]
        starts[1:] = np.maximum(starts[1:], np.maximum.accumulate(ends)[:-1])
        kept = starts < ends
        self.starts, self.ends = starts[kept], ends[kept]
        self.owners = owners[order][kept].astype(np.int64)

    def first_within(self, start: int, end: int) -> int:
        """The index of the first range that has any of these addresses."""
        at = bisect_right(self.ends.data, start)
        return at if at < len(self.starts) and self.starts.data[at] < end else NOTHING

    def gap_after(self, start: int, end: int) -> int:
        """How many of these addresses come before the first that a range has. 0 if none has any."""
        at = self.first_within(start, end)
        return 0 if at == NOTHING else max(int(self.starts[at]) - start, 0)

    def end_of(self, address: int) -> int | None:
        """That of the range that holds it."""
        at = self.first_within(address, address + 1)
        return None if at == NOTHING else int(self.ends[at])

    def overlaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The owner of each range that has any of these addresses, and how many it has."""
        starts, ends, owners = self.starts.data, self.ends.data, self.owners.data
        for at in range(bisect_right(ends, start), bisect_left(starts, end)):
            yield owners[at], min(end, ends[at]) - max(start, starts[at])

    def owners_within(self, starts: Column, ends: Column) -> Column:
        """The owner of `first_within` for many ranges at once."""
        at = np.searchsorted(self.ends, starts, "right")
        inside = at < len(self.starts)
        inside[inside] = self.starts[at[inside]] < ends[inside]
        return np.where(inside, np.append(self.owners, NOTHING)[at], NOTHING)


def as_bounds(ranges: list[tuple[int, int]]) -> Column:
    return np.array(ranges, np.uint64).reshape(-1, 2)
