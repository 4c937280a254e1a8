"""What every rule is given: two builds of one architecture, their subjects, and the ledger."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from sizediff.causes.ledger import Account, Ledger
from sizediff.causes.subjects import find_subjects
from sizediff.model.diff import Matching
from sizediff.model.facts import NOBODY, Facts, NodeKind
from sizediff.names.demangle import spell
from sizediff.names.paths import respeller
from sizediff.names.unstable import stem_rule, strip_suffixes, without_version

SIGNS = (-1, 1)  # of the old build's bytes and the new one's
_NAMED = frozenset([NodeKind.FUNCTION, NodeKind.VARIABLE, NodeKind.IMPORT])


class Comparison:
    def __init__(self, facts: tuple[Facts, Facts], matching: Matching, demangler: str) -> None:
        subjects = find_subjects(facts, matching)
        self.builds, self.rows = subjects.builds, subjects.rows
        self.kinds: list[int] = subjects.kind.tolist()
        self.demangler = demangler
        self.respell = respeller(each[:2] for each in matching.renames)  # an old name, in the scopes of the new build
        self.ledger = Ledger(self.builds, len(self.kinds))
        old, new = self.builds
        self.is_lone = old.has ^ new.has  # only one build has it
        self.lone: tuple[list[int], ...] = tuple(
            np.flatnonzero(each.has & self.is_lone).tolist() for each in self.builds
        )
        self.follows_code = all(each.follows_code for each in facts)
        # The accounts of lone subjects that a rule has settled. What only they need goes with them.
        self.settled: dict[int, Account] = {}
        self._stem_rules = [stem_rule(each.binary.symbols.names) for each in facts]
        self.name, self.plain_name, self.order = cache(self._name), cache(self._plain_name), cache(self._order)

    def side_of(self, subject: int) -> int:
        """The newest build that has it."""
        return int(self.builds[1].has[subject])

    def is_named(self, subject: int) -> bool:
        return self.kinds[subject] in _NAMED

    def changed(self, kind: NodeKind) -> Iterator[int]:
        """What both builds have, and still has bytes of its body to explain."""
        return (each for each in list(self.ledger.bodies) if self.kinds[each] == kind and not self.is_lone[each])

    def claim_part(self, account: Account, function: int, size: int) -> None:
        self.ledger.claim_part(account, function, size, self.builds[1].section(function).in_ram)

    def settle(self, account: Account, subject: int) -> None:
        self.ledger.claim(account, subject)
        self.settled[subject] = account

    def account_of(self, subject: int, kind: str, evidence: str | None) -> Account:
        """One that is named after a subject."""
        account = self.ledger.account((kind, subject), kind, self.name(subject), evidence)
        account.holder = subject
        return account

    def place(self, subject: int) -> str | None:
        """The member or the file that a subject is from."""
        if subject == NOBODY or self.kinds[subject] > NodeKind.VARIABLE:
            return None
        build = self.builds[self.side_of(subject)]
        symbol = build.nodes.symbol.item(build.first_node(subject))
        return build.binary.members[build.section(subject).member].name or build.binary.symbols.file_of(symbol)

    def _order(self, subject: int) -> tuple[str, str, int]:
        """A sort key that is the same whichever build is called the old one."""
        return self.plain_name(subject), self.place(subject) or "", sum(build.size(subject) for build in self.builds)

    def _name(self, subject: int) -> str:
        return self.plain_name(subject) if self.demangler == "llvm" else self._spelled(subject, self.demangler)

    def _plain_name(self, subject: int) -> str:
        row = self.rows.get(subject)
        return row.plain_name if row and not row.pooled else self._spelled(subject, "llvm")

    def _spelled(self, subject: int, demangler: str) -> str:
        side = self.side_of(subject)
        build = self.builds[side]
        node = build.first_node(subject)
        if self.kinds[subject] == NodeKind.IMPORT:
            name = build.nodes.text[node]
        elif not self.is_named(subject) or build.nodes.symbol[node] == NOBODY:
            return build.section(subject).name
        else:
            name = build.binary.symbols.names[build.nodes.symbol[node]]
            stem = self._stem_rules[side](name)
            # A pool's name would not say which of its functions this is.
            name = stem if stem in name or len(build.nodes_of(subject)) > 1 else strip_suffixes(name)
        return spell(without_version(name), build.binary.name_prefix, demangler)
