"""Settles whose the bytes are where ranges overlap: the one's that starts last, and then the shorter one's."""

import numpy as np

from sizediff.model.columns import Column


def is_tangled(start: Column, end: Column) -> Column:
    """For ranges that are ordered by their starts, whether each overlaps another."""
    inside = np.zeros(len(start) + 1, bool)
    inside[1:-1] = start[1:] < np.maximum.accumulate(end)[:-1]
    tangled: Column = inside[:-1] | inside[1:]
    return tangled


def untangle(start: Column, end: Column) -> tuple[Column, Column, Column]:
    """The starts and ends of pieces that share no byte, and the index of each one's range.

    The ranges are ordered by their starts, and then the longer first.
    """
    starts, ends = start.tolist(), end.tolist()
    pieces, open_ranges, position = [], list[int](), 0
    for number, boundary in enumerate([*starts, max(ends)]):
        while open_ranges and position < boundary:
            innermost = open_ranges[-1]
            stop = min(ends[innermost], boundary)
            if stop > position:
                pieces.append((position, stop, innermost))
                position = stop
            if ends[innermost] <= position:
                open_ranges.pop()
        position = boundary
        open_ranges.append(number)
    first, last, owner = np.array(pieces, end.dtype).T
    return first, last, owner
