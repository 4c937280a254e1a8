"""How long work tells the command line where it stands."""

from collections.abc import Callable

# What is being done, how many are done, and of how many.
Progress = Callable[[str, int, int], None]


def no_progress(what: str, done: int, total: int) -> None:
    pass
