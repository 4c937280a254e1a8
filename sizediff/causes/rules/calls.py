"""`inlined` and `outlined` without debug info: a call is gone, and the caller now does what the callee did."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sizediff.causes.comparison import Comparison
from sizediff.causes.rules.inlining import InliningTally
from sizediff.causes.tree_diff import SIGNS
from sizediff.model.columns import Column
from sizediff.model.facts import NodeKind
from sizediff.names.signature import unqualified

# Unrolling, and what is inlined into it in turn, can make a copy larger than the original, but not without bound.
MOST_GROWTH_PER_COPY = 4
# The share of a callee's operations and calls that its caller must have gained.
_LEAST_RESEMBLANCE = 0.6
# With fewer traits than this, a callee resembles much by chance. It must then be most of what the caller gained.
_LEAST_TELLING_TRAITS = 4
_MAX_INLINED_ALONG = 16


class _Suspect(NamedTuple):
    host: int
    side: int  # where the calls are gone
    calls: int
    functions: list[int]  # the callee, then what it calls that this side lacks too


def claim(comparison: Comparison, described: set[int]) -> None:
    if not comparison.follows_code:
        return
    hosts = [host for host in comparison.changed(NodeKind.FUNCTION) if host not in described]
    suspects = {host: found for host in hosts if (found := list(_suspects(comparison, host)))}
    involved = [*suspects, *(each for found in suspects.values() for suspect in found for each in suspect.functions)]
    judge = _Judge(comparison, involved)
    tally, bodies = InliningTally(comparison, "calls"), []
    for host, found in suspects.items():
        guilty = list(filter(judge.resembles, found))
        for suspect, size in zip(guilty, _shares(comparison, host, guilty), strict=True):
            callee = suspect.functions[0]
            old, new = (build.calls(host)[callee] for build in comparison.builds)
            account = tally.note(callee, comparison.name(callee), (new, old))
            account.holder = callee
            comparison.claim_part(account, host, size)
            bodies += [
                (depth > 0, comparison.name(callee), callee, each) for depth, each in enumerate(suspect.functions)
            ]
    for *_, callee, body in sorted(bodies):
        if comparison.is_lone[body]:
            tally.add_body(callee, body)
    tally.finish()


def _suspects(comparison: Comparison, host: int) -> Iterator[_Suspect]:
    calls = [build.calls(host) for build in comparison.builds]
    if calls[0] == calls[1]:
        return
    more = calls[0] - calls[1], calls[1] - calls[0]
    for side in (0, 1):
        # A call that gave way to one of an overload, or of another instance, was only redirected.
        redirected = {unqualified(comparison.plain_name(each)) for each in more[side]} if more[1 - side] else set()
        for callee, count in more[1 - side].items():
            if comparison.kinds[callee] != NodeKind.FUNCTION:
                continue
            forwards = not more[side].keys().isdisjoint(comparison.builds[1 - side].calls(callee))
            if forwards or not redirected or unqualified(comparison.plain_name(callee)) not in redirected:
                yield _Suspect(host, side, count, _with_lone_callees(comparison, 1 - side, callee))


def _with_lone_callees(comparison: Comparison, side: int, callee: int) -> list[int]:
    functions = [callee]
    for function in functions:
        for each in comparison.builds[side].calls(function):
            is_lone = comparison.is_lone[each] and comparison.kinds[each] == NodeKind.FUNCTION
            if is_lone and each not in functions and len(functions) <= _MAX_INLINED_ALONG:
                functions.append(each)
    return functions


class _Judge:
    def __init__(self, comparison: Comparison, functions: list[int]) -> None:
        self.comparison = comparison
        self.operations = [build.operations(functions) for build in comparison.builds] if functions else []

    def resembles(self, suspect: _Suspect) -> bool:
        host, side, count, functions = suspect
        inlined, called = self.comparison.builds[side], self.comparison.builds[1 - side]
        variables = {each for function in functions for each in called.variables(function) if inlined.has[each]}
        if 2 * len(variables & inlined.variables(host)) < len(variables):
            return False
        gained_operations = self._gained(host, side)
        gained_calls = inlined.calls(host) - called.calls(host)
        operations = sum(self.operations[1 - side][function].astype(np.int64) for function in functions)
        calls: Counter[int] = Counter()
        for function in functions:
            calls.update({each: n for each, n in called.calls(function).items() if inlined.has[each]})
        traits = int(np.sum(operations)) + calls.total()
        if not traits:  # it only moves values, so its variables are all that it can be known by
            return bool(variables) and variables <= inlined.variables(host) - called.variables(host)
        found = int(np.minimum(operations, gained_operations).sum()) + (calls & gained_calls).total()
        if found < _LEAST_RESEMBLANCE * traits:
            return False
        accounted = int(np.minimum(count * operations, gained_operations).sum())
        accounted += sum(min(count * n, gained_calls[each]) for each, n in calls.items())
        gained = int(gained_operations.sum()) + gained_calls.total()
        return found >= _LEAST_TELLING_TRAITS or bool(calls & gained_calls) or accounted >= _LEAST_RESEMBLANCE * gained

    def _gained(self, host: int, side: int) -> Column:
        more = (self.operations[side][host] - self.operations[1 - side][host]).view(np.int8)  # counts are modulo 256
        gained: Column = np.maximum(more, 0).astype(np.int64)
        return gained


def _shares(comparison: Comparison, host: int, suspects: list[_Suspect]) -> list[int]:
    """Each gets the bytes that its copies would take. They share the rest of the change too, if that is in reach."""
    sizes = [
        SIGNS[side] * count * sum(map(comparison.builds[1 - side].size, functions))
        for _, side, count, functions in suspects
    ]
    change, weight = comparison.ledger.bodies[host].image, sum(map(abs, sizes))
    rest = change - sum(sizes)
    if not weight or abs(rest) > (MOST_GROWTH_PER_COPY - 1) * weight:
        return sizes
    order = sorted(range(len(sizes)), key=lambda at: (abs(sizes[at]), comparison.name(suspects[at].functions[0])))
    for at in order:
        share = abs(rest) * abs(sizes[at]) // weight * SIGNS[rest > 0]
        weight -= abs(sizes[at])
        rest -= share
        sizes[at] += share
    return sizes
