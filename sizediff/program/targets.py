"""Says what a target is, looking through PLT entries, stubs, a linker's thunks and the GOT."""

import re
from functools import cache, cached_property
from typing import NamedTuple

from sizediff.machines import machine_of
from sizediff.machines.code import signed
from sizediff.model.symbols import FUNCTION, UNNAMED
from sizediff.names.demangle import spell
from sizediff.names.keys import match_key
from sizediff.names.unstable import POOL_NAMES, without_version
from sizediff.program.disassembly import Disassembler
from sizediff.program.image import Image, Span, Target
from sizediff.program.references import References, find_references
from sizediff.program.references.guesses import LEAST_ADDRESS, LEAST_PLAIN_ADDRESS

_MAX_STRING = 4096
_STRING = re.compile(rb"[\t\n\r\x1b\x20-\x7e\x80-\xf4]*\0")
_SHOWN_CHARACTERS, _SHOWN_BYTES = 60, 16


class Place(NamedTuple):
    """A distance from a symbol, or else a place in a section, or else nowhere."""

    stems: tuple[str, ...]  # its names, the best first; none for a pooled or nameless one
    offset: int
    span: Span | None = None  # None for what is defined elsewhere
    symbol: int | None = None
    is_code: bool = False


class Places:
    def __init__(self, image: Image, demangler: str = "llvm") -> None:
        self.image, self.demangler = image, demangler
        machine = machine_of(image.binary)
        self._has_thumb = machine is not None and machine.guess_kind is not None
        self._at = cache(self._find)
        self.key = cache(lambda stem: match_key(stem, image.binary.name_prefix))

    @cached_property
    def references(self) -> References:
        return find_references(self.image)

    @cached_property
    def disassembler(self) -> Disassembler:
        return Disassembler(self.image)

    def resolve(self, target: Target) -> Place:
        if target.name is None:
            return self._at(target.address)
        name = target.name if target.name.startswith("?") else target.name.removeprefix("__imp_")
        if self.image.conventions.versioned_names:
            name = name.partition("@")[0]
        return Place((self.image.stem(name),), target.address, None, None, True)

    def _find(self, address: int) -> Place:
        onward = self._onward(address) if self.image.has_addresses else None
        return self.resolve(onward) if onward and onward.name else self._place((onward or Target(address)).address)

    def _place(self, address: int) -> Place:
        image = self.image
        span = image.locate(address)
        if span is None:
            return Place((), address)
        section, symbols = image.sections[span.section], image.symbols_at(span)
        names = [image.symbols.names[symbol] for symbol in symbols]
        if not symbols:
            return Place((), 0, span, None, section.executable)
        stems = [without_version(stem) for stem in map(image.stem, names) if stem not in POOL_NAMES]
        offset, is_code = (
            span.offset - int(image.symbols.offset[symbols[0]]),
            image.symbols.flags[symbols[0]] & FUNCTION,
        )
        if is_code and self._has_thumb:
            offset &= ~1  # the Thumb bit
        return Place(tuple(stems), offset, span, symbols[0], bool(is_code))

    def _onward(self, address: int) -> Target | None:
        """Where a stub or a slot leads."""
        table = self.references
        through, at = table.indirections, signed(address)
        index = int(through.start.searchsorted(at, "right")) - 1
        if index >= 0 and at < through.start[index] + through.size[index]:
            to, name = int(through.to[index]), int(through.name[index])
            return Target(to, table.names[name]) if name else Target(to % (1 << 64))
        # The slot of a thread-local variable holds no address, but has its name.
        slot = self.image.locate(address, self.image.pointer_size)
        is_slot = slot is not None and self.image.sections[slot.section].category == "linking"
        pointer = self.image.pointers_in(slot).get(0) if slot and is_slot else None
        return pointer[0] if pointer and pointer[0].name else None

    def is_plain_address(self, target: Target, place: Place) -> bool:
        """Whether a number that could be an address is unlikely to be anything else."""
        if not LEAST_ADDRESS <= target.address < LEAST_PLAIN_ADDRESS:
            return target.address >= LEAST_PLAIN_ADDRESS
        if place.stems or not place.span:
            return not place.offset
        before = place.span._replace(offset=max(place.span.offset - 1, 0), size=bool(place.span.offset))
        return self.is_text(place.span) and not self.image.read(before).strip(b"\0")

    def is_text(self, span: Span) -> bool:
        """Whether a place starts a string, as opposed to numbers that could be read as a short one."""
        if self.image.sections[span.section].name.endswith(",__cstring"):
            return self.string(span) is not None
        text = b"" if self.image.sections[span.section].writable else self.string(span) or b""
        return len(text) > (1 if text.isascii() else 4) and not _is_binary(text)

    def name(self, stem: str) -> str:
        return spell(stem, self.image.binary.name_prefix, self.demangler)

    def string(self, span: Span) -> bytes | None:
        """The C string that starts at a place, if one does."""
        match = _STRING.match(self.image.read(span._replace(size=_MAX_STRING)))
        return match[0][:-1] if match else None

    def describe(self, target: Target) -> str:
        """Words for a target that stay the same when it only moves."""
        place, image = self.resolve(target), self.image
        distance = f"{place.offset:+#x}" if place.offset else ""
        if place.stems:
            return self.name(place.stems[0]) + distance
        if place.span is None:
            return f"{place.offset:#x}"
        section = image.sections[place.span.section]
        if place.is_code or section.zero_filled or section.category in ("linking", "unwind"):
            pool = UNNAMED if place.symbol is None else image.stem(image.symbols.names[place.symbol])
            return f"<{section.name}>" if pool == UNNAMED else pool + distance
        if not target.width and (text := self.string(place.span)) and not _is_binary(text) and not section.writable:
            shown = text.decode("utf-8", "backslashreplace")
            return f'"{shown[:_SHOWN_CHARACTERS]}"' + ("…" if len(shown) > _SHOWN_CHARACTERS else "")
        span = place.span._replace(size=min(target.width, _SHOWN_BYTES))
        if not target.width or image.pointers_in(span):
            return f"<{section.name}>"
        return f"={int.from_bytes(image.read(span), image.order):#x}"


def _is_binary(text: bytes) -> bool:
    return "\ufffd" in text.decode("utf-8", "replace")
