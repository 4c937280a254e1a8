"""Compares a function's two inline trees: whose lines changed in size, and which inlined calls came or went."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sizediff.causes.inline_trees import Tree
from sizediff.names.signature import split


class Call(NamedTuple):
    tree: Tree
    helper: str | None  # the outermost function around it that the other build lacks


@dataclass
class TreeDiff:
    """Its figures sum to the change in the bytes that the trees describe."""

    own: Counter[str] = field(default_factory=Counter)  # by function: the change in its own lines
    own_sites: Counter[str] = field(default_factory=Counter)  # and at how many of its inlined sites
    # By side, the calls that only it has inlined, with the function whose lines make each.
    lone_calls: tuple[list[tuple[str, Tree]], list[tuple[str, Tree]]] = field(default_factory=lambda: ([], []))
    # By side, the bytes of functions that the other build lacks, by caller and function.
    helpers: tuple[Counter[tuple[str, str]], ...] = field(default_factory=lambda: (Counter(), Counter()))


def diff_trees(roots: tuple[Tree, Tree], is_helper: Callable[[int, str], bool]) -> TreeDiff:
    """`is_helper` says of a side's callee that the other build has it nowhere."""
    found, pending = TreeDiff(), [roots]
    while pending:
        old, new = pair = pending.pop()
        if old.size != new.size:
            found.own[new.key] += new.size - old.size
            found.own_sites[new.key] += 0 if pair is roots else 1
        calls = [[Call(child, None) for child in tree.children] for tree in pair]
        calls = _pair_up(calls, pending)
        # Code that moved into a new helper, or out of one, takes the calls in it along.
        opened = [list(_open_helpers(calls[side], side, new.key, is_helper, found)) for side in (0, 1)]
        for side, rest in enumerate(_pair_up(opened, pending)):
            for tree, helper in rest:
                if helper:
                    found.helpers[side][new.key, helper] += tree.total
                else:
                    found.lone_calls[side].append((new.key, tree))
    return found


def _open_helpers(
    calls: list[Call], side: int, caller: str, is_helper: Callable[[int, str], bool], found: TreeDiff
) -> Iterator[Call]:
    pending = calls[::-1]
    while pending:
        tree, helper = call = pending.pop()
        if is_helper(side, tree.key):
            found.helpers[side][caller, helper or tree.key] += tree.size
            pending += [Call(child, helper or tree.key) for child in reversed(tree.children)]
        else:
            yield call


# From the surest sign that two inlined calls are the same one to the weakest. An edit above moves their lines.
_LIKENESSES: tuple[Callable[[Tree], Hashable], ...] = (
    lambda tree: (tree.key, tree.size, len(tree.children), tree.call),
    lambda tree: (tree.key, tree.size, len(tree.children)),
    lambda tree: (tree.key, tree.call),
    lambda tree: tree.key,
    lambda tree: split(tree.key).template,  # a type that it takes was renamed
)


def _pair_up(calls: list[list[Call]], pairs: list[tuple[Tree, Tree]]) -> list[list[Call]]:
    """Adds to `pairs`, and returns the calls that have no partner."""
    for likeness in _LIKENESSES:
        if not calls[0] or not calls[1]:
            break
        groups: defaultdict[Hashable, tuple[list[Call], list[Call]]] = defaultdict(lambda: ([], []))
        for side in (0, 1):
            for call in calls[side]:
                groups[likeness(call.tree)][side].append(call)
        calls = [[], []]
        for olds, news in groups.values():
            pairs += [(old.tree, new.tree) for old, new in zip(olds, news, strict=False)]
            calls[0] += olds[len(news) :]
            calls[1] += news[len(olds) :]
    return calls
