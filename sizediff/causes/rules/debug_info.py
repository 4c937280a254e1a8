"""`own-code`, `inlined` and `outlined`, measured from the inline trees of the functions that changed."""

from collections import Counter, defaultdict
from functools import cache, partial

from sizediff.causes.callees import Callee, Callees
from sizediff.causes.comparison import SIGNS, Comparison
from sizediff.causes.inline_trees import InlineTrees, Tree, same_function
from sizediff.causes.ledger import Account
from sizediff.causes.rules.inlining import InliningTally
from sizediff.causes.tree_diff import TreeDiff, diff_trees
from sizediff.model.causes import OwnLines
from sizediff.model.facts import NodeKind
from sizediff.names.signature import unqualified

_MOST_BYTES_PER_CALL = 48  # arguments, the call, and saving registers around it
# An accessor or an operator that is never called comes and goes with the statements that use it, so it is their code.
# Once many functions gain it, it says more than they do.
_MOST_ACCESSOR_BYTES, _MOST_ACCESSOR_CALLERS = 24, 3


def claim(comparison: Comparison, trees: InlineTrees) -> set[int]:
    """Returns the functions that debug info describes, about which weaker evidence should say nothing."""
    described = {host: pair for host in comparison.changed(NodeKind.FUNCTION) if (pair := trees.both(host))}
    rule = _Rule(comparison, trees, described)
    diffs = {host: diff_trees(pair, partial(rule.is_helper, host)) for host, pair in described.items()}
    rule.note_helpers(list(diffs.values()))
    rule.note_accessors(diffs)
    for host, found in diffs.items():
        rule.claim_host(host, found)
    rule.finish()
    return set(described)


class _Rule:
    def __init__(self, comparison: Comparison, trees: InlineTrees, described: dict[int, tuple[Tree, Tree]]) -> None:
        self.comparison, self.trees, self.described = comparison, trees, described
        self.inlined = [{tree.key for pair in described.values() for tree in pair[side].walk()} for side in (0, 1)]
        self.callees = Callees(described)
        self.hosts = {self.callees.of(host, pair[1].key): host for host, pair in described.items()}
        self.tally = InliningTally(comparison, "dwarf")
        self.own: dict[Callee, Account] = {}
        self.own_sites: Counter[Callee] = Counter()
        self.absorbed: defaultdict[Callee, Counter[str]] = defaultdict(Counter)  # by caller, the bytes of its helpers
        self.shared_helpers: dict[tuple[int, str], str] = {}  # by side and helper, the function that is charged
        self.accessors: set[str] = set()
        self.within: defaultdict[tuple[int, Callee], dict[Callee, None]] = defaultdict(dict)  # what was inlined along
        self._keys = cache(lambda side, callees: frozenset(trees.key(side, callee) for callee in callees))
        self._called, self._lone_functions = cache(self._find_called), cache(self._find_lone_functions)

    def is_helper(self, host: int, side: int, key: str) -> bool:
        other = self.comparison.builds[1 - side]
        if key in self.inlined[1 - side] or self._calls(1 - side, host, key):
            return False
        if self._body(1 - side, self.callees.of(host, key)) is not None:
            return False
        nearby = map(other.facts.debug.inlined_nearby, other.symbols_of(host)[:1])
        return not any(key in self._keys(1 - side, callees) for callees in nearby)

    def _by_own_name(self, subjects: list[int]) -> dict[str, list[int]]:
        found = defaultdict(list)
        for subject in subjects:
            if self.comparison.kinds[subject] == NodeKind.FUNCTION:
                found[unqualified(self.comparison.plain_name(subject))].append(subject)
        return found

    def _find_called(self, side: int, host: int) -> dict[str, list[int]]:
        return self._by_own_name(list(self.comparison.builds[side].calls.of(host)))

    def _find_lone_functions(self, side: int) -> dict[str, list[int]]:
        return self._by_own_name(self.comparison.lone[side])

    def _is(self, side: int, subject: int, key: str) -> bool:
        if same_function(key, self.comparison.plain_name(subject)):
            return True
        tree = self.trees.of(side, subject)
        return tree is not None and tree.key == key

    def _calls(self, side: int, host: int, key: str) -> int:
        calls = self.comparison.builds[side].calls.of(host)
        return sum(
            calls[each] for each in self._called(side, host).get(unqualified(key), ()) if self._is(side, each, key)
        )

    def _body(self, side: int, callee: Callee) -> int | None:
        """The function's copy that is not inlined, if only this side has one."""
        for each in self._lone_functions(side).get(unqualified(callee.key), ()):
            site = self.comparison.builds[side].source(each) if callee.file else None
            if self._is(side, each, callee.key) and self.callees.defined_at(callee.key, site) == callee:
                return each
        return None

    def note_helpers(self, diffs: list[TreeDiff]) -> None:
        """A new helper with one caller is that caller's new code. One with several stands for itself."""
        callers: defaultdict[tuple[int, str], set[str]] = defaultdict(set)
        for found in diffs:
            for side in (0, 1):
                for caller, helper in found.helpers[side]:
                    callers[side, helper].add(caller)
        by_callers: defaultdict[frozenset[str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for (side, helper), functions in callers.items():
            if len(functions) > 1:
                self.shared_helpers[side, helper] = helper
                by_callers[frozenset(functions)][side].append(helper)
        for olds, news in by_callers.values():
            if len(olds) == len(news) == 1:  # it was renamed
                self.shared_helpers[0, olds[0]] = news[0]

    def note_accessors(self, diffs: dict[int, TreeDiff]) -> None:
        sites: defaultdict[str, list[tuple[int, str, int]]] = defaultdict(list)
        for host, found in diffs.items():
            for caller, tree in (*found.lone_calls[0], *found.lone_calls[1]):
                sites[tree.key].append((host, caller, tree.total))
        for key, own in sites.items():
            hosts, callers, sizes = zip(*own, strict=True)
            is_small = sum(sizes) <= _MOST_ACCESSOR_BYTES * len(sizes) and len(set(callers)) <= _MOST_ACCESSOR_CALLERS
            if is_small and not any(self._calls(side, host, key) for side in (0, 1) for host in set(hosts)):
                self.accessors.add(key)

    def claim_host(self, host: int, found: TreeDiff) -> None:
        own, callee = Counter(found.own), partial(self.callees.of, host)
        self.own_sites.update({callee(key): count for key, count in found.own_sites.items()})
        for side, sign in enumerate(SIGNS):
            for (caller, helper), size in found.helpers[side].items():
                charged = self.shared_helpers.get((side, helper))
                own[charged or caller] += sign * size
                if charged:
                    self.own_sites[callee(charged)] += 1
                else:
                    self.absorbed[callee(caller)][helper] += sign * size
        self._claim_sites(host, found, own)
        for key, size in own.items():
            if size:
                self.comparison.claim_part(self._own_account(callee(key)), host, size)

    def _claim_sites(self, host: int, found: TreeDiff, own: Counter[str]) -> None:
        callee = partial(self.callees.of, host)
        sizes: Counter[str] = Counter()
        sites: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        callers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for side, sign in enumerate(SIGNS):
            for caller, tree in found.lone_calls[side]:
                if tree.key in self.accessors:
                    own[caller] += sign * tree.total
                    continue
                sizes[tree.key] += sign * tree.total
                sites[tree.key][side] += 1
                callers[tree.key][caller] += 1
                self.within[side, callee(tree.key)] |= dict.fromkeys(callee(each.key) for each in tree.walk())
        for key in sorted(sites, key=lambda key: (-abs(sizes[key]), key)):
            more_calls = self._calls(1, host, key) - self._calls(0, host, key)
            if more_calls * (sites[key][1] - sites[key][0]) < 0:
                # The code that set up the calls came or went with them, and so may the host's saving of registers.
                for caller, count in ({self.described[host][1].key: sum(sites[key])} | callers[key]).items():
                    if abs(own[caller]) <= _MOST_BYTES_PER_CALL * count:
                        sizes[key] += own.pop(caller, 0)
            account = self.tally.note(callee(key), self.trees.name(key), sites[key])
            account.source = self.callees.sources.get(callee(key))
            self.comparison.claim_part(account, host, sizes[key])

    def _own_account(self, callee: Callee) -> Account:
        if callee not in self.own:
            if callee in self.hosts:
                account = self.comparison.account_of(self.hosts[callee], "own-code", "dwarf")
            else:
                name = self.trees.name(callee.key)
                account = self.comparison.ledger.account(("own-code", callee), "own-code", name, "dwarf")
            account.source = self.callees.sources.get(callee)
            self.own[callee] = account
        return self.own[callee]

    def finish(self) -> None:
        leaning = [(side, callee) for side, callee in self.within if self.tally.leans_to(callee) == side]
        leaning.sort(key=lambda each: each[1])
        # A body goes to its own function's cause if it has one, and else to one that it was inlined along with.
        bodies = [(side, callee, callee) for side, callee in leaning]
        bodies += [(side, callee, inner) for side, callee in leaning for inner in self.within[side, callee]]
        for side, callee, inner in bodies:
            if (body := self._body(1 - side, inner)) is not None:
                self.tally.add_body(callee, body)
        self.tally.finish()
        charged = Counter(self.shared_helpers.values())
        for callee, account in self.own.items():
            sign = SIGNS[account.direction]
            helpers = ((sign * size, helper) for helper, size in self.absorbed[callee].items())
            size, helper = max(helpers, default=(0, ""))
            telling = self.trees.name(helper) if 2 * size > abs(account.image) else None
            account.detail = OwnLines(self.own_sites[callee], charged[callee.key] == 1, telling)
