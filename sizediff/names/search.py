"""Rules out, without demangling them, the names whose demangled form can't hold some words."""

import re
from collections.abc import Iterable

import numpy as np

from sizediff.model.columns import Column
from sizediff.model.names import Names
from sizediff.names.demangle import SWIFT_PREFIXES

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
BUILTIN_WORDS = frozenset(
    """void bool char wchar_t char8_t char16_t char32_t short int long signed unsigned float double __int64 __int128
    const volatile true false nullptr class struct union enum
    i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f16 f32 f64 f128 str mut dyn fn as""".split()  # noqa: SIM905
)
# Words of a demangled name that its mangled form abbreviates or lacks.
_UNSPELLED = re.compile(
    r"std|allocator|basic_\w+|[io]+stream|string|anonymous|namespace|lambda\d*|unnamed\d*|closure|shim"
)
_FEW_NAMES = 1000  # past this, one search of their whole table is quicker


def may_hold(names: Names, text: str) -> Column:
    """The indexes of the names whose demangled form may have all the identifiers of `text`."""
    words = {word for word in _IDENTIFIER.findall(text) if word not in BUILTIN_WORDS and not _UNSPELLED.fullmatch(word)}
    # Swift's mangling cuts identifiers into words, and refers back to those.
    is_swift = np.logical_or.reduce([names.starting_with(prefix) for prefix in SWIFT_PREFIXES])
    return np.union1d(_with_words(names, words), np.flatnonzero(is_swift))


def _with_words(names: Names, words: Iterable[str]) -> Column:
    chosen = np.arange(len(names))
    for word in sorted(words, key=len, reverse=True):
        chosen = chosen[_containing(names.take(chosen), word)]
    return chosen


def _containing(names: Names, word: str) -> Column:
    if len(names) <= _FEW_NAMES:
        return np.array([word in name for name in names], bool)
    found, wanted = [], word.encode()
    at = names.table.find(wanted)
    while at >= 0:
        found.append(at)
        at = names.table.find(wanted, at + 1)
    places = np.array([*found, len(names.table)])
    mask: Column = places[places.searchsorted(names.starts)] + len(word) <= names.ends
    return mask
