"""RISC-V, which makes an address from an upper part (`lui`, `auipc`, or `gp`) and an offset in a later instruction."""

import re
from typing import Any

from sizediff.machines.code import signed
from sizediff.machines.decoder import BRANCH, CALL, JUMP, RETURN, SLOT, Decoder, Instruction, Known, Relocated, Target

_MEMORY = re.compile(r"(-?\w+)\((\w+)\)$")
_BRANCH = re.compile(r"b(?:eq|ne|[lg][te])[zu]?")
_STORE = re.compile(r"f?s[bhwd](?:sp)?")
_WIDTHS = {"b": 1, "h": 2, "w": 4, "d": 8}
_CALLER_SAVED = frozenset(["ra", *(f"a{number}" for number in range(8)), *(f"t{number}" for number in range(7))])


class RiscVDecoder(Decoder):
    @staticmethod
    def engines(capstone: Any, arch: str, thumb: bool) -> list[Any]:
        mode = capstone.CS_MODE_RISCV64 if arch == "riscv64" else capstone.CS_MODE_RISCV32
        return [capstone.Cs(capstone.CS_ARCH_RISCV, mode | capstone.CS_MODE_RISCVC)]

    @staticmethod
    def unknown_length(head: bytes, thumb: bool) -> int:
        return 4 if head[0] & 3 == 3 else 2

    def relocated(self, instruction: Instruction, following: Instruction, at: int, relative: bool) -> Relocated:
        is_call = instruction.mnemonic == "auipc" and following.mnemonic in ("jalr", "jr")
        return Relocated(following if is_call else instruction, instruction.has_placeholder)

    def step(self, instruction: Instruction, thumb: bool) -> None:
        mnemonic, operands = instruction.mnemonic.removeprefix("c."), instruction.raw.split(", ")
        result = None
        if mnemonic in ("j", "jal") or _BRANCH.fullmatch(mnemonic):
            role = {"j": JUMP, "jal": CALL}.get(mnemonic, BRANCH)
            instruction.aim_last_operand(instruction.address + _number(operands[-1]) & self.mask, role)
        elif mnemonic in ("jr", "jalr", "ret"):
            self._indirect(instruction, mnemonic, operands)
        elif mnemonic in ("auipc", "lui"):
            upper = signed(_number(operands[1]) << 12, 32)
            if self.linked:
                result = Known(upper + instruction.address * (mnemonic == "auipc"), (instruction,), mnemonic == "lui")
        elif memory := _MEMORY.search(instruction.raw):
            width = _WIDTHS.get(mnemonic.removesuffix("u")[-1], 0)
            if self._complete(instruction, memory[2], _number(memory[1]), width):
                instruction.operands = f"{instruction.raw[: memory.start()]}{SLOT}({memory[2]})"
        elif mnemonic in ("addi", "addiw", "mv") and len(operands) > 1:
            source, offset = (operands[1], 0) if mnemonic == "mv" else (operands[-2], _number(operands[-1]))
            if instruction.size == 2 and mnemonic == "mv":
                result = self.known.get(source)
            elif self._complete(instruction, source, offset, 0):
                instruction.mnemonic, instruction.operands = "addi", f"{operands[0]}, {source}, {SLOT}"
        elif mnemonic == "add":  # an index may be added between the two parts
            result = next((self.known[each] for each in operands[-2:] if each in self.known), None)
        if instruction.role == CALL:
            self.forget(_CALLER_SAVED)
        elif result:
            self.known[operands[0]] = result
        elif not instruction.role and not _STORE.fullmatch(mnemonic):
            self.known.pop(operands[0], None)

    def _indirect(self, instruction: Instruction, mnemonic: str, operands: list[str]) -> None:
        link, base, offset = (
            operands if len(operands) == 3 else ("ra" if mnemonic == "jalr" else "zero", *operands[:1], "0")
        )
        instruction.role = CALL if link != "zero" else RETURN if base in ("", "ra") else JUMP
        if self._complete(instruction, base, _number(offset), 0):
            instruction.mnemonic, instruction.operands = "jalr", f"{link}, {SLOT}"

    def _complete(self, instruction: Instruction, register: str, offset: int, width: int) -> bool:
        upper = self.known.get(register)
        if register == "gp" and self.linked and not upper and (pointer := self.around.anchor):
            upper = Known(pointer)
        if not upper:
            return False
        address = upper.value + offset & self.mask
        target = self.guess(address) if upper.absolute else Target(address)
        if not target:
            return False
        instruction.targets = (target._replace(width=width),)
        for maker in upper.makers:
            maker.operands = maker.raw.partition(",")[0] + ", upper"
        return True


def _number(text: str) -> int:
    return signed(int(text, 0))
