"""`instantiated`: a template or generic that both builds have gained or lost instances."""

from collections.abc import Sequence

from sizediff.analysis.instances import find_instances, is_hashed
from sizediff.causes.comparison import Comparison
from sizediff.causes.ledger import Account
from sizediff.causes.origins import Origins
from sizediff.model.causes import Counts
from sizediff.model.facts import NOBODY, NodeKind
from sizediff.names.unstable import strip_suffixes


def claim_hashed(comparison: Comparison) -> None:
    """In Rust's legacy names only a hash tells instances apart, so they share a row."""
    for function in comparison.changed(NodeKind.FUNCTION):
        row = comparison.rows.get(function)
        if not row or not is_hashed(*row.lead):
            continue
        old, new = (
            len({strip_suffixes(build.binary.symbols.names[symbol]) for symbol in build.symbols_of(function)})
            for build in comparison.builds
        )
        if (new - old) * row.delta > 0:
            account = comparison.account_of(function, "instantiated", "names")
            account.detail = Counts(old, new)
            comparison.ledger.claim(account, function)


def claim(comparison: Comparison, sides: Sequence[Origins]) -> None:
    """Only instances that existing code asks for. One that new code needs is that code's, as a library's are."""
    names, hashed = {}, set()
    for traced in sides:
        for subject in traced.reach.steps:
            if comparison.kinds[subject] <= NodeKind.VARIABLE:
                names[subject] = comparison.plain_name(subject)
                if any(is_hashed(traced.build.binary, each) for each in traced.build.symbols_of(subject)[:1]):
                    hashed.add(names[subject])
    before, after = (build.binary for build in comparison.builds)
    templates, old, new = find_instances(before, after, names.values(), hashed)
    for traced in sides:
        instances: dict[int, Account] = {}
        for subject, (previous, _, is_unused) in traced.reach.steps.items():
            if subject in comparison.settled or is_unused:
                continue
            template = templates.get(names.get(subject, ""), "")
            is_known = bool(old[template] and new[template])
            is_direct = previous == NOBODY or previous not in traced.reach.steps or previous in traced.literals.origins
            if previous in instances and (is_known or not comparison.is_named(subject)):
                instances[subject] = instances[previous]
            elif is_known and is_direct:
                instances[subject] = comparison.ledger.account(
                    ("instances", template), "instantiated", template, "names"
                )
                instances[subject].detail = Counts(old[template], new[template])
                instances[subject].example = subject
            else:
                continue
            comparison.settle(instances[subject], subject)
