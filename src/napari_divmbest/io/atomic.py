"""Writing so that a file is either complete or absent, and never replaces an input."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]

_MARK = ".unfinished-"


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A hidden path beside `path`, with the same suffix, that takes its place on success.

    The caller makes a file or a folder there. On any exception `path` is left as it was.
    """
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_beside(target)
    try:
        yield scratch
        if scratch.is_file():
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        move_into_place(scratch, target)
    finally:
        remove(scratch)


def move_into_place(finished: Path, target: Path) -> None:
    """Rename a file or folder. A folder replaces a folder, which goes only afterwards."""
    if finished.is_dir() and target.is_dir():
        earlier = target.rename(_scratch_beside(target))
        try:
            finished.rename(target)
        except BaseException:
            earlier.rename(target)
            raise
        remove(earlier)
    else:
        finished.replace(target)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_unfinished(paths: Iterable[Path]) -> None:
    """Remove what a killed process left of its attempts to write these paths."""
    targets = set(paths)
    for folder in {target.parent for target in targets}:
        for scratch in folder.glob(f"{_MARK}*-*"):
            if folder / scratch.name.removeprefix(_MARK).partition("-")[2] in targets:
                remove(scratch)


def check_spares_inputs(output: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse an output that is an input under any name, lies inside one or contains one."""
    target = Path(output).resolve()
    for given in inputs:
        source = Path(given).resolve()
        is_same = target.exists() and source.exists() and target.samefile(source)
        if is_same or target.is_relative_to(source) or source.is_relative_to(target):
            raise ValueError(f"Writing {output} would change the input {given}: name another path.")


def check_writable(path: StrPath) -> None:
    """Refuse, before the work is done, a path whose folder cannot be written or made."""
    target = Path(path).resolve()
    folder = next(place for place in (target, *target.parents) if place.is_dir())
    if any(place.is_file() for place in target.parents) or not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write {path}: choose a folder that you may write to.")


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f"{_MARK}{uuid.uuid4().hex[:8]}-{target.name}")
