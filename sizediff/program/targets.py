"""Says what a target is, looking through PLT entries, stubs, a linker's thunks and the GOT."""

import re
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from sizediff.model.symbols import FUNCTION, LOCAL, UNNAMED
from sizediff.names.demangle import demangle, spell
from sizediff.names.unstable import POOL_NAMES, without_lambda_numbers, without_version
from sizediff.program.disassembly import Disassembler, can_decode
from sizediff.program.image import Image, Span, Target
from sizediff.program.isa.base import CALL, JUMP, RETURN

_THUNK = re.compile(r"__\w*?(?:Thunk|_thunk)_(.+)|__(.+)_(?:veneer|from_thumb|from_arm)|(.+)\.(?:island\d*|thunk\.\d+)")
# Smaller numbers are taken for addresses only where a symbol or a string starts, and the smallest never.
LEAST_ADDRESS, LEAST_PLAIN_ADDRESS = 0x100, 0x10000
_STUB_BYTES, _X86_STUB_BYTES, _MAX_HOPS = 32, 16, 4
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
        self._at = cache(self._find)
        self.key = cache(self._key)

    @cached_property
    def disassembler(self) -> Disassembler:
        return Disassembler(self.image)

    def resolve(self, target: Target, hops: int = 0) -> Place:
        if target.name is None:
            return self._at(target.address, hops)
        name = target.name if target.name.startswith("?") else target.name.removeprefix("__imp_")
        if self.image.conventions.versioned_names:
            name = name.partition("@")[0]
        return Place((self.image.stem(name),), target.address, None, None, True)

    def definition(self, place: Place) -> int | None:
        """The symbol of a place, also where it is referred to by name, through the PLT or from another member."""
        return self._globals.get(place.stems[0]) if place.symbol is None and place.stems else place.symbol

    @cached_property
    def _globals(self) -> dict[str, int]:
        indexes = np.flatnonzero(self.image.symbols.flags & LOCAL == 0)[::-1]
        return dict(zip(map(without_version, self.image.symbols.names.take(indexes)), indexes.tolist(), strict=True))

    def _find(self, address: int, hops: int) -> Place:
        image = self.image
        span = image.locate(address)
        if span is None:
            return Place((), address)
        section, symbols = image.sections[span.section], image.symbols_at(span)
        names = [image.symbols.names[symbol] for symbol in symbols]
        if section.category == "linking" or (not names and image.conventions.stubs_among_code):
            if hops < _MAX_HOPS and (onward := self._onward(span)):
                return self.resolve(onward, hops + 1)
        elif names and section.executable and (thunk := _THUNK.fullmatch(names[0])):
            return self.resolve(Target(0, thunk[thunk.lastindex or 0]))
        if not symbols:
            return Place((), 0, span, None, section.executable)
        stems = [without_version(stem) for stem in map(image.stem, names) if stem not in POOL_NAMES]
        offset, is_code = (
            span.offset - int(image.symbols.offset[symbols[0]]),
            image.symbols.flags[symbols[0]] & FUNCTION,
        )
        if is_code and image.binary.arch.startswith("arm") and image.pointer_size == 4:
            offset &= ~1  # the Thumb bit
        return Place(tuple(stems), offset, span, symbols[0], bool(is_code))

    def _onward(self, span: Span) -> Target | None:
        """What a slot points to, or the slot that a stub jumps through."""
        image = self.image
        if not image.sections[span.section].executable:
            slot = span._replace(size=image.pointer_size)
            if pointer := image.pointers_in(slot).get(0):
                return pointer[0]
            value = int.from_bytes(image.read(slot), image.order)
            return Target(value) if value and "got" in image.sections[span.section].name else None
        if not can_decode(image.binary):
            return None
        slot_target, size = None, _X86_STUB_BYTES if image.binary.arch == "x86_64" else _STUB_BYTES
        for each in self.disassembler.body([span._replace(size=size)]).instructions:
            slot_target = slot_target or next(iter(each.targets), None)
            if each.role in (JUMP, CALL, RETURN):
                return each.targets[0] if each.targets else slot_target
            if image.conventions.stubs_among_code and each.mnemonic not in ("adrp", "ldr"):
                break
        return None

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

    def _key(self, stem: str) -> str:
        """What a name is matched by when its spelling differs, as in `analysis.match`."""
        return without_lambda_numbers(demangle(without_version(stem), self.image.binary.name_prefix))

    def name(self, stem: str) -> str:
        return spell(stem, self.image.binary.name_prefix, self.demangler)

    def string(self, span: Span) -> bytes | None:
        """The C string that starts at a place, if one does."""
        match = _STRING.match(self.image.read(span._replace(size=_MAX_STRING)))
        return match[0][:-1] if match else None

    def describe(self, target: Target) -> str:
        """Words for a target that stay the same when it only moves."""
        place, image = self.resolve(target), self.image
        distance = f"{place.offset:+#x}" * bool(place.offset)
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
            return f'"{shown[:_SHOWN_CHARACTERS]}"' + "…" * (len(shown) > _SHOWN_CHARACTERS)
        span = place.span._replace(size=min(target.width, _SHOWN_BYTES))
        if not target.width or image.pointers_in(span):
            return f"<{section.name}>"
        return f"={int.from_bytes(image.read(span), image.order):#x}"


def _is_binary(text: bytes) -> bool:
    return "\ufffd" in text.decode("utf-8", "replace")
