"""ARM and Thumb, which load addresses from literal pools or build them with `movw` and `movt`."""

import re
from typing import Any

from sizediff.machines.arm.thumb import FIRST_LONG
from sizediff.machines.code import signed
from sizediff.machines.decoder import BRANCH, CALL, JUMP, RETURN, SLOT, Decoder, Instruction, Known, Relocated, Target

_BRANCH = re.compile(r"(b|bl|blx|bx|cbn?z)(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(?:\.w)?")
_MEMORY = re.compile(r"\[(\w+)(?:, #(-?\w+))?\]!?$")
_CALLER_SAVED = frozenset(["r0", "r1", "r2", "r3", "ip", "lr"])
_WRITE_NO_REGISTER = ("st", "vst", "cmp", "cmn", "tst", "teq", "push", "it")


class ArmDecoder(Decoder):
    @staticmethod
    def engines(capstone: Any, arch: str, thumb: bool) -> list[Any]:
        # Capstone knows some Thumb instructions only for microcontrollers, and others only for ARMv8.
        profiles = [capstone.CS_MODE_THUMB | each for each in (0, capstone.CS_MODE_MCLASS, capstone.CS_MODE_V8)]
        return [capstone.Cs(capstone.CS_ARCH_ARM, mode) for mode in (profiles if thumb else [capstone.CS_MODE_ARM])]

    @staticmethod
    def unknown_length(head: bytes, thumb: bool) -> int:
        return 2 if thumb and head[-1] << 8 < FIRST_LONG else 4

    def relocated(self, instruction: Instruction, following: Instruction, at: int, relative: bool) -> Relocated:
        if not (instruction.has_placeholder and instruction.role and self.around.addends_in_branches):
            return Relocated(instruction, instruction.has_placeholder)
        distance = signed(instruction.targets[0].address - instruction.address, 32)
        return Relocated(instruction, True, distance if abs(distance) > 8 else 0)

    def step(self, instruction: Instruction, thumb: bool) -> None:
        mnemonic, raw = instruction.mnemonic, instruction.raw
        if branch := _BRANCH.fullmatch(mnemonic):
            always = not branch[2] and not mnemonic.startswith("c")
            instruction.role = CALL if branch[1].startswith("bl") else JUMP if always else BRANCH
            if "#" in raw:
                instruction.aim_last_operand(int(raw.rpartition("#")[2], 0) & self.mask, instruction.role)
            elif raw in ("lr", "pc") and instruction.role != CALL:
                instruction.role = RETURN if always and raw == "lr" else ""
            if instruction.role == CALL:
                self.forget(_CALLER_SAVED)
            return
        operands = raw.split(", ")
        result = self._value(instruction, operands, instruction.address + (4 if thumb else 8))
        if mnemonic in ("pop", "pop.w") and raw.endswith("pc}"):
            instruction.role = RETURN
        elif mnemonic in ("tbb", "tbh") or (operands[0] == "pc" and mnemonic in ("ldr", "ldr.w", "mov", "add")):
            instruction.role = JUMP
        elif result:
            self.known[operands[0]] = result
        elif not mnemonic.startswith(_WRITE_NO_REGISTER):
            self.known.pop(operands[0], None)

    def _value(self, instruction: Instruction, operands: list[str], pc: int) -> Known | None:
        """Sets the instruction's target, and gives what it puts in its first register, if that is known."""
        mnemonic, raw = instruction.mnemonic, instruction.raw
        if (memory := _MEMORY.search(raw)) and (memory[1] == "pc" or (operands[0] == "pc" and memory[1] in self.known)):
            base = pc & ~3 if memory[1] == "pc" else self.known[memory[1]].value
            address = base + int(memory[2] or "0", 0) & self.mask
            width = 8 if mnemonic.startswith("ldrd") or raw.startswith("d") else 4
            instruction.operands, instruction.targets = (
                f"{raw[: memory.start()]}[{SLOT}]",
                (Target(address, None, width),),
            )
            if memory[1] == "pc":
                self.literals[address] = width
                word = self.around.word_at(address)
                return None if word is None else Known(word, (instruction,))
        numbers = [int(each[1:], 0) for each in operands if re.fullmatch(r"#-?(?:0x[0-9a-f]+|0|[1-9]\d*)", each)]
        if mnemonic.startswith("adr") and numbers:
            instruction.aim_last_operand((pc & ~3) + numbers[0])
        elif not self.linked:
            return None
        elif mnemonic.startswith("movw") and numbers:
            return Known(numbers[0], (instruction,))
        elif mnemonic.startswith("movt") and numbers and (low := self.known.get(operands[0])):
            whole = Known(numbers[0] << 16 | low.value & 0xFFFF, (*low.makers[:1], instruction))
            if target := self.guess(whole.value):
                _aim_halves(whole, target)
            return whole
        elif mnemonic == "add" and numbers and operands[0] == "ip" and (operands[1] == "pc" or "ip" in self.known):
            value, rotation = numbers[0], sum(numbers[1:]) % 32  # as in a PLT entry
            base = pc if operands[1] == "pc" else self.known["ip"].value
            return Known(base + (value >> rotation | value << 32 - rotation) & self.mask)
        elif "pc" in raw and operands[0] != "pc" and mnemonic.startswith(("add", "ldr")):
            return self._from_pc([each.strip("[]") for each in operands], pc)
        return None

    def _from_pc(self, operands: list[str], pc: int) -> Known | None:
        """Position-independent code adds `pc` to a distance."""
        distance = next((self.known[each] for each in reversed(operands) if each in self.known), None)
        if not distance or not distance.makers:
            return None
        address = distance.value + pc & self.mask
        if len(distance.makers) == 2:
            _aim_halves(distance, Target(address))
        elif distance.makers[0].targets:
            self.anchors[distance.makers[0].targets[0].address] = pc
        return Known(address)


def _aim_halves(whole: Known, target: Target) -> None:
    for maker in whole.makers[:-1]:
        maker.operands = maker.raw.partition(",")[0] + ", low"
    last = whole.makers[-1]
    last.operands, last.targets = f"{last.raw.partition(',')[0]}, {SLOT}", (target,)
