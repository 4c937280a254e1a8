"""Gives every loaded byte and every symbol to one of a map's inputs."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from sizediff.formats.link_maps.listing import BY_LINKER, FILL, MapListing
from sizediff.loading.link_maps.fitting import WholeSection
from sizediff.loading.link_maps.naming import name_inputs
from sizediff.model.binary import Binary
from sizediff.model.link_map import LINKER, PADDING, UNLISTED, Contribution, LinkInput, LinkMap, Stretches

# A linker script aligns within a section too, and the section's own alignment doesn't show that.
_USUAL_ALIGNMENT = 64


def place(binary: Binary, listing: MapListing, wholes: list[WholeSection]) -> LinkMap:
    origins = {piece.origin for whole in wholes if whole.output for piece in whole.output.pieces}
    inputs = name_inputs(origins - {BY_LINKER, FILL})
    numbers = {UNLISTED: 0}
    sizes: Counter[tuple[int, int]] = Counter()
    layout = {}
    symbol_inputs = np.zeros(len(binary.symbols), np.int32)
    for whole in wholes:
        alignment = max(binary.sections[min(whole.starts)].alignment, _USUAL_ALIGNMENT)
        stretches = list(_stretches(whole, inputs, alignment, listing.lists_every_input))
        edges = np.array([*(start for start, _ in stretches), whole.size], np.int64)
        owners = np.array([numbers.setdefault(owner, len(numbers)) for _, owner in stretches], np.int32)
        for section, start in whole.starts.items():
            within = np.clip(edges - start, 0, binary.sections[section].size)
            lengths = np.diff(within)
            layout[section] = Stretches(within[:-1][lengths > 0], owners[lengths > 0])
            for owner, length in zip(owners.tolist(), lengths.tolist(), strict=True):
                sizes[owner, section] += length
        if whole.offsets is not None:
            symbol_inputs[whole.symbols] = owners[np.searchsorted(edges[:-1], whole.offsets, "right") - 1]
    contributions = [Contribution(*key, size) for key, size in sorted(sizes.items()) if size]
    return LinkMap(list(numbers), contributions, symbol_inputs, listing.regions, layout=layout)


def _stretches(
    whole: WholeSection, inputs: dict[str, LinkInput], alignment: int, lists_every_input: bool
) -> Iterator[tuple[int, LinkInput]]:
    """Where each owner's bytes start. They reach to the next one's."""
    linkers = LinkInput(LINKER, whole.name)
    unclaimed = linkers if whole.output and lists_every_input else UNLISTED
    listed = whole.output.pieces if whole.output else []
    # ld lists strings that were all merged away with their former size, at the address of what follows.
    pieces = sorted((each for each in listed if 0 <= each.offset < whole.size), key=lambda each: each.offset)
    if not pieces or pieces[0].offset:
        yield 0, unclaimed
    for piece, limit in zip(pieces, [*(each.offset for each in pieces[1:]), whole.size], strict=False):
        if piece.offset == limit:
            continue
        end = piece.offset if piece.origin == FILL else min(piece.offset + piece.size, limit)
        if piece.offset < end:
            yield piece.offset, inputs.get(piece.origin, linkers)
        if end < limit:
            yield end, PADDING if limit - end < alignment else unclaimed
