"""Writes two ELF files with many C++ functions: generate_pair.py COUNT FOLDER. One function in 50 changes."""

import sys
from pathlib import Path

from environment import ROOT

sys.path.insert(0, str(ROOT))
from tests.assemble import Symbol, elf


def function(number: int, is_new: bool) -> Symbol:
    suffix = f".llvm.{number * 7919 + is_new}" if number % 20 == 1 else ""
    name = f"_ZN7project12Class{number // 10:07}IiNS_6TraitsEE10method{number % 1000:04}ERKNS_7ContextEj{suffix}"
    return Symbol(name, 8 + number % 24 + 4 * (is_new and number % 50 == 0))


for side in ("old", "new"):
    elf(Path(sys.argv[2]) / side, [function(number, side == "new") for number in range(int(sys.argv[1]))])
