"""--contents: finds what changed without changing size, and functions that only got another name."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sizediff.analysis.compare import Refiner
from sizediff.analysis.match.renames import rename
from sizediff.equivalence.judge import Equivalence, Nameless
from sizediff.formats.linking import is_part_of_program
from sizediff.model.binary import Binary, Notice
from sizediff.model.diff import Change
from sizediff.model.progress import Progress, no_progress
from sizediff.program.disassembly import SUPPORTED, Body
from sizediff.program.image import Span, open_images, require_bytes

MAX_DIFFERENCES = 3


def contents_refiner(old: Binary, new: Binary, warnings: list[Notice], progress: Progress = no_progress) -> Refiner:
    for binary in (old, new):
        require_bytes(binary, "--contents")

    def refine(rows: list[Change]) -> list[Change]:
        if not rows or not all(binary.sections for binary in rows[0].pair):
            return rows
        with open_images(*rows[0].pair) as images:
            return _Contents(Equivalence(*images), warnings, progress).refine(rows)

    return refine


class _Contents:
    def __init__(self, judge: Equivalence, warnings: list[Notice], progress: Progress) -> None:
        self.judge, self.images, self.warnings, self.progress = judge, judge.images, warnings, progress

    def refine(self, rows: list[Change]) -> list[Change]:
        self._note_renames([(row, row) for row in rows if row.status == "renamed"])
        rows = rename(rows, self._renamed([row for row in rows if row.kind == "function" and not row.pooled]))
        named = [row for row in rows if not row.pooled]
        functions = [row for row in named if row.kind == "function"]
        if self.judge.decodable:
            self._compare_code(self._possibly_changed(functions))
        else:
            self._compare_undecoded([row for row in functions if row.status == "unchanged"])
        data = [row for row in named if row.kind == "data" and row.status in ("unchanged", "moved")]
        for done, row in enumerate(data):
            self.progress("comparing data", done, len(data))
            self._compare_data(row)
        return rows

    def _stems(self, side: int, row: Change) -> list[str]:
        image = self.images[side]
        return [image.stem(image.symbols.names[index]) for index in (row.old_indexes, row.new_indexes)[side]]

    def _note_renames(self, pairs: list[tuple[Change, Change]]) -> None:
        self.judge.renames |= {stem: self._stems(1, new)[0] for old, new in pairs for stem in self._stems(0, old)}

    def _spans(self, side: int, row: Change) -> list[Span]:
        image = self.images[side]
        return [image.span_of(piece) for piece in image.pieces(list((row.old_indexes, row.new_indexes)[side]))]

    def _body(self, side: int, row: Change) -> Body:
        return self.judge.places[side].disassembler.body(self._spans(side, row))

    def _same_function(self, old: Body, new: Body, row: Change) -> bool:
        binary, index = row.lead
        name = binary.symbols.names[index].removeprefix(binary.name_prefix)
        self.judge.terminated = not (name.startswith("_R") or name[-20:-17] == "17h" or self._is_go)
        return self.judge.same_code(old, new)

    @property
    def _is_go(self) -> bool:
        return any(section.name.endswith("gopclntab") for section in self.images[1].sections[:64])

    def _renamed(self, functions: list[Change]) -> list[tuple[Change, Change]]:
        """Pairs only functions that no other removed or added one is like."""
        sides = [[row for row in functions if row.status == status] for status in ("removed", "added")]
        sizes = {row.old for row in sides[0]} & {row.new for row in sides[1]}
        candidates = [(side, row) for side in (0, 1) for row in sides[side] if row.old + row.new in sizes]
        unsettled = {stem for side in (0, 1) for row in sides[side] for stem in self._stems(side, row)}
        alike: defaultdict[tuple[int, int], tuple[list[Change], list[Change]]] = defaultdict(lambda: ([], []))
        for done, (side, row) in enumerate(candidates):
            self.progress("looking for renames", done, len(candidates))
            alike[row.old + row.new, hash(tuple(self._outline(side, row, unsettled)))][side].append(row)
        pairs = [(olds[0], news[0]) for olds, news in alike.values() if len(olds) == len(news) == 1]
        settled = dict(self.judge.renames)
        # They may call each other, so all are taken as renamed until one turns out not to be.
        while True:
            self.judge.renames = dict(settled)
            self._note_renames(pairs)
            confirmed = [(old, new) for old, new in pairs if self._is_copy(old, new)]
            if len(confirmed) == len(pairs):
                return pairs
            pairs = confirmed

    def _outline(self, side: int, row: Change, unsettled: set[str]) -> Iterator[object]:
        """What a function's copy under another name has in common with it."""
        if not self.judge.decodable:
            yield from map(self.images[side].read_without_addends, self._spans(side, row))
            return
        body, places = self._body(side, row), self.judge.places[side]
        for instruction in body.instructions:
            yield instruction.mnemonic, instruction.operands
            for target in instruction.targets:
                if not body.label(target) and target.literal is None:
                    place = places.resolve(target)
                    if not place.stems:
                        yield places.describe(target) if target.width or self.judge.terminated else None
                    elif unsettled.isdisjoint(place.stems):
                        yield places.key(place.stems[0]), place.offset

    def _is_copy(self, old: Change, new: Change) -> bool:
        if self.judge.decodable:
            return self._same_function(self._body(0, old), self._body(1, new), new)
        return self._same_bytes(old, new)

    def _same_bytes(self, old: Change, new: Change) -> bool:
        spans = self._spans(0, old), self._spans(1, new)
        if [span.size for span in spans[0]] != [span.size for span in spans[1]]:
            return False
        return all(next(self.judge.differences(*pair), None) is None for pair in zip(*spans, strict=True))

    def _possibly_changed(self, functions: list[Change]) -> list[Change]:
        """Where nothing moved, and only bytes of named functions differ, the other functions need no decoding."""
        old, new = self.images
        if old.binary.relocatable or not self.judge.unmoved or len(old.sections) != len(new.sections):
            return functions
        touched: set[int] = set()
        for index, section in enumerate(new.sections):
            span = Span(index, 0, section.file_size)
            if is_part_of_program(section) and (before := old.read(span)) != (after := new.read(span)):
                if not section.executable or len(before) != len(after):
                    return functions
                offsets = np.flatnonzero(np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8))
                touched.update(np.unique(new.owners(index, offsets)).tolist())
        rows = [row for row in functions if not touched.isdisjoint(row.new_indexes)]
        return rows if touched <= {index for row in rows for index in row.new_indexes} else functions

    def _compare_code(self, functions: list[Change]) -> None:
        judge, postponed = self.judge, list[tuple[Change, list[Nameless]]]()
        for done, row in enumerate(functions):
            self.progress("comparing functions", done, len(functions))
            old, new = self._body(0, row), self._body(1, row)
            judge.note_references(0, old)
            judge.note_references(1, new)
            if row.status == "unchanged":
                judge.postponed = nameless = list[Nameless]()
                if not self._same_function(old, new, row):
                    row.status = "changed"
                elif nameless:
                    postponed.append((row, nameless))
        judge.postponed, judge.terminated = None, True
        judge.settle_references()
        for done, (row, nameless) in enumerate(postponed):
            self.progress("comparing constants", done, len(postponed))
            if not all(map(judge.same_nameless, nameless)):
                row.status = "changed"

    def _compare_undecoded(self, functions: list[Change]) -> None:
        differing = [row for row in functions if not self._same_bytes(row, row)]
        binary = self.images[1].binary
        if self.judge.unmoved or (binary.relocatable and not self.images[1].conventions.numbered_targets):
            for row in differing:
                row.status = "changed"
        elif differing:
            message = (
                f"the bytes of {len(differing):,} same-size functions differ, such as {differing[0].name}, but they may"
                f" only have moved: sizediff can't tell for {binary.arch}, and decodes only {SUPPORTED}"
            )
            self.warnings.append(Notice("undecoded", message))

    def _compare_data(self, row: Change) -> None:
        olds, news = self._spans(0, row), self._spans(1, row)
        if len(olds) > 1:  # namesakes, in no telling order
            olds, news = (sorted(spans, key=lambda span: (span.size, span)) for spans in (olds, news))
        if [span.size for span in olds] != [span.size for span in news]:
            return
        for pair in zip(olds, news, strict=True):
            sides = zip(self.images, pair, strict=True)
            stored = any(image.sections[span.section].file_size >= span.size for image, span in sides)
            if stored and (found := list(islice(self.judge.differences(*pair), MAX_DIFFERENCES))):
                row.differences = [each._asdict() for each in found]
                row.status = "changed" if row.status == "unchanged" else row.status
                return
