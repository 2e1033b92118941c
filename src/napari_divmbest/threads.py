"""Sharing work that releases the GIL among the processor's cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 8
_this_thread = threading.local()


def thread_count() -> int:
    """How many threads a job started here may use: one, inside `parallel_map`."""
    if getattr(_this_thread, "is_sharing", False):
        return 1
    if wanted := os.environ.get("DIVMBEST_THREADS"):
        return max(1, int(wanted))
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_THREADS)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool that has no threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="divmbest")


def parallel_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`[function(item) for item in items]`, with the calling thread and a pool taking turns.

    After an exception no further item starts, and those under way finish before it is raised.
    """
    waiting = list(enumerate(items))[::-1]
    count, threads = len(waiting), thread_count()
    if min(count, threads) <= 1:
        return [function(item) for _, item in waiting[::-1]]
    outcomes: dict[int, Outcome] = {}
    lock = threading.Lock()

    def work() -> None:
        _this_thread.is_sharing = True
        try:
            while True:
                with lock:
                    if not waiting:
                        return
                    index, item = waiting.pop()
                outcomes[index] = function(item)
        finally:
            _this_thread.is_sharing = False
            with lock:
                waiting.clear()

    pool = _pool(os.getpid(), threads - 1)
    helpers = [pool.submit(work) for _ in range(min(count, threads) - 1)]
    try:
        work()
    finally:
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in errors:
        if error is not None:
            raise error
    return [outcomes[index] for index in range(count)]
