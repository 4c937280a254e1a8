"""Reads a set's cases.toml. tests/accuracy/unseen/cases.toml describes the keys."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

SETS = Path(__file__).resolve().parents[2] / "tests" / "accuracy"
_DEBUG = {"either": (False, True), "needed": (True,), "never": (False,)}


@dataclass(frozen=True)
class Truth:
    """One planted change: the macro that turns it on, and the causes that describe it."""

    define: str
    kinds: tuple[str, ...]
    names: tuple[str, ...]

    def matches(self, cause: dict) -> bool:
        return cause["kind"] in self.kinds and self._names(cause["name"])

    def is_stated_by(self, line: str) -> bool:
        """A comment's line is the kind, and then a sentence whose first name is the cause's."""
        stated = re.match(r" *- ([\w-]+): [^`]*`([^`]+)`", line)
        return bool(stated) and stated[1] in self.kinds and self._names(stated[2])

    def _names(self, text: str) -> bool:
        return any(re.fullmatch(".*".join(map(re.escape, name.split("*"))), text) for name in self.names)

    def __str__(self) -> str:
        return f"{'|'.join(self.kinds)} {'|'.join(self.names)}"


@dataclass(frozen=True)
class Case:
    """One source, built one way."""

    source: Path
    build: str
    command: str
    debug: bool
    reverse: bool
    units: int
    total: str
    truths: tuple[Truth, ...]
    never: tuple[str, ...]

    @property
    def defines(self) -> tuple[str, ...]:
        return tuple(truth.define for truth in self.truths) or ("NEW",)

    def __str__(self) -> str:
        words = [f"{self.source.parent.name}/{self.source.name}", self.build, "-g" if self.debug else "-g0"]
        return " ".join([*words, "reverse"] if self.reverse else words)


def read_set(name: str) -> list[Case]:
    listing = tomllib.loads((SETS / name / "cases.toml").read_text(encoding="utf-8"))
    return [
        Case(
            source=SETS / name / entry["source"],
            build=build,
            command=f"{listing['builds'][build]} {entry.get('flags', '')}",
            debug=debug,
            reverse=entry.get("reverse", False),
            units=entry.get("units", 1),
            total=entry.get("total", "image"),
            truths=tuple(map(_truth, entry.get("changes", [entry]))),
            never=tuple(entry.get("never", ())),
        )
        for entry in listing["case"]
        for build in entry["builds"]
        for debug in _DEBUG[entry.get("debug", "either")]
    ]


def _truth(entry: dict) -> Truth:
    names = [entry["name"]] if isinstance(entry["name"], str) else entry["name"]
    return Truth(entry.get("define", "NEW"), tuple(entry["kinds"]), tuple(names))
