"""Notices a symbol table that has lost names, since nothing in a file says so."""

import re

import numpy as np

from sizediff.formats.declared import Declared
from sizediff.model.binary import Binary, Coverage, Notice
from sizediff.model.symbols import FUNCTION, UNNAMED, Symbols

# Start-up objects hold nameless fragments that the linker joins into one function.
_FRAGMENTS = re.compile(r"\.(?:init|fini)\d?")


def judge_coverage(declared: Declared, symbols: Symbols) -> Coverage:
    named = len(symbols) - int(symbols.names.equal_to(UNNAMED).sum())
    has_code = any(
        each.total == "code" and each.size and not _FRAGMENTS.fullmatch(each.name) for each in declared.sections
    )
    if not named and (declared.coverage != "full" or has_code):
        return "none"
    if (
        declared.coverage == "full"
        and not declared.has_locals
        and (named < len(symbols) or _has_gaps(declared, symbols))
    ):
        return "partial"  # as after `strip -x`
    return declared.coverage


def _has_gaps(declared: Declared, symbols: Symbols) -> bool:
    """Whether some code that no symbol covers is too long to be padding."""
    shortest = 8 if declared.arch == "ppc" else 4  # its PIC code has a word of data before each function
    order = np.lexsort((symbols.offset, symbols.section))
    bounds = np.searchsorted(symbols.section[order], np.arange(len(declared.sections) + 1)).tolist()
    for index, section in enumerate(declared.sections):
        if section.category == "other-code" and section.size and not _FRAGMENTS.fullmatch(section.name):
            inside = order[bounds[index] : bounds[index + 1]]
            starts = symbols.offset[inside]
            reach = np.maximum.accumulate(starts + symbols.extent[inside])
            if (np.append(starts, section.size) - np.append(0, reach)).max() >= max(section.alignment, shortest):
                return True
    return False


def coverage_warnings(binary: Binary) -> list[Notice]:
    remedy = "pass an unstripped build or its debug file"
    if binary.coverage == "full":
        return []
    if binary.coverage == "none":
        return [Notice("stripped", f"{binary.path} is stripped, so only its totals and sections are known; {remedy}")]
    named_bytes = code_bytes = 0
    for part in binary.parts:
        named = ~part.symbols.names.equal_to(UNNAMED)
        named_bytes += part.symbols.bytes_of(named & (part.symbols.flags & FUNCTION != 0))
        code_bytes += part.totals["code"]
    share = named_bytes * 100 // max(code_bytes, 1)
    return [Notice("partial-symbols", f"{binary.path} is stripped: only {share}% of its code has names; {remedy}")]
