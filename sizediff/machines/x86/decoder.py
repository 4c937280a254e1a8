"""x86 and x86-64, in Intel's syntax."""

import re
from functools import cache, cached_property, partial
from typing import Any

from sizediff.machines.decoder import BRANCH, CALL, JUMP, RETURN, SLOT, Decoder, Instruction, Relocated, Target

_RIP = re.compile(r"(?:(\w+) ptr )?\[(rip(?: ([+-]) (\w+))?)\]")
_LARGE_NUMBER = re.compile(r"(?:(\w+) ptr (?:\w+:)?\[)?(0x[0-9a-f]{4,})")
_DISPLACEMENT = re.compile(r"(?:(\w+) ptr )?\[([^\]]*?)( ([+-]) (\d\w*))\]")
_WIDTHS = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "tbyte": 10, "xword": 10}
_WIDTHS |= {"xmmword": 16, "ymmword": 32, "zmmword": 64}
_ROLES = {"call": CALL, "jmp": JUMP, "ret": RETURN}
_ROLES |= {f"{prefix} {name}": role for name, role in _ROLES.items() for prefix in ("bnd", "notrack", "repz")}
_BRANCHES = ("j", "loop", "bnd j", "xbegin")
_LEAST_DISTANT = 0x1000


@cache
def _role(mnemonic: str) -> str:
    return _ROLES.get(mnemonic) or (BRANCH if mnemonic.startswith(_BRANCHES) else "")


class X86Decoder(Decoder):
    _table_register: str | None = None  # in 32-bit position-independent code, the one that points at the GOT

    @staticmethod
    def engines(capstone: Any, arch: str, thumb: bool) -> list[Any]:
        return [capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_32 if arch == "i386" else capstone.CS_MODE_64)]

    @staticmethod
    def unknown_length(head: bytes, thumb: bool) -> int:
        return 1

    def relocated(self, instruction: Instruction, following: Instruction, at: int, relative: bool) -> Relocated:
        to_end = instruction.address + instruction.size - at
        return Relocated(instruction, instruction.has_placeholder and relative, to_end if relative else 0)

    @cached_property
    def _table(self) -> int:
        return 0 if self.mask >> 32 else self.around.anchor

    def follow(self, instruction: Instruction, thumb: bool) -> None:
        mnemonic, raw = instruction.mnemonic, instruction.raw
        if role := _role(mnemonic):
            instruction.role = role
            if role != RETURN and raw[:1].isdigit() and ":" not in raw:
                instruction.operands, instruction.targets = SLOT, (Target(int(raw, 0)),)
                return
        if "rip" in raw and (match := _RIP.search(raw)):
            distance = int(match[3] + match[4], 0) if match[3] else 0
            address = instruction.address + instruction.size + distance & self.mask
            instruction.operands = raw[: match.start(2)] + SLOT + raw[match.end(2) :]
            instruction.targets = (Target(address, None, _WIDTHS.get(match[1], 0)),)
        if self.absolute:
            if "0x" in raw:
                instruction.operands = _LARGE_NUMBER.sub(partial(self._absolute, instruction), instruction.operands)
        elif self._table:
            self._from_table(instruction, self._table)

    def _absolute(self, instruction: Instruction, match: re.Match[str]) -> str:
        target = self.guess(int(match[2], 0))
        if not target:
            return match[0]
        instruction.targets += (target._replace(width=_WIDTHS.get(match[1], 0)),)
        return match[0].removesuffix(match[2]) + SLOT

    def _from_table(self, instruction: Instruction, table: int) -> None:
        raw = instruction.raw
        register, _, number = raw.partition(", ")
        if instruction.mnemonic == "add" and number.startswith("0x"):
            # It adds to its own address, or to that of the `pop` before it.
            if instruction.address + int(number, 0) - table & self.mask <= 1:
                self._table_register, instruction.operands = register, f"{register}, _GLOBAL_OFFSET_TABLE_"
        elif (match := _DISPLACEMENT.search(raw)) and "esp" not in match[2]:
            distance, held = int(match[4] + match[5], 0), self._table_register
            stub = instruction.role == JUMP and match[2] == "ebx" and not held
            distant = held and abs(distance) >= _LEAST_DISTANT
            if (stub or distant or match[2] == held) and self.around.holds(table + distance):
                instruction.operands = f"{raw[: match.start(3)]} + {SLOT}{raw[match.end(3) :]}"
                # The register may have been put to another use since.
                literal = None if stub or (distant and distance < 0) else distance
                instruction.targets = (Target(table + distance, None, _WIDTHS.get(match[1], 0), literal),)
