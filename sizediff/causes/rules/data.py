"""`padding`, `moved` and `own-data`: what the symbols and the bytes themselves show."""

import math

from sizediff.causes.comparison import Comparison
from sizediff.model.causes import PADDING, Counts, Move
from sizediff.model.facts import NodeKind

_USUAL_ALIGNMENT = 16


def claim_padding(comparison: Comparison) -> None:
    ledger = comparison.ledger
    ledger.account(PADDING, "padding", PADDING, "contents").entries.append(ledger.padding.pop())


def claim_moved(comparison: Comparison) -> None:
    for subject in [*comparison.changed(NodeKind.VARIABLE), *comparison.changed(NodeKind.FUNCTION)]:
        old, new = (build.section(subject) for build in comparison.builds)
        if (old.zero_filled, old.in_ram) != (new.zero_filled, new.in_ram):
            account = comparison.account_of(subject, "moved", "symbols")
            account.detail = Move(old.name, new.name, Counts(*(build.size(subject) for build in comparison.builds)))
            comparison.ledger.claim(account, subject)


def claim_resized(comparison: Comparison) -> None:
    for variable in comparison.changed(NodeKind.VARIABLE):
        row = comparison.rows.get(variable)
        # A row that kept its size differs only in where we take it to end, and one of size 0 in whose alias it is.
        if row and row.delta and row.old and row.new and not (row.inferred and _may_be_alignment(comparison, variable)):
            account = comparison.account_of(variable, "own-data", "symbols")
            account.detail = Counts(*(build.size(variable) for build in comparison.builds))
            comparison.ledger.claim(account, variable)


def _may_be_alignment(comparison: Comparison, variable: int) -> bool:
    """An inferred size takes in the padding that the next variable needs, which changes with what lies before."""
    smaller, larger = sorted(comparison.builds, key=lambda build: build.size(variable))
    node, section = larger.first_node(variable), larger.section(variable)
    end = int(larger.binary.symbols.offset[larger.nodes.symbol[node]] + larger.nodes.size[node])
    return larger.size(variable) - smaller.size(variable) < math.gcd(end, section.alignment, _USUAL_ALIGNMENT)
