"""AArch64, which makes an address from a page (`adrp`) and an offset in a later instruction."""

import re
from typing import Any

from sizediff.machines.decoder import BRANCH, CALL, JUMP, RETURN, SLOT, Decoder, Instruction, Known, Target

_MEMORY = re.compile(r"\[(x\d+)(?:, #(\w+))?\]$")
_SUM = re.compile(r"(x\d+), (x\d+), #(\w+)")
_WIDTHS = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
_DIRECT = {"bl": CALL, "b": JUMP, "cbz": BRANCH, "cbnz": BRANCH, "tbz": BRANCH, "tbnz": BRANCH}
_CALLER_SAVED = frozenset(f"x{number}" for number in range(19))
_WRITE_NO_REGISTER = ("st", "cmp", "cmn", "tst", "ccm", "prfm")


class AArch64Decoder(Decoder):
    @staticmethod
    def engines(capstone: Any, arch: str, thumb: bool) -> list[Any]:
        return [capstone.Cs(capstone.CS_ARCH_ARM64, 0)]

    def step(self, instruction: Instruction, thumb: bool) -> None:
        mnemonic, raw = instruction.mnemonic, instruction.raw
        if role := _DIRECT.get(mnemonic) or (BRANCH if mnemonic.startswith(("b.", "bc.")) else ""):
            instruction.aim_last_operand(_last_number(raw), role)
        elif mnemonic.startswith(("blr", "br", "ret")) and mnemonic != "brk":
            instruction.role = {"bl": CALL, "br": JUMP, "re": RETURN}[mnemonic[:2]]
        elif mnemonic == "adrp":
            register = raw.partition(",")[0]
            instruction.operands = f"{register}, page"
            if self.linked:
                self.known[register] = Known(_last_number(raw))
            return
        elif mnemonic == "adr":
            instruction.aim_last_operand(_last_number(raw))
        elif mnemonic in ("ldr", "ldrsw") and "[" not in raw:
            instruction.aim_last_operand(_last_number(raw), "", _width(mnemonic, raw))
        if not self.known:
            return
        if instruction.role == CALL:
            self.forget(_CALLER_SAVED)
        elif not instruction.role:
            self._use_pages(instruction)

    def _use_pages(self, instruction: Instruction) -> None:
        mnemonic, raw, known = instruction.mnemonic, instruction.raw, self.known
        if (match := _MEMORY.search(raw)) and match[1] in known:
            instruction.operands = f"{raw[: match.end(1)]}, {SLOT}]"
            address = known[match[1]].value + int(match[2] or "0", 0)
            instruction.targets = (Target(address, None, _width(mnemonic, raw)),)
        elif mnemonic == "add" and (match := _SUM.fullmatch(raw)) and match[2] in known:
            instruction.aim_last_operand(known[match[2]].value + int(match[3], 0))
        if mnemonic.startswith(_WRITE_NO_REGISTER):
            return
        operands = raw.split(", ", 2)
        copied = known.get(operands[-1]) if mnemonic == "mov" else None
        for register in operands[: 1 + mnemonic.startswith("ldp")]:
            if register.startswith(("x", "w")):
                known.pop("x" + register[1:], None)
        if copied:
            known[operands[0]] = copied


def _last_number(operands: str) -> int:
    return int(operands.rpartition("#")[2], 0)


def _width(mnemonic: str, operands: str) -> int:
    return _WIDTHS.get(mnemonic[-1] if mnemonic[-1] in "bhw" else operands[0], 0)
