"""GitHub-flavoured Markdown that fits a pull-request comment."""

import re
from collections.abc import Callable, Sequence

from sizediff.model.binary import Notice
from sizediff.names.printable import printable
from sizediff.report.document import Block, Document, Line, Listing, Name, Paragraph, Row, Table, figure, plural
from sizediff.report.shorten import shorten

MAX_BYTES = 65_000  # GitHub refuses a comment over 65,536
_FOLD_OVER_ROWS = 10
_MAX_WARNINGS = 10
_FOOTNOTE_BYTES = 300
# Rows a list and characters a name, tried in turn until the report fits.
_STEPS = [(0, 2000), (200, 400), (100, 300), (50, 300), (20, 300), (10, 200), (5, 160), (1, 120)]
_BACKTICKS = re.compile("`+")


def render_markdown(document: Callable[[int], Document], top: int, warnings: Sequence[Notice]) -> str:
    for step, (most_rows, name_width) in enumerate(_STEPS):
        rows = min(top, most_rows) if top and most_rows else top or most_rows
        blocks = document(rows).blocks
        if sum(len(block.rows) for block in blocks if isinstance(block, Table)) * 10 > MAX_BYTES and rows != 1:
            continue
        blocks[1:1] = _warnings(warnings)
        writer = _Writer(name_width)
        parts = [writer.block(block) for block in blocks]
        if _length(parts) <= MAX_BYTES - _FOOTNOTE_BYTES or step == len(_STEPS) - 1:
            break
    left_out = [f"lists stop at {plural(rows, 'row')}"] * (rows != top)
    left_out += [f"names stop at {name_width:,} characters"] * writer.shortened
    whole, length = len(parts), _length(parts)
    while length > MAX_BYTES - _FOOTNOTE_BYTES:
        length -= _length([parts.pop()])
    left_out += [f"the last {plural(whole - len(parts), 'part')} of the report are left out"] * (len(parts) < whole)
    if left_out:
        parts.append(f"_To fit a comment, {' and '.join(left_out)}. What is left out is in the JSON report._")
    return "\n\n".join(parts) + "\n"


def _length(parts: list[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _warnings(warnings: Sequence[Notice]) -> list[Block]:
    lines = [Line(["**Warning:** ", Name(warning.message)]) for warning in warnings[:_MAX_WARNINGS]]
    if len(warnings) > _MAX_WARNINGS:
        lines.append(Line([f"... and {plural(len(warnings) - _MAX_WARNINGS, 'more warning')}"]))
    return [Paragraph(lines)] if lines else []


class _Writer:
    def __init__(self, name_width: int) -> None:
        self.name_width = name_width
        self.shortened = False

    def block(self, block: Block) -> str:
        if isinstance(block, Table):
            return self._table(block)
        if isinstance(block, Listing):
            text = "\n".join(map(printable, block.lines))
            fence = "`" * max(3, _longest_backticks(text) + 1)
            return f"{fence}diff\n{text}\n{fence}"
        lines: list[str] = []
        for line in block.lines:
            text = self._spans(line.spans)
            text = f"**{text.strip()}**" if line.tone in ("good", "bad", "warning", "strong") else text
            lines.append("  " * (line.indent - 1) + "- " + text if line.indent else "\n" * bool(lines) + text)
        return "\n".join(lines)

    def _table(self, table: Table) -> str:
        def line(cells: list[str], name: str) -> str:
            return "| " + " | ".join([name, *cells] if table.name_first else [*cells, name]) + " |"

        def row(each: Row, name: str) -> str:
            note = f" ({self._spans(each.note)})" if each.note else ""
            figures = [figure(value, column) for value, column in zip(each.figures, table.columns, strict=True)]
            # Only a table unescapes a pipe. Parsers disagree on one that follows a backslash.
            return line(figures, (name + note).replace("\\|", "\\x5c|").replace("|", "\\|"))

        lines = [
            line([column.title for column in table.columns], table.title),
            line(["--:"] * len(table.columns), ":--"),
        ]
        lines += [row(each, each.name if table.own_names else self._code(each.name)) for each in table.rows]
        if table.remainder:
            lines.append(row(table.remainder, f"_... {table.remainder.name}_"))
        text = "\n".join(lines)
        if len(table.rows) <= _FOLD_OVER_ROWS or not table.folds:
            return text
        return f"<details><summary>{table.title}</summary>\n\n{text}\n\n</details>"

    def _spans(self, spans: Sequence[str]) -> str:
        return "".join(self._code(span) if isinstance(span, Name) else span for span in spans)

    def _code(self, name: str) -> str:
        """A code span: nothing inside one is markup, a link or a mention."""
        whole = printable(name)
        text = shorten(whole, self.name_width)
        self.shortened |= text != whole
        fence = "`" * (_longest_backticks(text) + 1)
        padding = " " if "`" in text or not text or text != text.strip() else ""
        return f"{fence}{padding}{text}{padding}{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
