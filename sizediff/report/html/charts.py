"""Where the bars of the waterfall and of the tables lie, in percent of their track."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from sizediff.model.diff import Sizes
from sizediff.report.document import Table, direction
from sizediff.report.views.diff import CATEGORY_NAMES

_LEAD_IN = 0.25  # of the steps' range: how much is drawn of the bytes that lie below every step
_LEAST_WIDTH = 0.4


class Bar(NamedTuple):
    start: float
    width: float
    tone: str


class Step(NamedTuple):
    sizes: Sizes
    bar: Bar
    reach: float  # the running total after it


class Waterfall(NamedTuple):
    old: Step
    steps: list[Step]
    new: Step
    origin: int  # where the axis starts: a change of 0.01% would not show on one that started at 0


def waterfall(accounting: Sequence[Sizes], file: Sizes) -> Waterfall:
    """Of the file, by category."""
    parts = [Sizes(CATEGORY_NAMES[each.name], each.old, each.new) for each in accounting if each.delta]
    return waterfall_in_order(sorted(parts, key=lambda each: -each.delta), file)


def waterfall_in_order(parts: Sequence[Sizes], whole: Sizes) -> Waterfall:
    levels = list(accumulate((each.delta for each in parts), initial=whole.old))
    low, high = min(levels), max(levels)
    origin = max(low - int((high - low) * _LEAD_IN) - 1, 0) if parts else 0

    def step(sizes: Sizes, before: int, after: int, tone: str) -> Step:
        return Step(sizes, _bar(before, after, origin, high, tone), _place(after, origin, high))

    steps = [
        step(each, level, level + each.delta, direction(each.delta)) for each, level in zip(parts, levels, strict=False)
    ]
    return Waterfall(step(whole, origin, whole.old, "whole"), steps, step(whole, origin, whole.new, "whole"), origin)


def table_bars(table: Table) -> list[Bar]:
    """One for each row, of its change or else its size. Beside a region's fullness, a bar would be misread."""
    at = next((n for n, column in enumerate(table.columns) if column.title in ("change", "size")), None)
    if at is None or table.columns[-1].title == "full":
        return []
    values = [int(row.figures[at] or 0) for row in table.rows]
    low, high = min([0, *values]), max([0, *values])
    return [_bar(0, value, low, high, direction(value)) for value in values]


def _place(value: int, low: int, high: int) -> float:
    return round(100 * (value - low) / (high - low or 1), 2)


def _bar(before: int, after: int, low: int, high: int, tone: str) -> Bar:
    start, end = sorted(_place(value, low, high) for value in (before, after))
    return Bar(start, max(round(end - start, 2), _LEAST_WIDTH) if before != after else 0, tone)
