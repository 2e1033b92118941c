"""One function, run in this process and in further ones.

Nearly half of the work on a small image holds the GIL, so threads alone cannot fill many cores.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from threading import Event
from typing import Any

from ..cancellation import check_cancelled

_POLL_SECONDS = 0.1


@contextmanager
def in_processes(
    function: Callable[..., Any], count: int, threads: int
) -> Iterator[Callable[..., Any]]:
    """`function`, which takes `cancel=`, for `threads` to call at once in `count` processes.

    This is one of them. The others import the program's main module, which must then start nothing.
    """
    idle: SimpleQueue[Callable[..., Any]] = SimpleQueue()
    for _ in range(threads - count + 1):
        idle.put(function)

    def call(*arguments: Any, cancel: Event | None) -> Any:
        runner = idle.get()
        try:
            return runner(*arguments, cancel=cancel)
        finally:
            idle.put(runner)

    with ExitStack() as started:
        for _ in range(count - 1):
            idle.put(worker := _Worker(pickle.dumps(function)))
            started.callback(worker.stop)
        yield call


class _Worker:
    """It starts on first use, and again if it has died."""

    def __init__(self, function: bytes) -> None:
        self._function = function
        self._process: Any = None

    def __call__(self, *arguments: Any, cancel: Event | None) -> Any:
        try:
            if self._process is None:
                self._start()
            self._pipe.send(arguments)
            while not self._pipe.poll(_POLL_SECONDS):
                check_cancelled(cancel)
            outcome = self._pipe.recv()
        except (EOFError, ConnectionError) as error:
            self.stop()
            check_cancelled(cancel)
            raise ChildProcessError("Its process died, perhaps for lack of memory.") from error
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            self._process.join()
            self._pipe.close()
        self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would inherit held locks.
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        self._process = process
        self._pipe.send_bytes(self._function)


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # which removes drafts and locks
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ["DIVMBEST_THREADS"] = "1"
    from ..reuse import keep_freed_memory  # NumPy, which is slow, comes after the signals

    keep_freed_memory()
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        function = pipe.recv()
        while True:
            arguments = pipe.recv()
            try:
                outcome = function(*arguments, cancel=None)
            except Exception as error:
                outcome = error
            pipe.send(outcome)


def _end_with_parent() -> None:
    """Or a job that was killed would go on writing."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
