from typing import Any

import click

from sizediff.cli import options
from sizediff.cli.output import emit, progress_line, refuse_overwriting


@click.command("explain", short_help="Say why a binary grew.")
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.argument("pattern", required=False)
@click.option("--asm", is_flag=True, help="Also show a diff of each function's instructions.")
@options.report(*options.FORMATS)
@options.together(options.filters, options.arch, options.demangler, options.debug_pair, options.rename, options.config)
def command(
    old: str,
    new: str,
    pattern: str | None,
    asm: bool,
    format: str | None,
    output: str | None,
    top: int | None,
    **shared: Any,
) -> int:
    """Say why a binary grew: inlining, an edit, new strings or instances, code that a new reference pulled in.

    The causes sum to the change in the image and in RAM. With a PATTERN, gives the causes of what it matches, and goes
    into those functions. Debug info gives bytes and source lines; without it, references are the evidence.

    \b
    Examples:
      sizediff explain old/app new/app
      sizediff explain old/app new/app '*::runCustomAction'
      sizediff explain old/app new/app parse_header --asm
    """
    from sizediff.api.explain import explain_binaries

    refuse_overwriting(output, [old, new])
    with progress_line() as progress:
        explanation = explain_binaries(old, new, options.request(shared), pattern, top, asm, progress)
    emit(explanation, format, output, top)
    return 0
