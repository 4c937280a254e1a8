"""What a linker or an assembler notes about code: where it is ARM, Thumb or data."""

from bisect import bisect_right
from functools import cache

from sizediff.program.image import Image, Span


class CodeMarks:
    def __init__(self, image: Image) -> None:
        self.image = image
        self._marks = cache(lambda member: image.reader(member).code_marks())
        self.usual = image.conventions.unmarked_code

    def runs(self, span: Span) -> list[tuple[int, int, str]]:
        """The span cut where its kind changes: start and end from its own start, and the kind."""
        member = self.image.sections[span.section].member
        marks = self._marks(member).get(span.section - self.image.members[member].start, [])
        first = bisect_right(marks, (span.offset, "~"))
        inside = marks[first : bisect_right(marks, (span.offset + span.size, ""))]
        starts = [0, *(offset - span.offset for offset, _ in inside)]
        kinds = [marks[first - 1][1] if first else self.usual, *(kind for _, kind in inside)]
        return [run for run in zip(starts, [*starts[1:], span.size], kinds, strict=True) if run[0] < run[1]]
