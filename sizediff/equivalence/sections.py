"""Pairs the sections of two builds, and tells how a pair differs in all but its bytes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from sizediff.formats.linking import Headers, is_part_of_program
from sizediff.model.binary import Section
from sizediff.program.image import Image

# The name of a symbol or a section, and how it differs.
Mismatch = tuple[str, str]
# Positions, by a name and the count of its namesakes before it.
Numbered = dict[tuple[str | None, int], int]
HEADERS = "[headers]"


def numbered(names: Sequence[str | None]) -> Numbered:
    seen: Counter[str | None] = Counter()
    positions = {}
    for position, name in enumerate(names):
        positions[name, seen[name]] = position
        seen[name] += 1
    return positions


def own_number(image: Image, section: int) -> int:
    """Its index in its own member's table."""
    return section - image.members[image.sections[section].member].start


def program_sections(image: Image, member: int, headers: Headers) -> Numbered:
    indexes = [index for index in image.members.get(member, ()) if is_part_of_program(image.sections[index])]
    names = [headers.plain_names.get(own_number(image, index), image.sections[index].name) for index in indexes]
    return {key: indexes[position] for key, position in numbered(names).items()}


def size_changes(old: Image, olds: Numbered, new: Image, news: Numbered) -> Iterator[Mismatch]:
    sizes: defaultdict[str | None, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (image, sections) in enumerate(((old, olds), (new, news))):
        for (name, _), index in sections.items():
            sizes[name][side].append(image.sections[index].size)
    for name, (was, now) in sizes.items():
        if not was or not now:
            yield name or HEADERS, "removed" if was else "added"
        elif sum(was) != sum(now):
            yield name or HEADERS, f"{sum(was):,} → {sum(now):,} bytes"
        elif was != now:
            yield name or HEADERS, "its parts differ in size or order"


def trait_changes(was: Section, now: Section, relocatable: bool) -> Iterator[Mismatch]:
    realigned = relocatable and was.alignment != now.alignment  # once linked, the address says it all
    if realigned or (was.executable, was.storage) != (now.executable, now.storage):
        yield now.name, "its permissions or alignment differ"


def moves(was: Section, now: Section) -> Iterator[Mismatch]:
    if was.address != now.address:
        yield now.name, f"moved from {was.address:#x} to {now.address:#x}"
    elif was.load_address != now.load_address:
        yield now.name, f"moved from {was.load_address or was.address:#x} to {now.load_address or now.address:#x}"
