"""What the decoders of single functions share. Capstone gives the text; these say what its operands refer to."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

CALL, JUMP, BRANCH, RETURN, DATA = "call", "jump", "branch", "return", "data"  # a BRANCH is conditional
SLOT = "\0"  # stands for a target in `operands`


class Target(NamedTuple):
    """What an instruction or a pointer refers to: an address, or a distance from a name."""

    address: int
    name: str | None = None
    width: int = 0  # how many bytes are read there, if known
    literal: int | None = None  # the number as written, if it may be no address at all


class Surroundings(Protocol):
    """What a decoder needs to know of the binary."""

    linked: bool
    absolute: bool  # whether a plain number can be an address
    wide: bool
    addends_in_branches: bool

    @property
    def anchor(self) -> int: ...
    def holds(self, address: int) -> bool: ...
    def word_at(self, address: int) -> int | None: ...


@dataclass(slots=True)
class Instruction:
    address: int
    size: int
    mnemonic: str
    raw: str  # the operands as decoded
    operands: str  # without the numbers that depend on where things lie
    targets: tuple[Target, ...] = ()
    role: str = ""

    @property
    def has_placeholder(self) -> bool:
        """In an object: whether it has a target that no relocation has filled in yet."""
        return bool(self.targets) and ";" not in self.operands

    def aim_last_operand(self, address: int, role: str = "", width: int = 0) -> None:
        self.operands = self.raw[: self.raw.rfind(" ") + 1] + SLOT
        self.targets, self.role = (Target(address, None, width),), role


class Relocated(NamedTuple):
    instruction: Instruction  # the one that gets the target
    replaces: bool  # whether in place of its first
    extra: int = 0  # to be added to the relocation's addend


class Known(NamedTuple):
    """Part or all of an address, in a register."""

    value: int
    makers: tuple[Instruction, ...] = ()
    absolute: bool = False  # so it may be a mere number


class Decoder:
    """Fills in the targets of one function's instructions, which it is given in order."""

    def __init__(self, around: Surroundings) -> None:
        self.around, self.linked, self.absolute = around, around.linked, around.absolute
        self.mask = (1 << (64 if around.wide else 32)) - 1
        self.known: dict[str, Known] = {}
        self.literals: dict[int, int] = {}  # the sizes of constants that the code loads from among itself, by address
        self.anchors: dict[int, int] = {}  # for a literal that is a distance, the address that it counts from
        self._at_labels: dict[int, dict[str, Known]] = {}
        self._at_dispatch: dict[str, Known] | None = None
        self._falls_through = True

    @staticmethod
    def engines(capstone: Any, arch: str, thumb: bool) -> list[Any]:
        """Those to try in turn. It is handed the module, which takes long to import."""
        raise NotImplementedError

    @staticmethod
    def unknown_length(head: bytes, thumb: bool) -> int:
        """Of an instruction that no engine knows, from its first two bytes."""
        return 4

    def relocated(self, instruction: Instruction, following: Instruction, at: int, relative: bool) -> Relocated:
        """What a relocation at an address within an instruction means for it."""
        return Relocated(instruction, instruction.has_placeholder)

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
        return Target(number, None, 0, number) if self.absolute and self.around.holds(number) else None
