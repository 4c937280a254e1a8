"""The column operations give what the plain, one-name rules do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sizediff.model.columns import order_of
from sizediff.model.names import Names
from sizediff.names.stems import find_stems
from sizediff.names.unstable import stem_rule

PARTS = [
    "_Z",
    "_R",
    "f",
    "é",
    ".",
    ".cold",
    ".llvm",
    ".part",
    "1",
    "23",
    ".L",
    ".str",
    "CSWTCH",
    "runtime.main",
    "x" * 7,
]
PARTS += ["OUTLINED_FUNCTION_", "?dtor$1@?0?", "@4HA", "long" * 101]
columns = st.lists(st.lists(st.sampled_from(PARTS), max_size=6).map("".join), max_size=20)


@given(columns)
def test_stems(texts):
    stems = find_stems(Names.of(texts))
    assert [stems[index] for index in range(len(texts))] == list(map(stem_rule(texts), texts))


@given(columns, columns)
def test_hashes_depend_on_the_name_alone(first, second):
    names = Names.of(first) + Names.of(second)
    hashes = [*Names.of(first).hashes(), *Names.of(second).hashes()]
    assert list(names) == first + second
    assert list(names.hashes()) == hashes
    assert len(set(hashes)) == len(set(names)) == len(set(zip(hashes, names, strict=True)))


def test_every_byte_of_a_name_counts():
    names = {"a" * at + "b" + "a" * (length - at) for length in [*range(40), 806, 807, 808] for at in range(length + 1)}
    assert len(set(Names.of(names).hashes())) == len(names)


@pytest.mark.parametrize("bits", [1, 20, 33, 64])
def test_the_radix_order_is_a_stable_sort(bits):
    values = np.random.default_rng(bits).integers(0, 1 << bits, 5000, np.uint64)
    values[::3] = values[1] ^ values[::3] % 4  # alike in all but their last bits
    assert order_of(values).tolist() == sorted(range(len(values)), key=values.tolist().__getitem__)
