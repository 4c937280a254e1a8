"""Loading and comparing single binaries."""

import os
from dataclasses import dataclass

from sizediff.analysis.compare import Refiner, View, compare, nothing_like
from sizediff.loading.coverage import coverage_warnings
from sizediff.loading.load import load
from sizediff.loading.universal import align_slices, select_arch
from sizediff.model.binary import Binary, Notice
from sizediff.model.diff import Diff, Inventory

Input = str | os.PathLike[str] | Binary


@dataclass(frozen=True)
class Request:
    """How to read a pair, and what to show of it."""

    view: View = View()  # noqa: RUF009
    arch: str | None = None
    contents: bool = False
    old_debug: str | None = None
    new_debug: str | None = None


def open_binary(given: Input, arch: str | None = None, debug: str | None = None, units: bool = False) -> Binary:
    binary = given if isinstance(given, Binary) else load(os.fspath(given), debug)
    binary = select_arch(binary, arch) if arch else binary
    if units:
        from sizediff.loading.units import attach_units

        for part in binary.parts:
            attach_units(part)
    return binary


def open_pair(old: Input, new: Input, request: Request) -> tuple[Binary, Binary, list[Notice]]:
    units = request.view.by == "file"
    before = open_binary(old, request.arch, request.old_debug, units)
    after = open_binary(new, request.arch, request.new_debug, units)
    before, after, warnings = align_slices(before, after)
    return before, after, [*warnings, *coverage_warnings(before), *coverage_warnings(after)]


def compare_binaries(old: Input, new: Input, request: Request) -> Diff:
    before, after, warnings = open_pair(old, new, request)
    refine: Refiner | None = None
    if request.contents:
        from sizediff.explain.contents import contents_refiner

        refine = contents_refiner(before, after, warnings)
    return compare(before, after, request.view, warnings, refine)


def list_binary(given: Input, request: Request) -> Inventory:
    binary = open_binary(given, request.arch, request.new_debug, request.view.by == "file")
    return Inventory(compare(nothing_like(binary), binary, request.view, coverage_warnings(binary)))
