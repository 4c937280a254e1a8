from typing import Any

import click

from sizediff.cli import options
from sizediff.cli.output import emit, progress_line, refuse_overwriting


@click.command("diff", short_help="Rank what grew and shrank (the default command).")
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@options.report(*options.FORMATS)
@options.together(options.include_all, options.filters, options.by, options.arch, options.demangler)
@options.together(options.contents, options.rename, options.debug_pair, options.config, options.folders)
def command(old: str, new: str, format: str | None, output: str | None, top: int | None, **shared: Any) -> int:
    """Rank what grew and shrank between two binaries, snapshots or folders.

    \b
    Examples:
      sizediff old/app new/app
      sizediff old/app new/app --match 'llvm::*' --by namespace
      sizediff old/app new/app -o report.html
    """
    from sizediff.api.binaries import are_folders, compare_binaries

    refuse_overwriting(output)
    request = options.request(shared, format, output, top)
    if not are_folders(old, new):
        with progress_line() as progress:
            diff = compare_binaries(old, new, request, progress)
        emit(diff, format, output, top)
        return 0
    from sizediff.api.folders import compare_folders

    with progress_line() as progress:
        suite = compare_folders(old, new, request, progress)
    emit(suite, format, output, top)
    return 0 if suite.complete else 2
