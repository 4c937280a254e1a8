"""RISC-V, with compressed instructions."""

from sizediff.machines.machine import Machine
from sizediff.machines.riscv.decoder import RiscVDecoder
from sizediff.machines.riscv.instructions import instruction_starts
from sizediff.machines.riscv.operations import operations
from sizediff.machines.riscv.references import references

RISCV = Machine(
    names=("riscv32", "riscv64"),
    instruction_starts=instruction_starts,
    references=references,
    operations=operations,
    decoder=RiscVDecoder(),
    has_gp=True,
    splits_addresses=True,
)
