"""Names as one would say them in a sentence: short, and yet told apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from sizediff.names.signature import split

_LONGEST_WITH_ARGUMENTS = 60
_MAX_HINTS = 2
_TRAIT_SCOPES = re.compile(r"(?<= as )(?:\w+::)+")
_INHERENT_IMPL = re.compile(r"^<([\w:]+(?:<.*>)?)>(?=::\w+$)")
_WORD = re.compile(r"(\w+|&&|[&*])(::)?")


@lru_cache(maxsize=8192)
def brief(name: str) -> str:
    """Without parameters, long template arguments, and scopes that say nothing."""
    if name.isidentifier():
        return name
    signature = split(name)
    if not signature.path[-1] or name.startswith(("[", "-[", "+[", ".")) or " thunk to " in name:
        return name
    lead = name[: name.find(signature.path[0])]
    short = signature.qualified if len(signature.qualified) <= _LONGEST_WITH_ARGUMENTS else signature.template
    short = _INHERENT_IMPL.sub(r"\1", _TRAIT_SCOPES.sub("", short.replace("(anonymous namespace)::", "")))
    return lead + short if lead.endswith(" for ") else short


def told_apart(names: Iterable[str]) -> dict[str, str]:
    """Each name in brief, with a hint where that is another's too: `parse(…float…)`, `Cell::store<…char…>`."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[brief(name)].append(name)
    spoken: dict[str, str] = {}
    for short, group in alike.items():
        spoken |= _with_hints(short, group) if len(group) > 1 else {group[0]: short}
    return spoken


def _with_hints(short: str, names: list[str]) -> dict[str, str]:
    """The rarest words of each. Where even those leave two alike, they keep their whole names."""
    words = {name: dict.fromkeys(_words(name)) for name in names}
    users = Counter(word for own in words.values() for word in own)
    spoken = {}
    for name, own in words.items():
        rare = sorted((word for word in own if users[word] < len(names)), key=users.__getitem__)
        hints = rare[: 1 if rare and users[rare[0]] == 1 else _MAX_HINTS]
        arguments, parameters = ([word for brackets, word in hints if brackets == each] for each in ("<>", "()"))
        spoken[name] = short + _bracketed("<>", arguments) + _bracketed("()", parameters)
    counts = Counter(spoken.values())
    return {name: text if counts[text] == 1 else name for name, text in spoken.items()}


def _words(name: str) -> list[tuple[str, str]]:
    """Each with the brackets that it is in. Scopes say least, so they come last."""
    signature = split(name)
    parts = ("<>", signature.qualified), ("()", signature.tail)
    words = [(bool(colons), brackets, word) for brackets, text in parts for word, colons in _WORD.findall(text)]
    return [(brackets, word) for _, brackets, word in sorted(words, key=lambda each: each[0])]


def _bracketed(brackets: str, words: list[str]) -> str:
    return f"{brackets[0]}…{'…'.join(words)}…{brackets[1]}" if words else ""
