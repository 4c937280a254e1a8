import numpy as np
import pytest

import sizediff
from sizediff.analysis.instances import template_of
from tests.assemble import Symbol
from tests.support import by_name, report, run, sizes

OLD = [Symbol("_ZN1a1BIiE1fEv", 10), Symbol("_ZN1a1BIcE1fEv", 10), Symbol("plain", 10, file="x.c")]
OLD += [Symbol("_ZZN1a1gEvENK3$_0clEv", 10), Symbol(".L.str.1", 10, ".rodata")]
NEW = [Symbol("_ZN1a1BIiE1fEv", 11), Symbol("_ZN1a1BIcE1fEv", 10), Symbol("plain", 12, file="x.c")]
NEW += [Symbol("_ZZN1a1gEvENK3$_0clEv", 14), Symbol(".L.str.1", 18, ".rodata"), Symbol("_ZN1a1BIlE1fEv", 16)]


@pytest.mark.parametrize(
    ("by", "deltas"),
    [
        ("namespace", {"a::B": 17, "[unplaced]": 8, "a": 4, "[global]": 2}),
        ("template", {"a::B::f": 17, "[unplaced]": 14}),
        ("file", {"[unplaced]": 29, "x.c": 2}),
        ("member", {"[unplaced]": 31}),
        ("section", {".text": 23, ".rodata": 8}),
    ],
)
def test_groups_sum_to_the_rows(pair, by, deltas):
    paths = pair(OLD, NEW)
    document = report(*paths, "--by", by)
    assert [(group["name"], group["delta"]) for group in document["groups"]] == list(deltas.items())
    for side in ("old", "new"):
        assert sum(each[side] for each in document["groups"]) == sum(each[side] for each in document["symbols"])
    assert f"By {by}" in run(*paths, "--by", by).out


def test_a_template_counts_its_unchanged_instances_too(pair):
    group = by_name(report(*pair(OLD, NEW), "--by", "template")["groups"])["a::B::f"]
    assert (group["count"], group["old_count"], group["new_count"]) == (2, 2, 3)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("f(A<int>)::$_0::operator()() const", None),
        ("f[abi:cxx11](A<int>)", None),
        ("A::operator<(A)", None),
        ("<a::B as c::D>::f", None),
        ("void f<int>(int)::$_0::operator()() const", "f::$_0::operator()"),
        ("<a::B<u8> as c::D>::f", "<a::B as c::D>::f"),
        ("a::f::<u8>", "a::f"),
        ("main.Map[go.shape.int]", "main.Map"),
    ],
)
def test_what_is_an_instance(name, template):
    assert template_of(name) == template


@pytest.mark.parametrize(
    ("second_unit", "deltas"),
    [("b/y.c", {"a/x.c": 5, "b/y.c": 2}), ("b/x.c", {"x.c": 4, "b/x.c": 2, "a/x.c": 1})],
)
def test_a_static_that_dwarf_does_not_place_joins_its_unit_if_that_is_clear(pair, second_unit, deltas):
    def build(f, g, table):
        return [Symbol("table", table, ".rodata", file="x.c"), Symbol("f", f), Symbol("g", g)]

    binaries = [sizediff.load(path) for path in pair(build(1, 1, 1), build(2, 3, 5))]
    for symbols in (binary.symbols for binary in binaries):
        symbols.files += ["a/x.c", second_unit]
        symbols.unit = np.array([{"table": -1, "f": 1, "g": 2}[name] for name in symbols.names])
    assert {group.name: group.delta for group in sizediff.compare(*binaries, by="file").groups} == deltas


def test_show_ranks_one_binary(pair):
    _, path = pair(OLD, NEW)
    document = report("show", path, "--by", "section", "--ignore", "plain")
    assert [row["size"] for row in document["symbols"]] == [18, 16, 14, 11, 10]
    assert document["families"] == [{"name": "*::f", "count": 3, "size": 37}]
    assert document["groups"] == [
        {"name": ".text", "count": 4, "size": 51},
        {"name": ".rodata", "count": 1, "size": 18},
    ]
    assert document["totals"]["file"] == {"size": path.stat().st_size}
    assert run("show", path, "--format", "csv", "-n", "1").out.splitlines()[2].startswith("[5 more],remainder,63")


def test_unchanged_rows_come_with_all(pair):
    assert sizes(report(*pair({"a": 1, "b": 2}, {"a": 1, "b": 3}), "--all")) == {"b": (2, 3), "a": (1, 1)}
