"""Turns a function's bytes into instructions whose references are targets, not numbers."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

import capstone

from sizediff.formats import protocol
from sizediff.model.binary import Binary
from sizediff.program.code_marks import CodeMarks
from sizediff.program.image import Image, Span, Target
from sizediff.program.isa.aarch64 import AArch64
from sizediff.program.isa.arm import Arm
from sizediff.program.isa.base import DATA, SLOT, Follower, Instruction
from sizediff.program.isa.riscv import RiscV
from sizediff.program.isa.x86 import X86

SUPPORTED = "x86, x86-64, AArch64, ARM, Thumb and RISC-V"
UNDECODED = ".byte"

_X86_64 = X86, capstone.CS_ARCH_X86, capstone.CS_MODE_64
_AARCH64 = AArch64, capstone.CS_ARCH_ARM64, 0
_ARM = Arm, capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM
_ARCHITECTURES: dict[str, tuple[type[Follower], int, int]] = {
    "i386": (X86, capstone.CS_ARCH_X86, capstone.CS_MODE_32),
    "riscv32": (RiscV, capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC),
    "riscv64": (RiscV, capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV64 | capstone.CS_MODE_RISCVC),
    **dict.fromkeys(["x86_64", "x86_64h", "x32"], _X86_64),
    **dict.fromkeys(["aarch64", "aarch64be", "aarch64_32", "arm64", "arm64e", "arm64_32"], _AARCH64),
    **dict.fromkeys(["arm", "armv6", "armv6m", "armv7", "armv7s", "armv7k", "armv7m", "armv7em"], _ARM),
}
_BATCH, _LONGEST = 512, 15  # instructions decoded at once, and bytes in one
_DIRECTIVES = {4: ".word", 2: ".short", 1: ".byte"}


def can_decode(binary: Binary) -> bool:
    return binary.arch in _ARCHITECTURES and not binary.caveats.mixed_machines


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
    def __init__(self, image: Image) -> None:
        self.image, self.marks = image, CodeMarks(image)
        self.follower, arch, mode = _ARCHITECTURES[image.binary.arch]
        self._engines = [capstone.Cs(arch, mode)]
        # Capstone knows some Thumb instructions only for microcontrollers, and others only for ARMv8.
        profiles = (0, capstone.CS_MODE_MCLASS, capstone.CS_MODE_V8) if self.follower is Arm else ()
        self._thumb_engines = [capstone.Cs(arch, capstone.CS_MODE_THUMB | profile) for profile in profiles]

    def function(self, symbols: Sequence[int]) -> Body:
        return self.body([self.image.span_of(piece) for piece in self.image.pieces(list(symbols))])

    def body(self, spans: Sequence[Span]) -> Body:
        follower, instructions, ranges = self.follower(self.marks), [], []
        for span in spans:
            data, base = self.image.read_without_addends(span), self.image.address(span)
            decoded: list[Instruction] = []
            for start, end, kind in self.marks.runs(span._replace(size=len(data))):
                if kind == protocol.DATA:
                    decoded += self._data(data[start:end], base + start, follower)
                else:
                    thumb = kind == protocol.THUMB and self.follower is Arm
                    decoded += self._code(data[start:end], base + start, follower, thumb)
            self._relocate(span, decoded)
            instructions += decoded
            ranges.append((base, base + len(data)))
        return Body(instructions, ranges)

    def _code(self, data: bytes, base: int, follower: Follower, thumb: bool) -> list[Instruction]:
        at, end, literals, follow = base, base + len(data), follower.literals, follower.follow
        found: list[Instruction] = []
        while at < end:
            before, ahead = at, data[at - base : at - base + _BATCH * _LONGEST]
            if size := literals.get(at):
                found += self._data(data[at - base : at - base + size], at, follower)
                at += size
                continue
            for number, engine in enumerate(self._thumb_engines if thumb else self._engines):
                for _, size, mnemonic, operands in engine.disasm_lite(ahead, at, 1 if number else _BATCH):
                    found.append(instruction := Instruction(at, size, mnemonic, operands, operands))
                    follow(instruction, thumb)
                    at += size
                    if literals and at in literals:
                        break
                if at > before:
                    break
            else:
                piece = ahead[: self._length(ahead[:2], thumb)]
                text = ", ".join(f"{byte:#04x}" for byte in piece)
                found.append(Instruction(at, len(piece), UNDECODED, text, text))
                at += len(piece)
        return found

    def _length(self, head: bytes, thumb: bool) -> int:
        """Of an instruction that capstone doesn't know."""
        if self.follower is RiscV:
            return 4 if head[0] & 3 == 3 else 2
        return 1 if self.follower is X86 else 2 if thumb and head[-1] < 0xE8 else 4

    def _data(self, data: bytes, base: int, follower: Follower) -> Iterator[Instruction]:
        at = 0
        while at < len(data):
            size = next(size for size in _DIRECTIVES if at + size <= len(data) and (base + at) % size == 0)
            value = int.from_bytes(data[at : at + size], self.image.order)
            text = f"{value:#x}"
            item = Instruction(base + at, size, _DIRECTIVES[size], text, text, (), DATA)
            anchor = follower.anchors.get(base + at)
            target = follower.guess(value) if anchor is None else Target(anchor + value & follower.mask)
            if target and size == 4:
                item.operands, item.targets = SLOT, (target,)
            yield item
            at += size

    def _relocate(self, span: Span, instructions: list[Instruction]) -> None:
        """In an object, the relocations say what the placeholders in the code will refer to."""
        number, base = 0, self.image.addresses[span.section]
        for relocation in self.image.relocations_in(span) if instructions else ():
            address = base + relocation.offset
            while number + 1 < len(instructions) and instructions[number + 1].address <= address:
                number += 1
            instruction, extra = instructions[number], 0
            following = instructions[number + 1] if number + 1 < len(instructions) else instruction
            replaces = bool(instruction.targets) and ";" not in instruction.operands
            if self.follower is X86:
                replaces &= relocation.relative
                extra = (instruction.address + instruction.size - address) * relocation.relative
            elif self.follower is Arm and replaces and self.image.conventions.addends_in_branches:
                extra = (instruction.targets[0].address - instruction.address + (1 << 31)) % (1 << 32) - (1 << 31)
                extra = extra if instruction.role and abs(extra) > 8 else 0
            elif instruction.mnemonic == "auipc" and following.mnemonic in ("jalr", "jr"):
                instruction = following
            width = instruction.targets[0].width if replaces else 0
            target = self.image.target_of(span.section, relocation, extra, width)
            if replaces:
                instruction.targets = (target, *instruction.targets[1:])
            else:
                whole = instruction.role == DATA and instruction.operands == "0x0"
                instruction.operands = SLOT if whole else f"{instruction.operands}  ; {SLOT}"
                instruction.targets += (target,)
