"""Opens a binary."""

from sizediff.formats import detect, macho
from sizediff.formats.declared import MAX_TOTAL_SIZE, UNKNOWN_SIZE
from sizediff.formats.source import Source, open_source
from sizediff.loading.accounting import account
from sizediff.loading.coverage import judge_coverage
from sizediff.loading.sizing import size_symbols
from sizediff.loading.universal import join_slices
from sizediff.model.binary import Binary, Member
from sizediff.model.symbols import FUNCTION


def load(path: str, debug: str | None = None) -> Binary:
    with open_source(path) as source:
        return load_source(source, debug)


def load_source(source: Source, debug: str | None = None) -> Binary:
    if macho.is_universal(source.head(8)):
        return join_slices([_load_thin(part, debug) for _, part in macho.slices(source)], source.size)
    return _load_thin(source, debug)


def _load_thin(source: Source, debug: str | None) -> Binary:
    declared = detect.read(source)
    if sum(section.size for section in declared.sections) > MAX_TOTAL_SIZE:
        raise source.damaged("its sections claim an impossible size")
    symbols = size_symbols(declared)
    coverage = judge_coverage(declared, symbols)
    if coverage == "partial":
        # With its neighbours' names gone, a variable's inferred size would take in their bytes.
        declared.symbols = declared.symbols.where(
            (declared.symbols.size != UNKNOWN_SIZE) | (declared.symbols.flags & FUNCTION != 0)
        )
        symbols = size_symbols(declared)
    return Binary(
        path=source.path,
        format=declared.format,
        arch=declared.arch,
        sections=declared.sections,
        symbols=symbols,
        accounting=account(declared, symbols, source),
        coverage=coverage,
        members=declared.members or [Member(None, source.path, source.start, source.size)],
        warnings=declared.warnings,
        name_prefix=declared.name_prefix,
        relocatable=declared.relocatable,
        build_id=declared.build_id,
        has_bytes=not source.is_pipe,
    )
