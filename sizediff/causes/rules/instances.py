"""`instantiated`: a template or generic that both builds have gained or lost instances."""

from collections.abc import Sequence

from sizediff.analysis.instances import count_instances, template_of
from sizediff.causes.comparison import Comparison
from sizediff.causes.ledger import Account
from sizediff.causes.origins import Origins
from sizediff.model.causes import Counts
from sizediff.model.facts import NOBODY, NodeKind
from sizediff.names.demangle import LEGACY_RUST_HASH
from sizediff.names.unstable import strip_suffixes


def claim_hashed(comparison: Comparison) -> None:
    """In Rust's legacy names only a hash tells instances apart, so they share a row."""
    for function in comparison.changed(NodeKind.FUNCTION):
        row = comparison.rows.get(function)
        if not row or not LEGACY_RUST_HASH.search(strip_suffixes(row.lead[0].symbols.names[row.lead[1]])):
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
    templates = {
        subject: template
        for traced in sides
        for subject in traced.reach.steps
        if comparison.kinds[subject] <= NodeKind.VARIABLE and (template := template_of(comparison.plain_name(subject)))
    }
    if not templates:
        return
    old, new = count_instances(comparison.builds[0].binary, comparison.builds[1].binary, set(templates.values()))
    for traced in sides:
        instances: dict[int, Account] = {}
        for subject, (previous, _, is_unused) in traced.reach.steps.items():
            if subject in comparison.settled or is_unused:
                continue
            template = templates.get(subject, "")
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
