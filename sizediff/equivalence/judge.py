"""Decides whether code or data in two builds is the same, but for where things lie."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sizediff.formats.relocations import signed
from sizediff.machines.decoder import DATA, Instruction
from sizediff.model.symbols import INFERRED, Column
from sizediff.program.disassembly import Body, can_decode
from sizediff.program.image import Image, Span, Target
from sizediff.program.references.guesses import LEAST_ADDRESS
from sizediff.program.targets import Place, Places

# How far nameless data and code are followed into more of the same.
_MAX_DEPTH = 6
_MAX_RUN = 8  # bytes shown of one difference


class Difference(NamedTuple):
    offset: int
    old: str
    new: str


class Nameless(NamedTuple):
    """Two references to data that has no stable name, and so is known only by what it holds."""

    old: Place
    new: Place
    width: int
    terminated: bool  # whether strings end in a NUL, as Rust's and Go's don't


class Equivalence:
    def __init__(self, old: Image, new: Image) -> None:
        self.images, self.places = (old, new), (Places(old), Places(new))
        self.decodable = can_decode(old.binary) and old.binary.arch == new.binary.arch and can_decode(new.binary)
        self.renames: dict[str, str] = {}  # from old stems to new ones
        self.terminated = True
        # Nameless data ends where the next reference starts, so it is judged once all references are known.
        self.postponed: list[Nameless] | None = None
        self._referenced: tuple[defaultdict[int, set[int]], ...] = defaultdict(set), defaultdict(set)
        self._starts: list[dict[int, Column]] | None = None
        self._judged: dict[Nameless, bool] = {}
        self._depth = 0

    @cached_property
    def unmoved(self) -> bool:
        """Whether every section and symbol is where it was."""
        old, new = self.images
        layouts = [[(each.address, each.size) for each in image.sections if each.loaded] for image in self.images]
        columns = [(each.offset, each.extent, each.names.hashes()) for each in (old.symbols, new.symbols)]
        return layouts[0] == layouts[1] and all(map(np.array_equal, *columns))

    def note_references(self, side: int, body: Body) -> None:
        resolve, referenced = self.places[side].resolve, self._referenced[side]
        for instruction in body.instructions:
            for target in instruction.targets if instruction.role in ("", DATA) else ():
                place = resolve(target)
                if not place.stems and place.span:
                    referenced[place.span.section].add(place.span.offset)

    def settle_references(self) -> None:
        self._starts = [{key: np.array(sorted(each)) for key, each in side.items()} for side in self._referenced]
        self._judged.clear()

    def same_code(self, old: Body, new: Body) -> bool:
        if len(old.instructions) != len(new.instructions):
            return False
        for before, after in zip(old.instructions, new.instructions, strict=True):
            if before.mnemonic != after.mnemonic or before.size != after.size:
                return False
            if before.operands != after.operands:
                # A mere number can look like an address in one build only.
                if before.raw != after.raw or any(each.literal is None for each in before.targets + after.targets):
                    return False
            elif before.targets:
                for was, now in zip(before.targets, after.targets, strict=True):
                    if old.holds(was) and new.holds(now):
                        same = old.label(was) == new.label(now) or (was.literal is not None and was == now)
                    else:
                        misread = before.raw == after.raw and self._misread(before, was, now)
                        same = misread or self.same_target(was, now)
                    if not same:
                        return False
        return True

    def _misread(self, instruction: Instruction, old: Target, new: Target) -> bool:
        """Whether a register was wrongly thought to still hold part of an address.

        Data is not among the stubs, and nothing is stored to a constant.
        """
        for image, target in zip(self.images, (old, new), strict=True):
            span = None if instruction.role or target.name else image.locate(target.address)
            if span and image.sections[span.section].executable and image.sections[span.section].category == "linking":
                return not image.has_absolute_code
            if (
                span
                and instruction.mnemonic.startswith(("str", "stur", "stp"))
                and not image.sections[span.section].writable
            ):
                return not image.has_absolute_code
        return False

    def same_target(self, old: Target, new: Target) -> bool:
        before, after = self.places[0].resolve(old), self.places[1].resolve(new)
        if old.literal is not None:
            plain = self.places[0].is_plain_address(old, before) and self.places[1].is_plain_address(new, after)
            inside = not plain or (before.stems and before.offset) or (not before.stems and before.is_code)
            if old.literal == new.literal and inside:
                return True
            if not plain and not self._may_have_moved(before, after):
                return False
        if self._same_place(before, after, old.width):
            return True
        # The end of an array is also the start of whatever follows it.
        if old.name or new.name or old.width or before.is_code or before.offset or after.offset:
            return False
        ends = self.places[0].resolve(Target(old.address - 1)), self.places[1].resolve(Target(new.address - 1))
        return bool(ends[0].stems) and self._follows_other_data(before, after) and self._same_place(*ends, 1)

    def _follows_other_data(self, old: Place, new: Place) -> bool:
        """Whether what starts at two places is merely what came to lie there."""
        return bool(old.stems or new.stems) or not old.span or not self.images[0].read(old.span._replace(size=1))

    def _may_have_moved(self, old: Place, new: Place) -> bool:
        """For numbers small enough to be constants, as addresses are where flash starts at 0."""
        if old.stems or new.stems:
            return not old.is_code or not old.offset
        return bool(old.span and new.span) and not old.is_code and not self.unmoved

    def _same_place(self, old: Place, new: Place, width: int) -> bool:
        if old.stems or new.stems:
            if old.stems and new.stems and old.offset == new.offset and self._same_name(old, new):
                return True
            if not (self._may_be_nameless(0, old) and self._may_be_nameless(1, new)):
                return False
            old, new = Place((), 0, old.span), Place((), 0, new.span)
        if not old.span or not new.span:
            return old.span == new.span and old.offset == new.offset
        nameless = Nameless(old, new, width, self.terminated)
        if self.postponed is None:
            return self.same_nameless(nameless)
        self.postponed.append(nameless)
        return True

    def _may_be_nameless(self, side: int, place: Place) -> bool:
        """A constant whose size is inferred takes in the nameless ones that follow it."""
        if not place.stems or place.symbol is None:
            return not place.stems
        image = self.images[side]
        guessed = image.symbols.flags[place.symbol] & INFERRED and not image.binary.section_of(place.symbol).writable
        return bool(guessed and place.offset and not place.is_code)

    def _same_name(self, old: Place, new: Place) -> bool:
        if old.stems[0] == new.stems[0] or not set(new.stems).isdisjoint(
            self.renames.get(each, each) for each in old.stems
        ):
            return True
        return not set(map(self.places[0].key, old.stems)).isdisjoint(map(self.places[1].key, new.stems))

    def same_nameless(self, pair: Nameless) -> bool:
        if pair not in self._judged and self._depth < _MAX_DEPTH:
            self._judged[pair] = True  # for a structure that points back at itself
            saved, self.postponed, self.terminated = (self.postponed, self.terminated), None, pair.terminated
            self._depth += 1
            self._judged[pair] = self._judge(pair)
            self._depth -= 1
            self.postponed, self.terminated = saved
        return self._judged.get(pair, True)

    def _judge(self, pair: Nameless) -> bool:
        old, new = pair.old, pair.new
        assert old.span
        assert new.span
        spans = old.span, new.span
        sections = [image.sections[span.section] for image, span in zip(self.images, spans, strict=True)]
        if old.is_code and new.is_code and old.symbol is not None and new.symbol is not None and self.decodable:
            bodies = (
                self.places[0].disassembler.function([old.symbol]),
                self.places[1].disassembler.function([new.symbol]),
            )
            return old.offset == new.offset and self.same_code(*bodies)
        if old.is_code != new.is_code or sections[0].zero_filled != sections[1].zero_filled:
            return False
        # Firmware keeps its strings among its code.
        readable = self._is_text(spans) if old.is_code else sections[0].category not in ("linking", "unwind")
        if not readable or sections[0].zero_filled:
            return old.span == new.span or not self.unmoved  # nothing else tells one such place from another
        if tagged := self._tagged_pointers(spans):
            return next(self.differences(*tagged), None) is None
        if pair.width:
            return (
                next(self.differences(old.span._replace(size=pair.width), new.span._replace(size=pair.width)), None)
                is None
            )
        if pair.terminated and self._is_text(spans):
            return self.places[0].string(old.span) == self.places[1].string(new.span)
        rooms = [self._room(side, place) for side, place in enumerate((old, new))]
        size = rooms[0] if rooms[0] == rooms[1] and self._starts else min(*rooms, 4)
        if (
            pair.terminated
            and rooms[0] != rooms[1]
            and self.places[0].string(old.span) == self.places[1].string(new.span) is not None
        ):
            return True  # perhaps a short string, with another after it
        return next(self.differences(old.span._replace(size=size), new.span._replace(size=size)), None) is None

    def _tagged_pointers(self, spans: Sequence[Span]) -> list[Span]:
        """An address with flags in its low bits leads into the middle of a pointer. These are the whole pointers."""
        width = self.images[0].pointer_size
        tag = spans[0].offset % width
        whole = [Span(span.section, span.offset - tag, width) for span in spans]
        found = tag and tag == spans[1].offset % width
        return (
            whole
            if found and all(0 in image.pointers_in(span) for image, span in zip(self.images, whole, strict=True))
            else []
        )

    def _is_text(self, spans: Sequence[Span]) -> bool:
        return all(map(Places.is_text, self.places, spans))

    def _room(self, side: int, place: Place) -> int:
        assert place.span
        image, span = self.images[side], place.span
        if place.symbol is not None:
            return image.span_of(place.symbol).size - place.offset
        room, starts = image.room_after(span), self._starts[side].get(span.section, ()) if self._starts else ()
        following = int(np.searchsorted(starts, span.offset, "right"))
        return min(room, int(starts[following]) - span.offset) if following < len(starts) else room

    def differences(self, old: Span, new: Span) -> Iterator[Difference]:
        """In order of offset, for data of the same size."""
        spans = old, new
        data = [
            image.read_without_addends(span).ljust(span.size, b"\0")
            for image, span in zip(self.images, spans, strict=True)
        ]
        pointers = [image.pointers_in(span) for image, span in zip(self.images, spans, strict=True)]
        width = self.images[0].pointer_size
        differs = np.frombuffer(data[0], np.uint8) != np.frombuffer(data[1], np.uint8)
        if not self.images[0].binary.relocatable:
            self._guess_pointers(spans, data, pointers)
            for offset in pointers[0].keys() | pointers[1].keys():
                differs[offset : offset + width] = False
        end = 0
        for offset in sorted({*pointers[0], *pointers[1], *np.flatnonzero(differs).tolist()}):
            was, now = (side.get(offset, []) for side in pointers)
            if was or now:
                if len(was) != len(now) or not all(map(self.same_target, was, now)):
                    yield self._pointer_difference(offset, (was, now), data)
                if not differs[offset]:
                    continue
            if offset >= end and not self._is_moved_distance(spans, data, offset):
                run = differs[offset : offset + _MAX_RUN]
                end = offset + (len(run) if run.all() else int(run.argmin()))
                yield Difference(offset, *(side[offset:end].hex(" ") for side in data))

    def _pointer_difference(self, offset: int, targets: Sequence[list[Target]], data: list[bytes]) -> Difference:
        def words(places: Places, found: list[Target], held: bytes) -> str:
            image = places.image
            if found and (found[-1].literal is None or places.is_plain_address(found[-1], places.resolve(found[-1]))):
                return places.describe(found[-1])
            return f"{int.from_bytes(held[offset : offset + image.pointer_size], image.order):#x}"

        return Difference(offset, *map(words, self.places, targets, data))

    def _guess_pointers(
        self, spans: Sequence[Span], data: list[bytes], pointers: list[dict[int, list[Target]]]
    ) -> None:
        """Code that is not position-independent has no list of its pointers: any aligned word may be one."""
        old, new = self.images
        width, first = old.pointer_size, -old.address(spans[0]) % old.pointer_size
        if (old.fixups.complete and new.fixups.complete) or len(data[0]) < first + width:
            return
        kind = ("<" if old.order == "little" else ">") + f"u{width}"
        was, now = (np.frombuffer(each, kind, (len(each) - first) // width, first).astype(np.uint64) for each in data)
        possible = (was != now) | (was >= LEAST_ADDRESS)
        for image, words in ((old, was), (new, now)):
            possible &= (words >= max(image.low, 1)) & (words <= min(image.high, (1 << 64) - 1))
        for index in np.flatnonzero(possible).tolist():
            values, offset = (int(was[index]), int(now[index])), first + index * width
            if (
                offset not in pointers[0]
                and offset not in pointers[1]
                and old.locate(values[0])
                and new.locate(values[1])
            ):
                targets = [Target(value, None, 0, value) for value in values]
                plain = all(
                    each.is_plain_address(to, each.resolve(to)) for each, to in zip(self.places, targets, strict=True)
                )
                if plain or self.same_target(*targets):
                    pointers[0][offset], pointers[1][offset] = targets[:1], targets[1:]

    def _is_moved_distance(self, spans: Sequence[Span], data: list[bytes], offset: int) -> bool:
        """Jump tables and relative vtables hold 32-bit distances, from the table, the entry or `anchor`."""
        offset -= offset % 4
        if offset + 4 > len(data[0]) or self.images[0].binary.relocatable:
            return False
        starts = [image.address(span) for image, span in zip(self.images, spans, strict=True)]
        origins = [starts, [start + offset for start in starts], [image.anchor for image in self.images]]
        values = [signed(int.from_bytes(held[offset : offset + 4], self.images[0].order), 32) for held in data]
        for bases in filter(all, origins):
            old, new = (each.resolve(Target(a + b)) for each, a, b in zip(self.places, bases, values, strict=True))
            if all(place.is_code or (place.stems and not place.offset) for place in (old, new)):
                if not old.stems and not new.stems:
                    return not self.unmoved
                if self._same_place(old, new, 0):
                    return True
        return False
