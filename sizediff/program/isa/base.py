"""What the instruction sets share."""

from dataclasses import dataclass
from typing import NamedTuple

from sizediff.program.code_marks import CodeMarks
from sizediff.program.image import Target

CALL, JUMP, BRANCH, RETURN, DATA = "call", "jump", "branch", "return", "data"  # a BRANCH is conditional
SLOT = "\0"  # stands for a target in `operands`


@dataclass(slots=True)
class Instruction:
    address: int
    size: int
    mnemonic: str
    raw: str  # the operands as decoded
    operands: str  # without the numbers that depend on where things lie
    targets: tuple[Target, ...] = ()
    role: str = ""

    def aim_last_operand(self, address: int, role: str = "", width: int = 0) -> None:
        self.operands = self.raw[: self.raw.rfind(" ") + 1] + SLOT
        self.targets, self.role = (Target(address, None, width),), role


class Known(NamedTuple):
    """Part or all of an address, in a register."""

    value: int
    makers: tuple[Instruction, ...] = ()
    absolute: bool = False  # so it may be a mere number


class Follower:
    """Fills in the targets of one function's instructions, which it is given in order."""

    def __init__(self, marks: CodeMarks) -> None:
        self.marks, self.image = marks, marks.image
        self.linked = not self.image.binary.relocatable
        self.absolute = self.image.has_absolute_code
        self.mask = (1 << 8 * self.image.pointer_size) - 1
        self.known: dict[str, Known] = {}
        self.literals: dict[int, int] = {}  # the sizes of constants that the code loads from among itself, by address
        self.anchors: dict[int, int] = {}  # for a literal that is a distance, the address that it counts from
        self._at_labels: dict[int, dict[str, Known]] = {}
        self._at_dispatch: dict[str, Known] | None = None
        self._falls_through = True

    def follow(self, instruction: Instruction, thumb: bool) -> None:
        arriving = self._at_labels.pop(instruction.address, None)
        if not self._falls_through:
            # A block that no branch has named yet is most likely a case of the last switch.
            self.known = arriving if arriving is not None else dict(self._at_dispatch or self.known)
        elif arriving:
            self.known = self.known | arriving
        self.step(instruction, thumb)
        role = instruction.role
        if role in (JUMP, BRANCH):
            if instruction.targets:
                self._at_labels.setdefault(instruction.targets[0].address, dict(self.known))
            else:
                self._at_dispatch = dict(self.known)
        self._falls_through = role not in (JUMP, RETURN)

    def step(self, instruction: Instruction, thumb: bool) -> None:
        raise NotImplementedError

    def forget(self, registers: frozenset[str]) -> None:
        self.known = {name: value for name, value in self.known.items() if name not in registers}

    def guess(self, number: int) -> Target | None:
        """A number as an address, if it could be one."""
        return Target(number, None, 0, number) if self.absolute and self.image.locate(number) else None
