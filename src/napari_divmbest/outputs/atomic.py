"""Writing so that a file is either complete or absent, and has one writer at a time."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

StrPath = str | os.PathLike[str]

LONGEST_NAME = 255  # bytes, on every common file system

_MARK = ".unfinished-"
_LOCK_SECONDS = 0.5  # for a writer that is just letting go
_LONGEST_ENDING = len(".ome.zarr")


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A hidden path beside `path`, with the same suffix, that takes its place on success.

    The caller makes a file or a folder there. On any exception `path` is left as it was.
    Whatever is at `path` is replaced: results go through `writing`, which guards it.
    """
    target = Path(path).resolve()
    with locked(target):
        yield draft_of(target)
        move_into_place(draft_of(target), target)


@contextmanager
def locked(target: Path, wait: float = 0) -> Iterator[None]:
    """Be the only writer of `target`, and tidy up after any that was killed, and after this one.

    The operating system frees the lock of a process that dies. A live one has `wait` seconds.
    """
    from filelock import FileLock, Timeout

    new_folders = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    lock_file = _beside(target, ".lock")
    try:
        held = FileLock(lock_file, thread_local=False).acquire(timeout=wait + _LOCK_SECONDS)
    except Timeout:
        raise BlockingIOError(
            f"Another job is writing {target}: wait for it, or name another path."
        ) from None
    try:
        with held:
            try:
                _tidy(target)
                yield
            finally:
                _tidy(target)
                with suppress(OSError):  # On Windows, filelock removes it.
                    lock_file.unlink()
    except BaseException:
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()
        raise


def sweep(folder: Path) -> None:
    """Remove the locks and drafts that killed writers left here, whatever they were writing."""
    from filelock import FileLock

    for lock_file in folder.glob(f"{_MARK}*.lock"):
        with suppress(OSError), FileLock(lock_file, timeout=0):  # A timeout is an OSError.
            for draft in folder.glob(f"{lock_file.stem}-new*"):
                remove(draft)
            lock_file.unlink()


def draft_of(target: Path) -> Path:
    """Where the holder of the lock writes. Its name is short, however long the target's is."""
    ending = "".join(target.suffixes[-2:])[-_LONGEST_ENDING:]
    return _beside(target, f"-new{ending}")


def move_into_place(finished: Path, target: Path) -> None:
    """Rename a file or folder, under the lock. What a folder replaces goes only afterwards."""
    if finished.is_file():
        with finished.open("rb+") as file:
            os.fsync(file.fileno())
    if target.exists() and (finished.is_dir() or target.is_dir()):
        target.rename(_beside(target, "-old"))
    finished.replace(target)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def short_name(name: str) -> str:
    """It ignores case, as the file systems of Windows and macOS do."""
    return hashlib.sha256(os.fsencode(name.casefold())).hexdigest()[:12]


def _tidy(target: Path) -> None:
    earlier = _beside(target, "-old")
    if earlier.exists() and not target.exists():
        earlier.rename(target)
    remove(earlier)
    remove(draft_of(target))


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f"{_MARK}{short_name(target.name)}{ending}")
