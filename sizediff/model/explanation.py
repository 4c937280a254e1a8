"""Why functions changed in size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizediff.model.binary import Notice
from sizediff.model.diff import Change, Diff, Sizes
from sizediff.model.facts import Site

OWN_CODE = "[own code]"
UNDESCRIBED = "[no debug info]"


@dataclass(slots=True)
class Part(Sizes):
    """A function's bytes that came from one outermost inlined callee, or its own."""

    old_sites: Sequence[Site] = ()
    new_sites: Sequence[Site] = ()


@dataclass(slots=True)
class Count(Sizes):
    """Calls to one function, or instructions with one mnemonic. These are not bytes."""


@dataclass(eq=False)
class Cause:
    kind: str
    name: str
    delta: int
    functions: int
    evidence: str | None
    words: Sequence[str] = ()  # the sentence: our own words at even indexes, users' names at odd ones
    chain: Sequence[str] = ()  # of `pulled-in`: the calls from `name` to the largest new function

    @property
    def sentence(self) -> str:
        return "".join(f"`{word}`" if number % 2 else word for number, word in enumerate(self.words))


class Share(NamedTuple):
    """The bytes of one function's change that go to one cause."""

    cause: Cause
    delta: int


@dataclass(slots=True, eq=False)
class ExplainedFunction(Sizes):
    row: Change = field(repr=False)
    parts: list[Part] = field(default_factory=list)  # empty without debug info
    calls: list[Count] = field(default_factory=list)
    causes: list[Share] = field(default_factory=list)  # they sum to `delta`
    asm: list[str] | None = None  # with --asm, the lines of a unified diff
    mnemonics: list[Count] | None = None

    __eq__ = object.__eq__
    __hash__ = object.__hash__


@dataclass(eq=False, repr=False)
class Explanation:
    """What `explain` returns. Its public attributes are the keys of the JSON report."""

    diff: Diff
    causes: list[Cause]
    functions: list[ExplainedFunction]
    warnings: list[Notice]
    pattern: str | None
    candidates: int  # functions that grew, or that the pattern matches; `functions` holds the first of them

    @property
    def growth(self) -> int:
        """Bytes gained by all the functions that grew."""
        return sum(row.delta for row in self.diff.unfiltered if row.kind == "function" and row.delta > 0)

    @property
    def covered(self) -> int:
        """How much of `growth` lies in `functions`."""
        return sum(function.delta for function in self.functions if function.delta > 0)
