"""Writes a verdict with its causes. Whatever becomes of the search for them, the verdict is written."""

from sizediff.cli.output import Report, compose, progress_line, write
from sizediff.model.budgets import Config, Verdict


def emit_with_causes(verdict: Verdict, config: Config, format: str | None, output: str | None, top: int | None) -> None:
    from sizediff.api.verdict_causes import add_causes, as_warning
    from sizediff.api.workers import run_apart

    def explained() -> Report:
        with progress_line() as progress:
            add_causes(verdict, config, progress)
        return compose(verdict, format, output, top)

    report = None
    with as_warning(verdict):
        report = run_apart(explained)
    if report is None:
        verdict.ledgers.clear()
        for result in verdict.budgets:
            result.causes.clear()
    write(report or compose(verdict, format, output, top))
