"""Groups by template or generic, with the number of instances that each build has."""

from collections import defaultdict

from sizediff.analysis.groups.places import place_of_scopes
from sizediff.analysis.groups.shares import Place, row_shares, sum_shares
from sizediff.analysis.instances import count_instances, legacy_generics, template_of
from sizediff.model.diff import Change, Diff, Group
from sizediff.names.signature import split


def template_groups(diff: Diff, depth: int | None) -> list[Group]:
    generics = legacy_generics(diff.old) | legacy_generics(diff.new)
    templates: defaultdict[Place, set[str]] = defaultdict(set)

    def place_of(row: Change) -> Place | None:
        name = row.plain_name
        template = None if row.pooled else template_of(name) or (name if name in generics else None)
        if not template:
            return None
        signature = split(name)
        place = (template,) if depth is None else place_of_scopes(signature.bare_path, signature.separator)[:depth]
        templates[place].add(template)
        return place

    groups = sum_shares(row_shares(diff, diff.symbols, place_of))
    before, after = count_instances(diff.old, diff.new, set().union(*templates.values()))
    for group in groups:
        if members := templates.get(group.place):
            group.old_count, group.new_count = (sum(counts[each] for each in members) for counts in (before, after))
    return groups
