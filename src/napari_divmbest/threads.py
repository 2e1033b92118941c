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


class _ThisThread(threading.local):
    shared_errors: list[BaseException] | None = None  # of the `parallel_map` that it works for


_this_thread = _ThisThread()


def thread_count() -> int:
    """How many threads a job started here may use: one, inside `parallel_map`."""
    if _this_thread.shared_errors is not None:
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

    After an exception no further item starts, and it is raised once the others have ended.
    """
    waiting = list(enumerate(items))[::-1]
    count, threads = len(waiting), thread_count()
    if min(count, threads) <= 1:
        return [function(item) for _, item in waiting[::-1]]
    outcomes: dict[int, Outcome] = {}
    errors: list[BaseException] = []
    lock = threading.Lock()

    def work() -> None:
        _this_thread.shared_errors = errors
        try:
            while not errors:
                with lock:
                    if not waiting:
                        return
                    index, item = waiting.pop()
                outcomes[index] = function(item)
        except BaseException as error:
            errors.append(error)
        finally:
            _this_thread.shared_errors = None

    pool = _pool(os.getpid(), threads - 1)
    helpers = [pool.submit(work) for _ in range(min(count, threads) - 1)]
    work()
    for helper in helpers:
        try:
            if not helper.cancel():
                helper.result()
        except KeyboardInterrupt as interrupt:
            errors.insert(0, interrupt)
            helper.result()
    if errors:
        raise errors[0]
    return [outcomes[index] for index in range(count)]


def is_abandoned() -> bool:
    """Whether this thread works for a `parallel_map` that has already failed elsewhere."""
    return bool(_this_thread.shared_errors)
