"""Adding a build ID or a signature makes room before the code, and so moves whole sections.

This tells the bytes that differ only by that from all others.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sizediff.formats.relocations import signed
from sizediff.machines.decoder import DATA
from sizediff.model.symbols import Column
from sizediff.program.disassembly import Disassembler, can_decode
from sizediff.program.image import Image, Span, Target
from sizediff.program.references.guesses import LEAST_PLAIN_ADDRESS

MAX_SHIFT = 0x20000  # two of the largest pages


class Shift:
    def __init__(self, old: Image, new: Image, partners: dict[int, int]) -> None:
        self.old, self.new, self.partners = old, new, partners

    def follows(self, before: int, after: int) -> bool:
        """Whether two addresses are the same place in the same section, its end included."""
        spans = ((self.old.locate(before - back), back) for back in (0, 1))
        return any(
            span.section in self.partners
            and self.new.addresses[self.partners[span.section]] + span.offset + back == after
            for span, back in spans
            if span
        )

    def unexplained(self, section: int, data: tuple[bytes, bytes], differs: Column) -> Column:
        """Of the bytes that differ, those that the shift doesn't account for."""
        differs = differs.copy()
        if self.old.sections[section].executable and can_decode(self.old.binary):
            for start, end, same in self._references_in_code(section, differs):
                differs[start:end] = not same
        spans = Span(section, 0, len(differs)), Span(self.partners[section], 0, len(differs))
        listed = self.new.pointers_in(spans[1])
        for offset, (before,) in self.old.pointers_in(spans[0]).items():
            if offset in listed:
                differs[offset : offset + self.old.pointer_size] = not self._same(before, listed[offset][0])
        for offset in np.unique(np.flatnonzero(differs) & ~3).tolist():
            if self._is_moved_word(spans, data, offset):
                differs[offset : offset + 4] = False
        return differs

    def _same(self, before: Target, after: Target) -> bool:
        if before.name or after.name:
            return before[:2] == after[:2]
        unplaced = before.literal is not None or not self.old.locate(before.address)
        return (unplaced and before.address == after.address) or self.follows(before.address, after.address)

    def _references_in_code(self, section: int, differs: Column) -> Iterator[tuple[int, int, bool]]:
        """Instructions, and whether they refer to the same places. Decoding starts afresh at each symbol."""
        symbols, base = self.old.symbols, self.old.addresses[section]
        cuts = np.unique(np.concatenate(([0, len(differs)], symbols.offset[symbols.section == section]))).tolist()
        decoders = Disassembler(self.old), Disassembler(self.new)
        for start, end in pairwise(cuts):
            if not differs[start:end].any():
                continue
            old = decoders[0].body([Span(section, start, end - start)]).instructions
            new = decoders[1].body([Span(self.partners[section], start, end - start)]).instructions
            for before, after in zip(old, new, strict=False):
                at = before.address - base
                alike = (before.size, before.mnemonic, before.operands) == (after.size, after.mnemonic, after.operands)
                aligned = after.address - self.new.addresses[self.partners[section]] == at
                refers = before.targets or before.operands != before.raw
                small = before.role == DATA and before.targets and before.targets[0].address < LEAST_PLAIN_ADDRESS
                if alike and aligned and refers and not small:
                    same = all(map(self._same, before.targets, after.targets))
                    # Equal bytes lead elsewhere if an earlier instruction made another part of the address.
                    if same or before.targets != after.targets or before.targets[0].literal is None:
                        yield at, at + before.size, same

    def _is_moved_word(self, spans: tuple[Span, Span], data: tuple[bytes, bytes], offset: int) -> bool:
        old, new = self.old, self.new
        tables = old.sections[spans[0].section].category in ("linking", "unwind")
        start = offset - offset % old.pointer_size
        before, after = (int.from_bytes(each[start : start + old.pointer_size], old.order) for each in data)
        if (tables or (not old.fixups.complete and before >= LEAST_PLAIN_ADDRESS)) and self.follows(before, after):
            return True
        before, after = (signed(int.from_bytes(each[offset : offset + 4], old.order), 32) for each in data)
        here = old.address(spans[0]), new.address(spans[1])
        origins = [(here[0] + offset, here[1] + offset), *([here, (old.base, new.base)] if tables else [])]
        return any(
            self.follows(was + before, now + after) and (tables or self._is_code(was + before)) for was, now in origins
        )

    def _is_code(self, address: int) -> bool:
        span = self.old.locate(address)
        return span is not None and self.old.sections[span.section].executable
