"""Addresses that lie outside what they belong to, and so fall into whatever happens to be there."""

import numpy as np

from sizediff.equivalence.uses import Use
from sizediff.model.binary import Section
from sizediff.model.facts import NOBODY, NodeKind

# How far outside an array a compiler is taken to put the address that it indexes from, as for `table[c - 'a']`.
_FARTHEST_BASE = 4096
_MOST_PADDING = 32


def belong_to_one_thing(old: Use, new: Use) -> bool:
    return _end_one_array(old, new) or _bound_one_section(old, new) or _index_one_array(old, new)


def _end_one_array(old: Use, new: Use) -> bool:
    was, now = (use.side.node_at(use.target.address - 1) for use in (old, new))
    if was in (NOBODY, old.node) or now in (NOBODY, new.node) or old.side.subject[was] != new.side.subject[now]:
        return False
    if old.place.stems or new.place.stems:  # which is likelier meant, unless the array is used too
        sides = ((old, int(old.side.start[was])), (new, int(new.side.start[now])))
        if not all(use.has_neighbour_to(start, use.target.address) for use, start in sides):
            return False
    elif not _are_strangers(old, new):
        return False
    sizes = old.side.size[[was]], new.side.size[[now]]
    if old.side.subject[was] != NOBODY:
        return bool(sizes[0] == sizes[1])
    size = np.minimum(*sizes)
    return bool(old.side.digests(old.target.address - size, size) == new.side.digests(new.target.address - size, size))


def _are_strangers(old: Use, new: Use) -> bool:
    """Whether the nameless things that they lead to are unrelated, as opposed to one thing that was edited."""
    kinds = {int(use.side.kind[use.node]) for use in (old, new)}
    if kinds == {NodeKind.STRING}:
        return False
    if len(kinds) > 1 or abs(old.side.size[old.node] - new.side.size[new.node]) >= _MOST_PADDING:
        return True
    before, after = _other_users(old), _other_users(new)
    return bool(before or after) and before.isdisjoint(after)


def _other_users(use: Use) -> set[int]:
    places = use.side.users_of(use.target.address)
    places = places[(places < use.start) | (places >= use.end)]
    return set(use.side.subject[use.side.nodes_at(places)].tolist())


def _bound_one_section(old: Use, new: Use) -> bool:
    """As the symbols of a linker script do. Code that uses one bound uses the other too."""
    uses = old, new
    if not old.side.image.has_addresses:
        return False
    if sections := _bounded(uses, at_end=True):
        sides = zip(uses, sections, strict=True)
        if any(use.node == NOBODY or use.has_neighbour_to(each.address, use.target.address) for use, each in sides):
            return True
    ends = [each.address + each.size for each in _bounded(uses, at_end=False)]
    return bool(ends) and all(use.has_neighbour_to(end, end + 1) for use, end in zip(uses, ends, strict=True))


def _bounded(uses: tuple[Use, Use], at_end: bool) -> list[Section]:
    """The sections that they lead to the start of, or to the end of, if those have one name."""
    sections = []
    for use in uses:
        image = use.side.image
        span = image.locate(use.target.address - 1 if at_end else use.target.address)
        if not span or span.offset != (image.sections[span.section].size - 1 if at_end else 0):
            return []
        sections.append(image.sections[span.section])
    return sections if sections[0].name == sections[1].name else []


def _index_one_array(old: Use, new: Use) -> bool:
    """Whether both are as far from one array."""
    if old.place.stems and new.place.stems and old.place.offset == new.place.offset:
        return False
    if not _is_stray(old) and not _is_stray(new):
        return False
    distances = []
    for side, address in ((old.side, old.target.address), (new.side, new.target.address)):
        near = side.variables_near(address, _FARTHEST_BASE)
        distances.append(set(zip(side.subject[near].tolist(), (side.start[near] - address).tolist(), strict=True)))
    return not distances[0].isdisjoint(distances[1])


def _is_stray(use: Use) -> bool:
    """Whether it leads to nothing, or into the middle of something that has a name."""
    return use.node == NOBODY or (use.place.offset != 0 and not use.side.may_be_nameless(use.place))
