"""Runs one task a binary on every core."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from threading import current_thread, main_thread
from typing import TypeVar

from sizediff.errors import SizediffError
from sizediff.model.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below both, starting the workers would take longer than the work.
_FEW_TASKS = 100
_FEW_BYTES = 64 << 20
_MAX_WORKERS = 61  # what Windows can wait for


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], size: int, jobs: int | None, progress: Progress
) -> Iterator[Result]:
    """The results, in the tasks' order. `size` is the bytes that they read; `jobs` None means every core."""
    if jobs is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        jobs = 1 if len(tasks) < _FEW_TASKS and size < _FEW_BYTES else cores
    jobs = min(jobs, len(tasks), _MAX_WORKERS)
    results = map(work, tasks) if jobs <= 1 else _in_processes(work, tasks, jobs)
    for done, result in enumerate(results, 1):
        progress("binaries", done, len(tasks))
        yield result


def _in_processes(work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int) -> Iterator[Result]:
    before = set(multiprocessing.active_children())
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            # A worker inherits this, so that Ctrl-C can't catch one while it is still starting.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if current_thread() is main_thread() else None
            try:
                results = pool.map(work, tasks, chunksize=min(max(len(tasks) // (8 * jobs), 1), 16))
            finally:
                if handler:
                    signal.signal(signal.SIGINT, handler)
            yield from results
        except BaseException as error:
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in set(multiprocessing.active_children()) - before:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                raise SizediffError("a worker was killed, perhaps for want of memory; try --jobs 1") from error
            raise


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
