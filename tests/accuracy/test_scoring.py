"""The scorer behind scripts/accuracy must be able to fail."""

import dataclasses

import pytest

from scripts.planted import builds
from scripts.planted.cases import SETS, Truth, read_set
from scripts.planted.scoring import comment_faults, score

CASE = dataclasses.replace(read_set("examples")[0], truths=(Truth("NEW", ("inlined",), ("fold*", "[x]")),))


def judged(*causes, change=1000, case=CASE, planted=None):
    listed = [{"kind": kind, "name": name, "image": image} for kind, name, image in causes]
    return score(case, listed, change, planted or [change])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("found", "right"), [(799, False), (800, True), (1200, True), (1201, False), (-1000, False)])
def test_the_truth_carries_most_of_the_change(sign, found, right):
    causes = [("inlined", "fold(int)", sign * found), ("padding", "[padding]", sign * (1000 - found))]
    assert (not judged(*causes, change=sign * 1000).faults) == right


@pytest.mark.parametrize(("kind", "name"), [("own-code", "fold"), ("inlined", "unfold"), ("inlined", "x")])
def test_another_kind_or_name_is_wrong(kind, name):
    assert judged((kind, name, 1000)) == (["inlined fold*|[x] has +0 of +1,000"], 1000, 1000)


def test_wrong_bytes_do_not_cancel_and_making_no_claim_is_not_wrong():
    causes = [("inlined", "fold", 900), ("pulled-in", "a", 50), ("dropped", "b", -50), ("unexplained", "c", 100)]
    assert judged(*causes) == ([], 100, 1100)
    assert judged(*causes, case=dataclasses.replace(CASE, never=("dropped",))).faults == ["claims dropped b -50"]


def test_the_causes_must_sum():
    assert judged(("inlined", "fold", 900)).faults == ["the causes sum to +900, not +1,000"]


def test_each_of_two_changes_is_held_to_its_own_size():
    case = dataclasses.replace(CASE, truths=(Truth("A", ("inlined",), ("a",)), Truth("B", ("dropped",), ("b",))))
    assert not judged(("inlined", "a", 1500), ("dropped", "b", -500), case=case, planted=[1500, -500]).faults
    assert len(judged(("inlined", "a", 1000), case=case, planted=[1500, -500]).faults) == 2


def test_a_missing_compiler_is_an_error():
    with pytest.raises(builds.BuildError, match="no-such-cc is not on the path"):
        builds.pair(dataclasses.replace(CASE, command="no-such-cc -O2"))


@pytest.mark.parametrize("name", ["examples", "unseen", "held-out"])
def test_every_source_has_a_case(name):
    sources = {path for path in (SETS / name).iterdir() if path.stem not in ("cases", "planted")}
    assert {case.source for case in read_set(name)} == sources


@pytest.mark.parametrize(
    ("lines_before", "line", "right"),
    [
        (4, "  - inlined: `fold` is now inlined.", True),
        (5, "  - inlined: `fold` is now inlined.", False),
        (0, "- own-code: `fold` has more code.", False),
        (0, "- inlined: `other` is now inlined in `fold`.", False),
    ],
)
def test_the_comment_names_the_truth_in_its_first_five_lines(lines_before, line, right):
    assert (not comment_faults(CASE, "\n" * lines_before + line)) == right
