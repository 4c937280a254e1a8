"""Everything that the command line writes."""

import contextlib
import os
import stat
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import click

from sizediff.errors import SizediffError
from sizediff.model.progress import Progress
from sizediff.names.printable import printable

_FORMATS_BY_EXTENSION = {".json": "json", ".md": "markdown", ".markdown": "markdown", ".csv": "csv"}
_FORMATS_BY_EXTENSION |= {".html": "html", ".htm": "html", ".xml": "junit"}
_QUIET_SECONDS = 1.0
_WARNINGS_OF_A_KIND = 4
_NAME_WIDTH = "sizediff.name_width"
_LEAST_NAME_WIDTH = 24


def complain(level: str, message: str) -> None:
    with contextlib.suppress(OSError):
        click.echo(f"sizediff: {level}: {printable(message)}", err=True)


def warn(warnings: Sequence[tuple[str, str]]) -> None:
    """A suite can give one warning a thousand times, so only the first few of a kind are shown."""
    counts: Counter[str] = Counter()
    for code, message in warnings:
        counts[code] += 1
        if code == "damaged":
            complain("error", message)
        elif counts[code] <= _WARNINGS_OF_A_KIND:
            complain("warning", message)
    for code, count in counts.items():
        if code != "damaged" and count > _WARNINGS_OF_A_KIND:
            complain("warning", f"{count - _WARNINGS_OF_A_KIND:,} more of the kind {code!r}; the JSON report lists all")


def chosen_format(format: str | None, output: str | None) -> str:
    return format or _FORMATS_BY_EXTENSION.get(os.path.splitext(output or "")[1].lower(), "text")


def remember_name_width(context: click.Context, option: click.Parameter, width: int | None) -> None:
    """Only `emit` has a use for it, so it doesn't pass through each command."""
    if width and width < _LEAST_NAME_WIDTH:
        raise click.BadParameter(
            f"no name can be told from {width} characters; use at least {_LEAST_NAME_WIDTH}, or 0."
        )
    context.meta[_NAME_WIDTH] = width


def emit(result: Any, format: str | None, output: str | None, top: int | None) -> None:
    """Writes a result's warnings and its report."""
    from sizediff.report.render import render
    from sizediff.report.text import Terminal

    format = chosen_format(format, output)
    output = None if output == "-" else output
    name_width = click.get_current_context().meta.get(_NAME_WIDTH)
    terminal = Terminal(name_width=name_width)
    if not output and sys.stdout.isatty():
        from shutil import get_terminal_size

        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        terminal = Terminal(colour, get_terminal_size().columns, name_width)
    text = render(result, format, top, terminal)
    warn(result.warnings)
    if output:
        write_file(output, text.encode())
    else:
        _write_stdout(text, terminal.width is not None)


def _write_stdout(text: str, to_terminal: bool) -> None:
    try:
        if to_terminal:
            click.echo(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), nl=False)
        else:
            click.echo(text.encode(), nl=False)
    except OSError as error:
        # Python flushes once more on the way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader that left early changes no verdict
            raise SizediffError(f"cannot write the report: {error.strerror}; make room or use -o") from error


def refuse_overwriting(output: str | None, inputs: Sequence[str | None]) -> None:
    for path in inputs:
        with contextlib.suppress(OSError):
            if output and path and os.path.isfile(output) and os.path.samefile(output, path):
                raise SizediffError(f"{output}: is also an input; give -o another name")


def write_file(path: str, data: bytes) -> None:
    """Whole or not at all."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe, which must not be replaced
            with open(path, "wb") as stream:
                stream.write(data)
            return
        target = os.path.realpath(path)
        temporary = os.path.join(os.path.dirname(target), f".sizediff-{os.urandom(6).hex()}.tmp")
        try:
            with open(temporary, "xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            if os.path.exists(target):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            os.replace(temporary, target)
        finally:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
    except OSError as error:
        raise SizediffError(f"{path}: cannot be written: {error.strerror}; give -o another place") from error


@contextlib.contextmanager
def progress_line() -> Iterator[Progress]:
    """Shows progress on a terminal, once the work has taken long enough to need it."""
    next_at = time.monotonic() + _QUIET_SECONDS
    shown = 0

    def report(what: str, done: int, total: int) -> None:
        nonlocal next_at, shown
        if time.monotonic() >= next_at and sys.stderr.isatty():
            text = f"{what} {done:,}/{total:,}"
            click.echo("\r" + text.ljust(shown), nl=False, err=True)
            next_at, shown = time.monotonic() + 0.1, len(text)

    try:
        yield report
    finally:
        if shown:
            click.echo("\r" + " " * shown + "\r", nl=False, err=True)
