"""Little-endian ARM and Thumb."""

from sizediff.machines.arm.decoder import ArmDecoder
from sizediff.machines.arm.operations import operations
from sizediff.machines.arm.references import guess_kind, instruction_starts, references
from sizediff.machines.machine import Machine

ARM = Machine(
    names=("arm", "armv6", "armv6m", "armv7", "armv7s", "armv7k", "armv7m", "armv7em"),
    instruction_starts=instruction_starts,
    references=references,
    operations=operations,
    decoder=ArmDecoder(),
    guess_kind=guess_kind,
    has_thunks=True,
    splits_addresses=True,
)
