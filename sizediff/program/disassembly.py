"""Turns a function's bytes into instructions whose references are targets, not numbers."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

from sizediff.formats import protocol
from sizediff.machines import machine_of
from sizediff.machines.decoder import DATA, SLOT, Decoder, Instruction, Target
from sizediff.model.binary import Binary
from sizediff.program.code_marks import CodeMarks
from sizediff.program.image import Image, Span

SUPPORTED = "x86, x86-64, AArch64, ARM, Thumb and RISC-V"
UNDECODED = ".byte"

_BATCH, _LONGEST = 512, 15  # instructions decoded at once, and bytes in one
_DIRECTIVES = {4: ".word", 2: ".short", 1: ".byte"}


def can_decode(binary: Binary) -> bool:
    machine = machine_of(binary)
    return machine is not None and machine.decoder is not None


class Body:
    """The instructions of a function, with those of its cold pieces after them."""

    def __init__(self, instructions: list[Instruction], ranges: list[tuple[int, int]]) -> None:
        self.instructions, self.ranges = instructions, ranges

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        order = sorted(range(len(self.instructions)), key=lambda index: self.instructions[index].address)
        return [self.instructions[index].address for index in order], order

    def holds(self, target: Target) -> bool:
        for start, end in self.ranges:
            if start <= target.address < end:
                return target.name is None
        return False

    def label(self, target: Target) -> tuple[int, int] | None:
        """For a target within the function: the index of its instruction, and the distance into that."""
        if not self.holds(target):
            return None
        starts, order = self._starts
        at = bisect_left(starts, target.address + 1) - 1
        return order[at], target.address - starts[at]


class Disassembler:
    """For a binary that `can_decode`. It is also its decoders' Surroundings."""

    def __init__(self, image: Image) -> None:
        import capstone

        self.image, self.marks, machine = image, CodeMarks(image), machine_of(image.binary)
        assert machine
        assert machine.decoder
        self._machine, self._decoder = machine, machine.decoder
        self._engines = [machine.decoder.engines(capstone, image.binary.arch, thumb) for thumb in (False, True)]
        self.linked, self.absolute = not image.binary.relocatable, image.has_absolute_code
        self.wide, self.addends_in_branches = image.pointer_size == 8, image.conventions.addends_in_branches

    @cached_property
    def anchor(self) -> int:
        return (self.image.reader(0).global_pointer or 0) if self._machine.has_gp else self.image.anchor

    def holds(self, address: int) -> bool:
        return self.image.locate(address) is not None

    def word_at(self, address: int) -> int | None:
        span = self.image.locate(address, 4)
        return int.from_bytes(self.image.read(span), self.image.order) if span else None

    def function(self, symbols: Sequence[int]) -> Body:
        return self.body([self.image.span_of(piece) for piece in self.image.pieces(list(symbols))])

    def body(self, spans: Sequence[Span]) -> Body:
        decoder, instructions, ranges = self._decoder(self), [], []
        for span in spans:
            data, base = self.image.read_without_addends(span), self.image.address(span)
            decoded: list[Instruction] = []
            for start, end, kind in self.marks.runs(span._replace(size=len(data))):
                if kind == protocol.DATA:
                    decoded += self._data(data[start:end], base + start, decoder)
                else:
                    decoded += self._code(data[start:end], base + start, decoder, kind == protocol.THUMB)
            self._relocate(span, decoded, decoder)
            instructions += decoded
            ranges.append((base, base + len(data)))
        return Body(instructions, ranges)

    def _code(self, data: bytes, base: int, decoder: Decoder, thumb: bool) -> list[Instruction]:
        at, end, literals, follow = base, base + len(data), decoder.literals, decoder.follow
        found: list[Instruction] = []
        while at < end:
            before, ahead = at, data[at - base : at - base + _BATCH * _LONGEST]
            if size := literals.get(at):
                found += self._data(data[at - base : at - base + size], at, decoder)
                at += size
                continue
            for number, engine in enumerate(self._engines[thumb]):
                for _, size, mnemonic, operands in engine.disasm_lite(ahead, at, 1 if number else _BATCH):
                    found.append(instruction := Instruction(at, size, mnemonic, operands, operands))
                    follow(instruction, thumb)
                    at += size
                    if literals and at in literals:
                        break
                if at > before:
                    break
            else:
                piece = ahead[: decoder.unknown_length(ahead[:2], thumb)]
                text = ", ".join(f"{byte:#04x}" for byte in piece)
                found.append(Instruction(at, len(piece), UNDECODED, text, text))
                at += len(piece)
        return found

    def _data(self, data: bytes, base: int, decoder: Decoder) -> Iterator[Instruction]:
        at = 0
        while at < len(data):
            size = next(size for size in _DIRECTIVES if at + size <= len(data) and (base + at) % size == 0)
            value = int.from_bytes(data[at : at + size], self.image.order)
            text = f"{value:#x}"
            item = Instruction(base + at, size, _DIRECTIVES[size], text, text, (), DATA)
            anchor = decoder.anchors.get(base + at)
            target = decoder.guess(value) if anchor is None else Target(anchor + value & decoder.mask)
            if target and size == 4:
                item.operands, item.targets = SLOT, (target,)
            yield item
            at += size

    def _relocate(self, span: Span, instructions: list[Instruction], decoder: Decoder) -> None:
        """In an object, the relocations say what the placeholders in the code will refer to."""
        number, base = 0, self.image.addresses[span.section]
        for relocation in self.image.relocations_in(span) if instructions else ():
            address = base + relocation.offset
            while number + 1 < len(instructions) and instructions[number + 1].address <= address:
                number += 1
            following = instructions[min(number + 1, len(instructions) - 1)]
            instruction, replaces, extra = decoder.relocated(
                instructions[number], following, address, relocation.relative
            )
            width = instruction.targets[0].width if replaces else 0
            target = self.image.target_of(span.section, relocation, extra, width)
            if replaces:
                instruction.targets = (target, *instruction.targets[1:])
            else:
                whole = instruction.role == DATA and instruction.operands == "0x0"
                instruction.operands = SLOT if whole else f"{instruction.operands}  ; {SLOT}"
                instruction.targets += (target,)
