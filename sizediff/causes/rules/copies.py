"""`copies`: one definition, by name and contents, that is in more units than before, or in fewer."""

from collections import Counter, defaultdict

import numpy as np

from sizediff.causes.build import Build
from sizediff.causes.comparison import Comparison
from sizediff.model.causes import Counts
from sizediff.model.columns import Column, mix
from sizediff.model.facts import NodeKind
from sizediff.model.symbols import LOCAL
from sizediff.names.stems import find_stems


def claim(comparison: Comparison) -> None:
    is_open = np.zeros(len(comparison.kinds), bool)
    is_open[list(comparison.ledger.bodies)] = True
    statics = [_statics(build) for build in comparison.builds]
    sizes = np.concatenate(
        [
            build.nodes.size[nodes[is_open[build.subject[nodes]]]]
            for build, nodes in zip(comparison.builds, statics, strict=True)
        ]
    )
    definitions = [_definitions(build, nodes, sizes) for build, nodes in zip(comparison.builds, statics, strict=True)]
    for key in definitions[0].keys() | definitions[1].keys():
        old, new = (side.get(key, []) for side in definitions)
        if len(old) != len(new) and max(len(old), len(new)) > 1:
            _claim_definition(comparison, old, new)


def _statics(build: Build) -> Column:
    named = np.flatnonzero(build.nodes.kind <= NodeKind.VARIABLE)
    statics: Column = named[build.binary.symbols.flags[build.nodes.symbol[named]] & LOCAL != 0]
    return statics


def _definitions(build: Build, nodes: Column, sizes: Column) -> dict[int, list[int]]:
    """Of the nodes with one of these sizes, each one's subject, by its name and contents."""
    nodes = nodes[np.isin(build.nodes.size[nodes], sizes)]
    names = build.binary.symbols.names.take(build.nodes.symbol[nodes])
    stems = find_stems(names)
    is_piece = np.array([".cold" in name for name in names], bool)
    kept = (stems.pool < 0) & ~is_piece
    nodes = nodes[kept]
    keys = mix(stems.hashes()[kept]) + build.facts.fingerprints(nodes).astype(np.uint64)
    found = defaultdict(list)
    for key, subject in zip(keys.tolist(), build.subject[nodes].tolist(), strict=True):
        found[key].append(subject)
    return found


def _claim_definition(comparison: Comparison, old: list[int], new: list[int]) -> None:
    counts = Counter(old), Counter(new)
    for subject in counts[0].keys() | counts[1].keys():
        # A row that has the definition in one build and something else in the other was edited, not copied.
        only_copies = all(
            len(build.nodes_of(subject)) == count[subject]
            for build, count in zip(comparison.builds, counts, strict=True)
        )
        if subject in comparison.ledger.bodies and (only_copies or comparison.is_lone[subject]):
            account = comparison.ledger.account(
                ("copies", comparison.plain_name(subject)), "copies", comparison.name(subject), "contents"
            )
            account.holder, account.detail = subject, Counts(len(old), len(new))
            comparison.settle(account, subject)
