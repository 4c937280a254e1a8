"""Works on both sides of a comparison at once. Threads will do: reads and NumPy release the interpreter lock."""

import threading
from collections.abc import Callable
from typing import TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")


def on_both(
    work: Callable[[Argument], Result], old: Argument, new: Argument, worthwhile: bool
) -> tuple[Result, Result]:
    """If both fail, the error raised is the old side's, as it would be one after the other."""
    if not worthwhile:
        return work(old), work(new)
    results: list[Result] = []
    errors: list[Exception] = []

    def second() -> None:
        try:
            results.append(work(new))
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=second, daemon=True)  # so that Ctrl-C need not wait for it
    thread.start()
    try:
        first = work(old)
    except Exception:
        thread.join()
        raise
    thread.join()
    if errors:
        raise errors[0]
    return first, results[0]


def return_freed_memory() -> None:
    """glibc keeps what a thread has freed, where neither another thread nor Python's own objects can use it."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
