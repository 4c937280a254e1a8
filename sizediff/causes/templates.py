"""Counts the instances of a template or a generic in both builds."""

from functools import cache

from sizediff.analysis.instances import count_instances, template_of
from sizediff.model.binary import Binary
from sizediff.model.diff import Change
from sizediff.names.demangle import LEGACY_RUST_HASH
from sizediff.names.unstable import strip_suffixes


class Templates:
    def __init__(self, old: Binary, new: Binary) -> None:
        self.sides = old, new
        self._count = cache(lambda binary, template: count_instances(binary, [template])[template])

    def gained(self, row: Change) -> tuple[str, int, int] | None:
        """The template that a function is a new instance of, with its old and new counts, if those rose."""
        binary, index = row.lead
        stem = strip_suffixes(binary.symbols.names[index])
        if hashed := LEGACY_RUST_HASH.search(stem):  # only the hash tells its instances apart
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
