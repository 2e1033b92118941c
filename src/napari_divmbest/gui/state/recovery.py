"""Unsaved work, kept on disk as it goes so that it outlasts a quit or a kill."""

import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from filelock import FileLock
from platformdirs import user_state_path
from psygnal import Signal

from ...io.project.records import Saved, Work
from ...io.project.storage import HEADER, read_project, update_folder
from .project import Project

_PAUSE = 0.5  # seconds in which changes are gathered into one write
_MOST_LEFT, _LEAST_AGE = 10, 30 * 24 * 3600
_NAMES = "images.txt"


def recovery_root() -> Path:
    default = user_state_path("napari-divmbest", appauthor=False) / "recovery"
    return Path(os.environ.get("DIVMBEST_RECOVERY") or default)


@dataclass(frozen=True)
class Leftover:
    """The unsaved work of a napari that is gone."""

    folder: Path
    time: float
    names: list[str]


class Recovery:
    """Each project in use has a folder, which it holds a lock on. Writing has its own thread."""

    failed = Signal(Exception)

    def __init__(self, project: Project) -> None:
        self.project = project
        self._held: tuple[Path, FileLock] | None = None
        self._latest: Saved | None = None
        self._written: Saved | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="divmbest-recovery")
        self._hurry, self._queued = Event(), Event()
        project.changed.connect(self.keep)

    def keep(self) -> None:
        was, project = self._latest, self.project
        self._latest = project.snapshot() if project.is_unsaved else None
        if self._latest is not was and not self._queued.is_set():
            self._queued.set()
            self._thread.submit(self._write_soon)

    def flush(self) -> None:
        """Return once the disk has the project as it is. Raises what kept it from that."""
        self._hurry.set()
        try:
            self._thread.submit(self._write).result()
        finally:
            self._hurry.clear()

    def switch_to(self, saved: Saved | None) -> None:
        """Open another project, or an empty one. Unsaved work is left over for later."""
        self.project.leaving.emit()
        self.flush()
        self._let_go()
        self.project.restore(saved)

    def close(self, *_: object) -> None:
        """Stop for good, and leave unsaved work to be offered."""
        self.project.changed.disconnect(self.keep)
        with suppress(RuntimeError, OSError):  # at exit, Python finishes the thread's work itself
            self.flush()
            self._let_go()

    def leftovers(self) -> list[Leftover]:
        """The newest first. Of more than ten, those that have lain for a month are deleted."""
        found = []
        for folder in recovery_root().glob("project-*"):
            with suppress(OSError), _lock(folder):  # a napari that is running holds its lock
                if (folder / HEADER).exists():
                    names = (folder / _NAMES).read_text("utf-8", "replace").splitlines()
                    found.append(Leftover(folder, (folder / HEADER).stat().st_mtime, names))
                elif time.time() - folder.stat().st_ctime > 60 or (folder / _NAMES).exists():
                    _delete(folder)
        found.sort(key=lambda one: -one.time)
        for old in found[_MOST_LEFT:]:
            if time.time() - old.time > _LEAST_AGE:
                self.discard(old)
                found.remove(old)
        return found

    def restore(self, leftover: Leftover) -> None:
        """Go on with that work, in its folder."""
        lock = _lock(leftover.folder)
        try:
            lock.acquire()
            saved = read_project(leftover.folder)
            self.switch_to(None)
        except BaseException as error:
            lock.release()
            if isinstance(error, TimeoutError):
                raise ValueError("Another napari has taken up that work.") from error
            raise
        self.flush()
        self._held, self._latest, self._written = (leftover.folder, lock), saved, saved
        self.project.restore(saved, is_saved=False)

    def discard(self, leftover: Leftover) -> None:
        with suppress(OSError), _lock(leftover.folder):
            _delete(leftover.folder)

    def _write_soon(self) -> None:
        self._hurry.wait(_PAUSE)
        self._queued.clear()
        try:
            self._write()
        except Exception as error:
            self.failed.emit(error)

    def _write(self) -> None:
        if (saved := self._latest) is self._written:
            return
        if saved is not None:
            folder = self._folder()
            worked = [work for work in saved.images if not work.is_blank]
            (folder / _NAMES).touch(0o600)
            (folder / _NAMES).write_text("\n".join(one.name for one in worked), "utf-8", "replace")
            images = tuple(filter(_is_worth_keeping, saved.images))
            update_folder(folder, replace(saved, images=images))
        elif self._held:
            _delete(self._held[0])
            self._let_go()
        self._written = saved

    def _folder(self) -> Path:
        if self._held is None:
            recovery_root().mkdir(0o700, parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix="project-", dir=recovery_root()))  # private
            self._held = folder, _lock(folder)
            self._held[1].acquire(timeout=10)
        return self._held[0]

    def _let_go(self) -> None:
        if self._held:
            self._held[1].release()
        self._held = None


def _is_worth_keeping(work: Work) -> bool:
    """An array that was only looked at is not copied to disk unasked."""
    return bool(work.files or not work.is_blank or any(one.pixels.copy for one in work.pictures))


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", timeout=0, mode=0o600, thread_local=False)


def _delete(folder: Path) -> None:
    (folder / HEADER).unlink(missing_ok=True)  # first, so that half a project is never offered
    shutil.rmtree(folder, ignore_errors=True)
