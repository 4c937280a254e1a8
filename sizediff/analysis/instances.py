"""Tells which template or generic a name is an instance of, and counts instances."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from sizediff.model.binary import Binary
from sizediff.model.names import Names
from sizediff.model.symbols import FUNCTION
from sizediff.names.demangle import demangle_all, is_legacy_rust
from sizediff.names.signature import ABI_TAG, split, unqualified
from sizediff.names.unstable import strip_suffixes

_FEW_TEMPLATES = 32  # past this, demangling every name is quicker than a search for each
_FEW_NAMES = 1000  # past this, one search of their whole table is quicker
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Words of a demangled name that its mangled form abbreviates or lacks.
_UNSPELLED = re.compile(
    r"std|allocator|basic_\w+|[io]+stream|string|anonymous|namespace|lambda\d*|unnamed\d*|closure|shim"
)
_SCOPES = re.compile(r"\boperator\b.*|\{.*?\}|<[^:]*?(?= as |>)|\bas\b|\bdyn\b|\bmut\b")


def template_of(name: str) -> str | None:
    """The template or generic that a demangled name is an instance of."""
    if "<" not in name and "[" not in name:
        return None
    signature = split(name)
    for component, bare in zip(signature.path, signature.bare_path, strict=True):
        # A local scope's parameters and an ABI tag are cut off too, but make no template.
        cut = ABI_TAG.sub("", component).removeprefix(bare).lstrip()
        if cut.startswith(("<", "::<", "[")):
            return signature.template
    return None


def legacy_generics(binary: Binary) -> set[str]:
    """Rust's legacy names have no arguments, so a generic shows only as one function's name with several hashes."""
    generics = set()
    for part in binary.parts:
        names = part.symbols.names.take(part.symbols.flags & FUNCTION != 0)
        stems = {strip_suffixes(name) for name in _containing(names, "17h")}
        counts = Counter(demangle_all([stem for stem in stems if is_legacy_rust(stem)], part.name_prefix))
        # The closures of one function share a name too.
        generics |= {text for text in counts if counts[text.partition("::{{closure}}")[0]] > 1}
    return generics


def count_instances(binary: Binary, templates: Collection[str]) -> Counter[str]:
    """How many instances of each template the whole binary has, unchanged ones included."""
    own_names = {unqualified(template) for template in templates}
    counts: Counter[str] = Counter()
    for part in binary.parts:
        names = part.symbols.names
        searched = [_spelling(names, each) for each in templates] if len(templates) <= _FEW_TEMPLATES else [names]
        stems = {strip_suffixes(name) for candidates in searched for name in candidates}
        hashed = [stem for stem in stems if is_legacy_rust(stem)]  # only the hash tells their instances apart
        generics = [template_of(text) or text for text in demangle_all(hashed, part.name_prefix)]
        counts.update(generic for generic in generics if generic in templates)
        texts = set(demangle_all(list(stems.difference(hashed)), part.name_prefix))
        instances = (text for text in texts if ("<" in text or "[" in text) and unqualified(text) in own_names)
        counts.update(template for template in map(template_of, instances) if template and template in templates)
    return counts


def _spelling(names: Names, template: str) -> Names:
    """The names that spell out the template's words."""
    words = [word for word in _IDENTIFIER.findall(_SCOPES.sub("", template)) if not _UNSPELLED.fullmatch(word)]
    for word in sorted(words, key=len, reverse=True):
        names = _containing(names, word)
    return names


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
