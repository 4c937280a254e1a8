from typing import Any

import click

from sizediff.cli import options
from sizediff.cli.output import emit, refuse_overwriting


@click.command("diff", short_help="Rank what grew and shrank (the default command).")
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@options.report(*options.FORMATS)
@options.together(options.include_all, options.filters, options.by, options.arch, options.demangler)
@options.together(options.contents, options.debug_pair)
def command(old: str, new: str, format: str | None, output: str | None, top: int | None, **shared: Any) -> int:
    """Rank what grew and shrank between two binaries, snapshots or folders.

    \b
    Examples:
      sizediff old/app new/app
      sizediff old/app new/app --match 'llvm::*' --by namespace
      sizediff old/app new/app -o report.html
    """
    from sizediff.api.binaries import compare_binaries

    refuse_overwriting(output, [old, new])
    emit(compare_binaries(old, new, options.request(shared)), format, output, top)
    return 0
