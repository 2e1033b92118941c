"""Work off the main thread, with progress and cancelling."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event
from typing import TypeVar

from qtpy.QtCore import QObject, Qt, Signal

from ..cancellation import Cancelled
from ..errors import USER_ERRORS, describe

Outcome = TypeVar("Outcome")


def as_sentence(error: Exception) -> str:
    text = describe(error).rstrip(".")
    advice = " Choose a smaller region or a coarser level under Image setup."
    return f"{text[0].upper()}{text[1:]}." + advice * isinstance(error, MemoryError)


class Run:
    """What a piece of work sees of its runner."""

    def __init__(self, runner: "Runner", text: str) -> None:
        self._runner = runner
        self.cancel = Event()
        self.fraction = 0.0
        self.text = text

    def post(self, callback: Callable[[], object]) -> None:
        """Call back on the main thread, unless the run has been cancelled by then."""
        if not self.cancel.is_set():
            with suppress(RuntimeError):  # Qt has deleted the runner with its window
                self._runner.posted.emit((self, callback))

    def progress(self, fraction: float, text: str) -> None:
        self.fraction, self.text = fraction, text


def cancel_runs(runs: list[Run], *_: object) -> None:
    while runs:
        runs.pop().cancel.set()


class Runner(QObject):
    """Does work in order on one thread. Nothing from a cancelled run reaches the main thread.

    `before` is called ahead of each callback, and may yet cancel its run.
    """

    posted = Signal(object)
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, before: Callable[[], object]) -> None:
        super().__init__(parent)
        self._before = before
        self.runs: list[Run] = []
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="divmbest-widget")
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(
        self, text: str, work: Callable[[Run], Outcome], done: Callable[[Outcome], object]
    ) -> None:
        """Run `work` on the thread, then `done` with its outcome on the main thread."""
        run = Run(self, text)

        def perform() -> None:
            then: Callable[[], object]
            try:
                then = partial(done, work(run))
            except Exception as error:
                then = partial(self._report, error)
            run.post(partial(self._finish, run, then))

        self.runs.append(run)
        self._thread.submit(perform)
        self.changed.emit()

    def submit(self, work: Callable[[], object]) -> None:
        """Run something that only prepares for later runs. They will meet its errors again."""
        self._thread.submit(work)

    def cancel(self) -> None:
        cancel_runs(self.runs)
        self.changed.emit()

    def _deliver(self, message: tuple[Run, Callable[[], object]]) -> None:
        run, callback = message
        if not run.cancel.is_set():
            self._before()
        if not run.cancel.is_set():
            callback()

    def _finish(self, run: Run, then: Callable[[], object]) -> None:
        self.runs.remove(run)
        try:
            then()
        except USER_ERRORS as error:
            self._report(error)
        finally:
            self.changed.emit()

    def _report(self, error: Exception) -> None:
        if isinstance(error, USER_ERRORS):
            self.failed.emit(as_sentence(error))
        elif not isinstance(error, Cancelled):
            self.failed.emit(f"Something went wrong: {error!r}")
            raise error
