"""Tells which template or generic a name is an instance of, and counts instances."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache

import numpy as np

from sizediff.model.binary import Binary
from sizediff.model.columns import Column, classes
from sizediff.model.symbols import FUNCTION
from sizediff.names.demangle import demangle_all, is_legacy_rust
from sizediff.names.search import containing
from sizediff.names.sieve import Sieve
from sizediff.names.signature import ABI_TAG, split, unqualified
from sizediff.names.skeletons import skeletons
from sizediff.names.stems import find_stems
from sizediff.names.unstable import stem_rule, strip_suffixes

# One that needs no splitting: a return type, then Rust's `<T as Trait>` or a scope, more names, and parameters.
_PLAIN_SKELETON = re.compile(
    r"(?:\w(?:[\w:*& ]|<>)* )?((?:<(?:[\w:& ]|<>)+>|\w+(?:<>)?)(?:::~?\w+(?:<>)?)*(?:::<>)?)(?:\([^()]*\)(?: const)?)?"
)
_CHUNK = 20_000  # names held as text at a time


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
        stems = {strip_suffixes(name) for name in names.take(containing(names, "17h"))}
        counts = Counter(demangle_all([stem for stem in stems if is_legacy_rust(stem)], part.name_prefix))
        # The closures of one function share a name too.
        generics |= {text for text in counts if counts[text.partition("::{{closure}}")[0]] > 1}
    return generics


def count_instances(old: Binary, new: Binary, templates: Collection[str]) -> tuple[Counter[str], Counter[str]]:
    """How many instances of each template each whole binary has, unchanged ones included.

    A template is what `template_of` gives or, for one of Rust's legacy names, its whole demangled name.
    """
    census = _Census(templates)
    return census.count(old), census.count(new)


class _Census:
    def __init__(self, templates: Collection[str]) -> None:
        self._templates = set(templates)
        self._sieve = Sieve(templates)
        self._own_names = {unqualified(template) for template in templates}
        self._template_of = cache(self._template_of_skeleton)
        # Most names are in both builds, and are read once.
        self._read = np.zeros(0, np.uint64)
        self._instances: dict[int, tuple[str, int]] = {}  # by a stem's hash: its template, and what tells it apart

    def count(self, binary: Binary) -> Counter[str]:
        counts: Counter[str] = Counter()
        for part in binary.parts:
            found = filter(None, map(self._instances.get, self._read_stems(part).tolist()))
            counts.update(template for template, _ in set(found))
        return counts

    def _read_stems(self, binary: Binary) -> Column:
        """Returns the hashes of those that may be instances."""
        names = binary.symbols.names
        stems = find_stems(names.take(self._sieve.passes(names)), stem_rule(names))
        stems = stems.take(stems.pool < 0)
        hashes = stems.hashes()
        examples, _ = classes(np.concatenate((self._read, hashes)))
        fresh = np.sort(examples[examples >= len(self._read)]) - len(self._read)
        self._read = np.concatenate((self._read, hashes[fresh]))
        for first in range(0, len(fresh), _CHUNK):
            chunk = fresh[first : first + _CHUNK]
            self._note(hashes[chunk].tolist(), list(stems.parts.take(chunk)), binary.name_prefix)
        return hashes

    def _note(self, hashes: list[int], stems: list[str], prefix: str) -> None:
        texts = demangle_all(stems, prefix)
        for at in [at for at, stem in enumerate(stems) if stem[-20:-17] == "17h" and is_legacy_rust(stem)]:
            if (generic := template_of(texts[at]) or texts[at]) in self._templates:
                self._instances[hashes[at]] = generic, hashes[at]
            texts[at] = ""
        chosen = [at for at, text in enumerate(texts) if "<" in text or "[" in text]
        for at, template in zip(chosen, map(self._template_of, skeletons([texts[at] for at in chosen])), strict=True):
            if template:
                self._instances[hashes[at]] = template, hash(texts[at])  # a constructor's variants are one instance

    def _template_of_skeleton(self, skeleton: str) -> str | None:
        template: str | None
        if "operator" not in skeleton and (plain := _PLAIN_SKELETON.fullmatch(skeleton)):
            template = plain[1].replace("::<>", "").replace("<>", "") if "<>" in plain[1] else None
        else:
            template = template_of(skeleton) if unqualified(skeleton) in self._own_names else None
        return template if template in self._templates else None
