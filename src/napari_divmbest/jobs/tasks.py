"""Running independent tasks on this machine's threads or on a `dask.distributed` cluster."""

import logging
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from threading import Event
from typing import Any

from ..cancellation import Cancelled, check_cancelled
from ..errors import describe
from ..memory import free_memory
from ..segmentation.segmenter import Progress
from ..threads import parallel_map, thread_count

# A task takes `cancel=`. Running it twice does no harm, because a cluster repeats lost work.
Task = Callable[..., Any]

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_NO_WORKERS = "The cluster has no workers: waiting for one to join."
# Dask pauses a worker at this share of its limit, and ends it soon after.
_WORKER_SHARE = 0.8
_IDLE_WORKER_BYTES = 200_000_000


def run_tasks(
    tasks: Iterable[Task],
    on_done: Callable[[int, Any], None],
    *,
    client: Any = None,
    at_once: int | None = None,
    cancel: Event | None = None,
) -> None:
    """Call `on_done(index, outcome)` as each task ends; the outcome of a failure is its exception.

    `client` is a `distributed.Client` or a scheduler's address. Without one, at most `at_once`
    tasks run here side by side. An exception from `on_done` stops the rest.
    """
    if client is None:
        _run_here(enumerate(tasks), on_done, at_once or thread_count(), cancel)
    else:
        with connected(client) as connection:
            _run_on_cluster(enumerate(tasks), on_done, connection, cancel)


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """The client itself, or a connection to that address for the length of the block."""
    if not isinstance(client, str):
        yield client
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError(
            'A cluster needs the cluster extra: pip install ".[cluster]" in the checkout.'
        ) from error
    try:
        connection = Client(client, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {client}: check the address, which is like "
            "tcp://HOST:8786."
        ) from error
    with connection:
        yield connection


def task_memory(client: Any, cancel: Event | None, progress: Progress | None) -> float:
    """The bytes that a task may take on any of the workers. If there is none, say so and wait."""
    if not client.nthreads() and progress:
        progress(0, _NO_WORKERS)
    while True:
        answers = client.run(_share_of_memory, on_error="return").values()
        if shares := [answer for answer in answers if isinstance(answer, float)]:
            return min(shares)
        for answer in answers:
            if not isinstance(answer, OSError):  # That is a worker that has just died.
                raise ValueError(f"The workers cannot run this release: {describe(answer)}")
        # A task, since an adaptive cluster starts workers only when there is work.
        run_tasks([dict], lambda *_: None, client=client, cancel=cancel)


def _share_of_memory(dask_worker: Any) -> float:
    limit = dask_worker.memory_manager.memory_limit or free_memory()
    share = max(_WORKER_SHARE * limit - _IDLE_WORKER_BYTES, limit / 10)
    return float(share / dask_worker.state.nthreads)


def outcome_of(task: Task, cancel: Any = None) -> Any:
    """What the task returns, or the exception with which it fails."""
    try:
        return task(cancel=cancel)
    except Cancelled:
        raise
    except Exception as error:
        return error


def _run_here(
    waiting: Iterator[tuple[int, Task]],
    on_done: Callable[[int, Any], None],
    at_once: int,
    cancel: Event | None,
) -> None:
    """Not Dask's local scheduler, which needs every task at the start and keeps every outcome."""
    lock = threading.Lock()

    def work(_: int) -> None:
        while True:
            check_cancelled(cancel)  # It also stops this thread after an error in another.
            with lock:
                numbered = next(waiting, None)
            if numbered is None:
                return
            outcome = outcome_of(numbered[1], cancel)
            with lock:
                on_done(numbered[0], outcome)

    parallel_map(work, range(at_once))


def _run_on_cluster(
    waiting: Iterator[tuple[int, Task]],
    on_done: Callable[[int, Any], None],
    client: Any,
    cancel: Event | None,
) -> None:
    """Keep only a few tasks ahead of the workers: each carries the model."""
    running: dict[Any, int] = {}
    ended: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()

    def fetch(future: Any) -> None:
        # On Dask's thread, so that cancelling works while a lost result is computed again.
        outcome = outcome_of(lambda cancel: future.result())
        future.release()  # Or its worker's death would start it again, to write after the job ends.
        ended.put((future, outcome))

    threads = None
    try:
        while True:
            check_cancelled(cancel)
            before, threads = threads, sum(client.nthreads().values())
            if threads == 0 and before != 0:
                logging.getLogger(__name__).warning(_NO_WORKERS)
            room = 2 * max(1, threads) - len(running)
            for index, task in islice(waiting, max(0, room)):
                future = client.submit(_on_worker, _Sealed(task), pure=False)
                running[future] = index
                future.add_done_callback(fetch)
            if not running:
                return
            try:
                future, outcome = ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            on_done(running.pop(future), outcome)
    finally:
        client.cancel(list(running))


class _Sealed:
    """Hides a task from Dask, which would look inside it for arrays to compute."""

    def __init__(self, task: Task) -> None:
        self.task = task


def _on_worker(sealed: _Sealed) -> Any:
    return outcome_of(sealed.task)
