from typing import Any

import click

from sizediff.cli import options
from sizediff.cli.output import emit, progress_line, refuse_overwriting


@click.command("check", short_help="Judge a build against budgets.")
@click.argument("files", nargs=-1, type=options.PATH, metavar="[OLD] NEW")
@click.option("--max-growth", metavar="LIMIT", help="Budget on the image total: 512, 4K, 0.1%.")
@click.option("--max-function-growth", metavar="LIMIT", help="Budget on each function. An added one grew by its size.")
@click.option("--identical", is_flag=True, help="Fail on any change in code or data.")
@click.option("--waive", metavar="REASON", help="Turn exit 1 into 0, and print the reason.")
@options.config
@options.report(*options.FORMATS, "junit")
@options.together(options.include_all, options.by, options.arch, options.demangler, options.debug_pair, options.folders)
def command(files: tuple[str, ...], format: str | None, output: str | None, top: int | None, **shared: Any) -> int:
    """Judge NEW against budgets, from the options and from sizediff.toml. Without OLD, only max-size is judged.

    \b
    Examples:
      sizediff check main.sizediff build/app --max-growth 0.5%
      sizediff check firmware.elf --config budgets.toml
      sizediff check old/llc new/llc --identical

    Exit status: 0 passed, 1 a budget is exceeded, 2 a budget could not be judged.
    """
    from sizediff.api.binaries import are_folders, compare_binaries, list_binary
    from sizediff.api.gate import check_binary, make_gate

    if len(files) not in (1, 2):
        raise click.UsageError("Give OLD and NEW, or NEW alone.")
    refuse_overwriting(output, [*files, shared["config"]])
    gate = make_gate(
        *(shared.pop(name) for name in ("config", "max_growth", "max_function_growth", "identical", "waive"))
    )
    request = options.request(shared, format, output, top)
    old, new = files[0] if len(files) == 2 else None, files[-1]
    with progress_line() as progress:
        if are_folders(*files):
            from sizediff.api.folders import check_folders

            verdict = check_folders(old, new, request, gate, progress)
        else:
            diff = list_binary(new, request).diff if old is None else compare_binaries(old, new, request)
            verdict = check_binary(diff, gate, old is not None, progress)
    emit(verdict, format, output, top)
    return 0 if verdict.passed else 1 if verdict.complete else 2
