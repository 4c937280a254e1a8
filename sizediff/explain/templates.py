"""Counts the instances of a template or a generic in both builds."""

import re
from functools import cache

import numpy as np

from sizediff.analysis.groups import template_of
from sizediff.model.binary import Binary
from sizediff.model.diff import Change
from sizediff.model.names import Names
from sizediff.names.demangle import demangle
from sizediff.names.unstable import strip_suffixes

# Legacy Rust names tell instances apart only by a hash.
_RUST_HASH = re.compile(r"17h[0-9a-f]{16}E$")
_FEW_NAMES = 1000  # past this, one search of their whole table is quicker
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Words of a demangled name that its mangled form abbreviates or lacks.
_UNSPELLED = re.compile(
    r"std|allocator|basic_\w+|[io]+stream|string|anonymous|namespace|lambda\d*|unnamed\d*|closure|shim"
)
_SCOPES = re.compile(r"\boperator\b.*|\{.*?\}|<[^:]*?(?= as |>)|\bas\b|\bdyn\b|\bmut\b")


class Templates:
    def __init__(self, old: Binary, new: Binary) -> None:
        self.sides = old, new
        self._count = cache(self._count_instances)
        self._template = cache(lambda name, prefix: template_of(demangle(name, prefix)))

    def gained(self, row: Change) -> tuple[str, int, int] | None:
        """The template that a function is a new instance of, with its old and new counts, if those rose."""
        binary, index = row.lead
        stem = strip_suffixes(binary.symbols.names[index])
        if hashed := _RUST_HASH.search(stem):
            if len(set(map(strip_suffixes, row.new_symbols))) <= len(set(map(strip_suffixes, row.old_symbols))):
                return None
            name, start = row.plain_name, stem[: hashed.start() + 3]
            instances = (side.symbols.names.take(side.symbols.names.starting_with(start)) for side in self.sides)
            old, new = (len(set(map(strip_suffixes, names))) for names in instances)
            return (name, old, new) if new > max(old, 1) else None
        template = template_of(row.plain_name) if row.status == "added" else None
        if not template:
            return None
        old, new = (self._count(side, template) for side in self.sides)
        return (template, old, new) if new > old else None

    def _count_instances(self, binary: Binary, template: str) -> int:
        """Demangles only the names that spell out the template's words."""
        names, prefix = binary.symbols.names, binary.name_prefix
        words = [word for word in _IDENTIFIER.findall(_SCOPES.sub("", template)) if not _UNSPELLED.fullmatch(word)]
        for word in sorted(words, key=len, reverse=True):
            names = _containing(names, word)
        stems = {stem for stem in map(strip_suffixes, names) if self._template(stem, prefix) == template}
        return len({demangle(stem, prefix) for stem in stems})


def _containing(names: Names, word: str) -> Names:
    if len(names) <= _FEW_NAMES:
        return names.take(np.array([word in name for name in names], bool))
    found, wanted = [], word.encode()
    at = names.table.find(wanted)
    while at >= 0:
        found.append(at)
        at = names.table.find(wanted, at + 1)
    places = np.array([*found, len(names.table)])
    return names.take(places[places.searchsorted(names.starts)] + len(word) <= names.ends)
