"""Unwind and linking entries go with their owner's cause. All that is left then is `unexplained`."""

from sizediff.causes.comparison import Comparison
from sizediff.causes.ledger import Account


def claim(comparison: Comparison) -> None:
    ledger = comparison.ledger
    for subject in list(ledger.bodies):
        left = ledger.bodies[subject]
        main = ledger.main_claimant(subject)
        if main and abs(left.image) < max(abs(size) for _, size in ledger.claimants[subject]):
            ledger.claim_upkeep(main, subject)
        ledger.claim(unexplained(comparison, subject), subject)
    for subject in list(ledger.upkeep):
        ledger.claim_upkeep(ledger.main_claimant(subject) or unexplained(comparison, subject), subject)
    for name in list(ledger.sections):
        _of_section(comparison, name).entries.append(ledger.sections.pop(name))


def unexplained(comparison: Comparison, subject: int) -> Account:
    if comparison.is_named(subject):
        return comparison.account_of(subject, "unexplained", None)
    return _of_section(comparison, comparison.builds[comparison.side_of(subject)].section(subject).name)


def _of_section(comparison: Comparison, name: str) -> Account:
    return comparison.ledger.account(("section", name), "unexplained", name, None)
