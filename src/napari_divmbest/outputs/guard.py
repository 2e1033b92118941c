"""What may be replaced: with a yes, any file; without, our own unedited result for the same input.

An input is never replaced, and nor is a folder that we did not write.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .atomic import LONGEST_NAME, StrPath, draft_of, locked, move_into_place
from .records import Record, kind_of, read_record, seal

# Labels do not replace those that more of the user's work may have gone into.
_REPLACES = {
    "segmented": ("applied", "segmented"),
    "written": ("applied", "segmented", "written"),
    "reviewed": ("applied", "reviewed"),
    "curated": ("applied", "segmented"),
}
_HOLDS = {
    "segmented": "labels that were made with strokes",
    "written": "labels that may have been made by hand",
    "reviewed": "labels that were accepted by hand",
    "curated": "labels that were made by hand",
}


class OutputExists(FileExistsError, ValueError):
    """The file is kept. It would be replaced with `overwrite=True`."""

    parameters = ("overwrite",)


@dataclass(frozen=True)
class Output:
    """A path that this job alone may write. Every writer takes one in place of a path."""

    path: Path
    record: Record
    overwrite: bool

    def __fspath__(self) -> str:
        return str(self.path)

    def check(self) -> Record | None:
        """Refuse to replace what is there, or else return its record, if it has one."""
        path = self.path
        if not path.exists():
            return None
        if path.is_dir() and kind_of(path) is None:
            if path.suffix.lower() != ".zarr":
                raise ValueError(f"Cannot write {path}: it is a folder.")
            if any(path.iterdir()):
                raise ValueError(f"{path} exists and is not an earlier result: name another path.")
            return None
        if not (path.is_file() or path.is_dir()) or not os.access(path, os.W_OK):
            raise PermissionError(f"{path} may not be written to: name another path.")
        earlier = read_record(path)
        is_empty = path.is_file() and not path.stat().st_size
        if not (self.overwrite or is_empty) and (reason := self._reason_to_keep(earlier)):
            raise OutputExists(f"{path} {reason}, so it is kept: name another path, or overwrite.")
        return earlier

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A draft with the path's suffix, which takes its place, with the record, on success."""
        yield draft_of(self.path)
        self.publish(draft_of(self.path))

    def noting(self, details: Mapping[str, Any]) -> "Output":
        """The same claim, whose record also holds these details, unless it has them already."""
        return replace(
            self, record=replace(self.record, details={**details, **self.record.details})
        )

    def publish(self, finished: Path) -> None:
        """Put a finished file or folder in place, unless something to keep has come meanwhile."""
        self.check()
        seal(finished, self.record, self.path)
        move_into_place(finished, self.path)

    def _reason_to_keep(self, earlier: Record | None) -> str | None:
        if earlier is None:
            return "was edited, or saved by another program or an older release"
        if earlier.kind not in _REPLACES.get(self.record.kind, (self.record.kind,)):
            return f"holds {_HOLDS.get(earlier.kind, 'another kind of result')}"
        if earlier.source != self.record.source:
            return "was made from another input"
        return None


@contextmanager
def claim(
    path: StrPath,
    record: Record,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    wait: float = 0,
) -> Iterator[Output]:
    """Hold `path` for the length of a job, or refuse it now, before the work.

    A path that was claimed already keeps its kind, source and leave to overwrite. Another job
    that holds the path is given `wait` seconds.
    """
    check_spares_inputs(path, inputs)
    if isinstance(path, Output):
        yield path.noting(record.details)
        return
    check_writable(path)
    output = Output(Path(path).resolve(), record, overwrite)
    with locked(output.path, wait):
        output.check()
        yield output


@contextmanager
def writing(
    path: StrPath, record: Record, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> Iterator[Path]:
    """Claim `path` and write it, in one step.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with writing(Path(folder, "a.csv"), Record("table", "an input")) as draft:
    ...         _ = draft.write_text("area")
    ...     read_record(Path(folder, "a.csv")).source
    'an input'
    """
    with (
        claim(path, record, overwrite=overwrite, inputs=inputs) as output,
        output.writing() as draft,
    ):
        yield draft


def check_spares_inputs(output: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse an output that is an input under any name, lies inside one or contains one."""
    target = Path(output).resolve()
    for given in inputs:
        source = Path(given).resolve()
        is_same = target.exists() and source.exists() and target.samefile(source)
        if is_same or target.is_relative_to(source) or source.is_relative_to(target):
            raise ValueError(
                f"Writing {Path(output)} would change the input {given}: name another path."
            )


def check_writable(path: StrPath) -> None:
    """Refuse, before the work is done, a path whose folder cannot be written or made."""
    if any(len(os.fsencode(part)) > LONGEST_NAME for part in Path(path).parts):
        raise ValueError(f"Cannot write {path}: a name may be {LONGEST_NAME} bytes long at most.")
    target = Path(path).resolve()
    folder = next(place for place in (target, *target.parents) if place.is_dir())
    if any(place.is_file() for place in target.parents) or not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write {path}: choose a folder that you may write to.")
