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
    advice = " Choose a smaller region or a coarser level in the Image tab."
    return f"{text[0].upper()}{text[1:]}." + advice * isinstance(error, MemoryError)


class Job:
    """What a piece of work sees of its runner."""

    def __init__(self, runner: "Runner", text: str) -> None:
        self._runner = runner
        self.cancel = Event()
        self.fraction = 0.0
        self.text = text

    def post(self, callback: Callable[[], object]) -> None:
        """Call back on the main thread, unless the job has been cancelled by then."""
        if not self.cancel.is_set():
            with suppress(RuntimeError):  # Qt has deleted the runner with its window
                self._runner.posted.emit((self, callback))

    def progress(self, fraction: float, text: str) -> None:
        self.fraction, self.text = fraction, text


def cancel_jobs(jobs: list[Job], *_: object) -> None:
    while jobs:
        jobs.pop().cancel.set()


class Runner(QObject):
    """Runs jobs in order on one thread. Nothing from a cancelled job reaches the main thread."""

    posted = Signal(object)
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs: list[Job] = []
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="divmbest-widget")
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(
        self, text: str, work: Callable[[Job], Outcome], done: Callable[[Outcome], object]
    ) -> None:
        """Run `work` on the thread, then `done` with its outcome on the main thread."""
        job = Job(self, text)

        def run() -> None:
            then: Callable[[], object]
            try:
                then = partial(done, work(job))
            except Exception as error:
                then = partial(self._report, error)
            job.post(partial(self._finish, job, then))

        self.jobs.append(job)
        self._thread.submit(run)
        self.changed.emit()

    def submit(self, work: Callable[[], object]) -> None:
        """Run something that only prepares for later jobs. They will meet its errors again."""
        self._thread.submit(work)

    def cancel(self) -> None:
        cancel_jobs(self.jobs)
        self.changed.emit()

    def _deliver(self, message: tuple[Job, Callable[[], object]]) -> None:
        job, callback = message
        if not job.cancel.is_set():
            callback()

    def _finish(self, job: Job, then: Callable[[], object]) -> None:
        self.jobs.remove(job)
        try:
            then()
        finally:
            self.changed.emit()

    def _report(self, error: Exception) -> None:
        if isinstance(error, USER_ERRORS):
            self.failed.emit(as_sentence(error))
        elif not isinstance(error, Cancelled):
            self.failed.emit(f"Something went wrong: {error!r}")
            raise error
