"""One name is chosen for bytes that have several."""

from itertools import permutations

import pytest

import sizediff
from sizediff.names.aliases import best_symbols
from tests.assemble import Symbol, elf


@pytest.mark.parametrize(
    ("best", "others"),
    [
        (("strong_and_long", "global"), [("l", "local"), ("w", "weak")]),
        (("local", "local"), [("w", "weak")]),
        (("whole_and_weak", "weak"), [("f.cold", "global")]),
        (("its_own_name", "weak"), [("CSWTCH.1", "local")]),
        (("ab", "global"), [("aaa", "global"), ("ac", "global")]),
    ],
)
def test_the_best_name_whatever_the_order_of_the_table(tmp_path, best, others):
    for names in permutations([best, *others]):
        symbols = [Symbol(name, 8, binding=kind, same_as=0 if at else None) for at, (name, kind) in enumerate(names)]
        loaded = sizediff.load(elf(tmp_path / "a", [*symbols, Symbol("alone", 4)])).symbols
        assert list(loaded.names.take(best_symbols(loaded))) == [best[0], "alone"]
