import pytest

from sizediff.names.patterns import Pattern

NAME = "int a::B<char*>::f<long>(int*, x::Y) const"


@pytest.mark.parametrize(
    "pattern",
    [
        NAME,
        "a::B::f",
        "a::B<char*>::f",
        "a::B<char*>::f<long>",
        "a::B::f(int*, x::Y)",
        "a::*",
        "*::f",
        "*",
        " a::B::f ",
    ],
)
def test_matches(pattern):
    assert Pattern(pattern).matches_demangled(NAME)


@pytest.mark.parametrize("pattern", ["f", "B::f", "a::B", "x::*", "a::B::f(int)", "a::B::?", "a::B::[f]", "A::*", ""])
def test_does_not_match(pattern):
    assert not Pattern(pattern).matches_demangled(NAME)


@pytest.mark.parametrize(
    ("name", "matches"), [("run", True), ("run(int)", True), ("a::run()", True), ("rerun()", False)]
)
def test_a_leading_wildcard_scope_takes_in_the_global_one(name, matches):
    assert Pattern("*::run").matches_demangled(name) == matches


def test_many_wildcards_do_not_backtrack():
    assert not Pattern("*a" * 200 + "*-").matches_raw("a" * 50_000)
