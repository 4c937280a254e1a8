"""Finds the qualified names within a demangled name, and respells those that were renamed."""

import re
from collections.abc import Callable, Iterable

_COMPONENT = r"(?:[A-Za-z_$][\w$]*+(?>(?:-\w++)*)|\(anonymous namespace\))"
_SEPARATOR = r"::|[./]"
# A path is whole: `a::b` is not in `x::a::b`, nor in `X<int>::a::b`.
_START, _END = r"(?<![\w$./~])(?<!::)", r"(?![\w$]|-\w)"
PATH = re.compile(rf"{_START}{_COMPONENT}(?>(?:(?:{_SEPARATOR}){_COMPONENT})*)")
_PARTS = re.compile(f"({_SEPARATOR})")


def parts(path: str) -> list[str]:
    """Components and the separators between them, in turn: `a`, `::`, `b`."""
    return _PARTS.split(path)


def scope_finder(scopes: Iterable[str]) -> re.Pattern[str]:
    """Finds where any of the scopes starts a path, the longest first."""
    # Each word comes before its look-behind so that the regex can skip to the letters that start a match.
    choices = [
        rf"{text}(?<![\w$./~]{text})(?<!::{text})" for text in map(re.escape, sorted(scopes, key=len, reverse=True))
    ]
    return re.compile(f"(?:{'|'.join(choices)}){_END}" if choices else "(?!)")


def respeller(renames: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """From pairs of an old and a new scope, the function that gives a demangled name its new spelling."""
    new_scopes = dict(renames)
    finder = scope_finder(new_scopes)
    own_names = {old: (parts(old)[-1], parts(new)[-1]) for old, new in new_scopes.items()}

    def respell(name: str) -> str:
        found = finder.findall(name)
        if not found:
            return name
        name = finder.sub(lambda match: new_scopes[match[0]], name)
        for old, new in {own_names[scope] for scope in found}:
            if old != new and old in name:
                name = _with_constructors_renamed(name, old, new)
        return name

    return respell


def _with_constructors_renamed(name: str, old: str, new: str) -> str:
    """A constructor and a destructor repeat the name of their class."""
    after_class = rf"(?:(?<={re.escape(new)}::)|(?<=>::))"
    return re.sub(rf"{after_class}(~?){re.escape(old)}(?=[(<\[])", lambda match: match[1] + new, name)
