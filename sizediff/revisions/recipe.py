"""A build command and its output, moved from the user's checkout to a copy of it."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sizediff.errors import InputError, SizediffError
from sizediff.revisions.git import Repository, neutral_environment
from sizediff.revisions.working_tree import is_within, overlap

# Build systems read these without being told to, so they are part of the command.
_IMPLICIT_VARIABLES = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "GOFLAGS",
    "GOOS",
    "GOARCH",
]
_NAMED_VARIABLE = re.compile(r"(?:\$\{?|%)([A-Za-z_]\w*)")
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(?=/)")
_BEFORE_PATH = r"""(?:^|[\s=:;,(])["']?(?:-\w["']?)?"""  # such as `-I`; but /app is no mention in build/app
_IN_PATH = r"""[^\s"':;,&|)]"""


@dataclass(frozen=True)
class Recipe:
    command: str
    output: str  # a binary or a folder, as seen from the current folder
    store: str | None = None


class PlacedRecipe:
    """Its paths start at the top of the repository."""

    def __init__(self, recipe: Recipe, repository: Repository) -> None:
        self.command, self._repository = recipe.command, repository
        self.folder = os.path.relpath(os.path.realpath(os.curdir), repository.top)
        self.output = _inside(repository, recipe.output)
        self.shown_output = Path(os.path.relpath(self.output, self.folder)).as_posix()
        tops = "|".join(map(re.escape, {repository.top, Path(repository.top).as_posix(), _top_as_typed(repository)}))
        self._mention = re.compile(
            rf"(?P<before>{_BEFORE_PATH})(?P<path>(?:{tops})(?P<inner>[/\\]{_IN_PATH}*)?)(?!{_IN_PATH})"
        )
        for mention in self._mention.finditer(_HOME.sub(lambda _: os.path.expanduser("~"), self.command)):
            if self._is_copied(mention):
                raise SizediffError(
                    f"the build command names {mention['path']}, so every commit would use your checkout; "
                    "write that path from the current folder"
                )

    @cached_property
    def build_folder(self) -> str | None:
        """The outermost part of the output's path in which git tracks nothing, unless the command runs within it."""
        output = Path(self.output)
        outside = (str(each) for each in (*reversed(output.parents), output) if not self._holds_folder(str(each)))
        return next((each for each in outside if not self._is_tracked(each)), None)

    def environment(self, tree: str) -> dict[str, str]:
        """Variables such as GITHUB_WORKSPACE lead to the copy. Those for a compiler or a cache in the checkout stay."""

        def moved(mention: re.Match[str]) -> str:
            return mention["before"] + tree + (mention["inner"] or "") if self._is_copied(mention) else mention[0]

        variables = {name: self._mention.sub(moved, value) for name, value in neutral_environment().items()}
        return variables | {"PWD": os.path.normpath(os.path.join(tree, self.folder))}

    def identity(self, tree: str) -> object:
        """All that is known to bear on the output, apart from the commit and the toolchain."""
        environment = self.environment(tree)
        names = [*_IMPLICIT_VARIABLES, *_NAMED_VARIABLE.findall(self.command)]
        return self.command, self.folder, self.output, tree, [environment.get(name) for name in names if name != "PATH"]

    def _holds_folder(self, path: str) -> bool:
        return is_within(*(os.path.join(self._repository.top, each) for each in (self.folder, path)))

    def _is_copied(self, mention: re.Match[str]) -> bool:
        path = os.path.normpath((mention["inner"] or "").lstrip("/\\"))
        return self._is_tracked(path) or overlap(path, self.build_folder or self.output)

    def _is_tracked(self, path: str) -> bool:
        inner = Path(path).as_posix()
        return inner == "." or any(
            f"{each}/".startswith(f"{inner}/") or inner.startswith(f"{each}/") for each in self._tracked
        )

    @cached_property
    def _tracked(self) -> list[str]:
        """Files and submodules."""
        return self._repository.run("ls-files", "-z").split("\0")[:-1]


def _top_as_typed(repository: Repository) -> str:
    """The shell may have reached the checkout through a link."""
    here = Path(os.environ.get("PWD") or repository.top)
    spellings = (str(each) for each in (here, *here.parents) if each.is_absolute())
    return next((each for each in spellings if os.path.realpath(each) == repository.top), repository.top)


def _inside(repository: Repository, output: str) -> str:
    """The output's path from the top of the checkout, without following the links that a build made there."""
    path = os.path.normpath(os.path.join(os.path.realpath(os.curdir), output))
    for above in (*reversed(Path(path).parents), Path(path)):
        if os.path.normcase(os.path.realpath(above)) == os.path.normcase(repository.top):
            return os.path.relpath(path, above)
    raise InputError(output, "lies outside the repository, where all commits would share it; build within it")
