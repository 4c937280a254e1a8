"""Pairs the symbols of two binaries into rows, in passes from strict to loose.

1. `keys` gives each symbol its function's stem as a key, and cancels every key whose symbols are alike on both sides.
2. Of the rest, a stem that only one side has, or that holds a hash or a lambda's number, takes its demangled name
   as its key, and the same cancelling is done again.
3. `namesakes` splits a key that stands for several distinct symbols.
4. `shared` charges bytes that several rows name to one of them.
5. `rows` builds the rows, and `renames` joins those whose parameter list changed.
"""

from sizediff.analysis.match.keys import changed_keys
from sizediff.analysis.match.namesakes import assign_rows
from sizediff.analysis.match.renames import join_renames
from sizediff.analysis.match.rows import build_rows
from sizediff.analysis.match.shared import charge_shared_blocks
from sizediff.analysis.match.side import Selector, make_sides
from sizediff.model.binary import Binary
from sizediff.model.diff import Change


def match(old: Binary, new: Binary, keep: Selector | None = None) -> list[Change]:
    """Rows for everything that changed between two thin binaries, and for the unchanged symbols that `keep` picks."""
    sides = make_sides(old, new, keep)
    keys = changed_keys(sides)
    row_keys = assign_rows(sides, keys)
    charge_shared_blocks(sides, row_keys)
    return join_renames(build_rows(sides, row_keys))
