"""Finds which of many address ranges holds an address."""

from bisect import bisect_right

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
        self.starts, self.ends, self.owners = starts[kept], ends[kept], owners[order][kept]

    def first_within(self, start: int, end: int) -> int:
        """The index of the first range that has any of these addresses."""
        at = bisect_right(self.ends.data, start)
        return at if at < len(self.starts) and self.starts.data[at] < end else NOTHING

    def bytes_within(self, start: int, end: int) -> int:
        """How many of these addresses the first range that has any of them holds."""
        at = self.first_within(start, end)
        return 0 if at == NOTHING else min(end, int(self.ends[at])) - max(start, int(self.starts[at]))

    def owners_of(self, addresses: Column) -> Column:
        at = np.searchsorted(self.ends, addresses, "right")
        inside = at < len(self.starts)
        inside[inside] = self.starts[at[inside]] <= addresses[inside]
        return np.where(inside, np.append(self.owners, NOTHING)[at], NOTHING)


def as_bounds(ranges: list[tuple[int, int]]) -> Column:
    return np.array(ranges, np.uint64).reshape(-1, 2)
