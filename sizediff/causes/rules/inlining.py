"""What the rules for inlining share: one account a callee, net of its body if that came or went."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from sizediff.causes.comparison import Comparison
from sizediff.causes.ledger import Account
from sizediff.model.causes import Inlining


class InliningTally:
    def __init__(self, comparison: Comparison, evidence: str) -> None:
        self.comparison, self.evidence = comparison, evidence
        self._accounts: dict[Hashable, Account] = {}
        self._sites: defaultdict[Hashable, list[int]] = defaultdict(lambda: [0, 0])
        self._bodies: Counter[Hashable] = Counter()

    def note(self, callee: Hashable, name: str, sites: Sequence[int]) -> Account:
        """`sites` are how many more inlined copies the old build has in one function, and how many the new."""
        for side in (0, 1):
            self._sites[callee][side] += sites[side]
        account = self.comparison.ledger.account(("inlined", self.evidence, callee), "inlined", name, self.evidence)
        return self._accounts.setdefault(callee, account)

    def leans_to(self, callee: Hashable) -> int:
        """The side on which it is inlined more."""
        old, new = self._sites[callee]
        return int(new > old) if new != old else self._accounts[callee].direction

    def add_body(self, callee: Hashable, body: int) -> None:
        if body not in self.comparison.settled:
            old, new = (build.size(body) for build in self.comparison.builds)
            self._bodies[callee] += new - old
            self._accounts[callee].uncounted.add(body)
            self.comparison.settle(self._accounts[callee], body)

    def finish(self) -> None:
        for callee, account in self._accounts.items():
            account.kind = "inlined" if self.leans_to(callee) else "outlined"
            old, new = self._sites[callee]
            account.detail = Inlining((old, new), self._bodies[callee])
