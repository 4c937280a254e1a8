"""How much of each memory region a firmware image uses."""

from collections.abc import Sequence

from sizediff.model.binary import Binary, Section
from sizediff.model.diff import Region, RegionUse


def region_uses(old: Binary, new: Binary, regions: Sequence[Region]) -> list[RegionUse]:
    if old.relocatable or new.relocatable:
        return []  # nothing has an address yet
    uses = []
    for region in regions:
        before, after = (occupancy(binary, region, regions)[0] for binary in (old, new))
        uses.append(RegionUse(region.name, before, after, region.origin, region.length))
    return uses


def occupancy(binary: Binary, region: Region, regions: Sequence[Region]) -> tuple[int, set[str]]:
    """The bytes used, and the names of the sections that use them.

    Padding between sections counts, as it does for the linker. A wider gap does not: with one section pinned to the
    region's end, the figure would otherwise never move.
    """
    used, reach = 0, region.origin
    names: set[str] = set()
    for start, section in sorted(_placements(binary), key=lambda placement: placement[0]):
        gap = start - reach
        follows_on = gap < section.alignment
        inside = region.origin <= start < region.origin + region.length
        overflows = names and follows_on and not any(0 <= start - each.origin < each.length for each in regions)
        if inside or overflows:
            end = max(start + section.size, reach)
            used += end - (reach if follows_on else start)
            reach = end
            names.add(section.name)
    return used, names


def _placements(binary: Binary) -> list[tuple[int, Section]]:
    placements = []
    for section in binary.sections:
        if section.total and section.size:
            placements.append((section.address, section))
            if section.load_address not in (None, section.address) and not section.zero_filled:
                placements.append((section.load_address or 0, section))
    return placements
