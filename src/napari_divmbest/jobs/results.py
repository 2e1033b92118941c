"""What a batch knows of each image, kept in a hidden folder beside the labels.

The tables and the report are made from these alone, so they are whole however many runs, machines
or interruptions it took.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np

from ..objects.measuring import Table
from ..outputs import StrPath, atomic_path
from ..outputs.atomic import locked, short_name
from .figures import Figures

_FOLDER = ".divmbest"
_FORMAT = 1

Status = Literal["predicted", "reviewed", "excluded", "failed"]


@dataclass(frozen=True)
class TimePoint:
    figures: Figures
    doubt: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class ImageResult:
    """`image`, `labels` and `objects` are paths from the batch's folder.

    `labels` holds each pixel's class, unless only objects were stored: then it equals `objects`.

    `file` is the name for people, and `position` that of the image within its file, if it holds
    several. `made` is the record of the job: the model, candidate, settings and version.
    """

    image: str
    file: str
    position: str
    status: Status
    message: str = ""
    notes: Sequence[str] = ()
    labels: str | None = None
    objects: str | None = None
    made: dict[str, Any] = field(default_factory=dict)
    classes: Sequence[int] = ()
    background: int | None = None
    unit: str = "px"
    ndim: int = 2
    times: Sequence[TimePoint] = ()
    columns: Sequence[str] = ()

    @property
    def doubt(self) -> float | None:
        """From 0 to 1: that of the most doubtful time point. None unless it was predicted."""
        return max((one.doubt for one in self.times if one.doubt is not None), default=None)

    @property
    def title(self) -> str:
        return f"{self.file} [{self.position}]" if self.position else self.file

    def save(self, folder: Path, rows: Table | None = None, thumbnail: bytes = b"") -> None:
        fields = {"format": _FORMAT, **asdict(replace(self, columns=list(rows or ())))}
        with atomic_path(self._path(folder)) as draft, draft.open("wb") as file:
            np.savez(
                file,
                fields=np.frombuffer(json.dumps(fields).encode(), np.uint8),
                rows=np.array(list((rows or {}).values()), float),
                thumbnail=np.frombuffer(thumbnail, np.uint8),
            )

    def forget(self, folder: Path) -> None:
        if (path := self._path(folder)).exists():
            with locked(path):
                path.unlink(missing_ok=True)

    def saved(self, folder: Path) -> "ImageResult | None":
        """What is stored for these labels, or for this image if it has none."""
        return _read(self._path(folder))

    def rows(self, folder: Path) -> Table:
        """A row for each object."""
        with np.load(self._path(folder)) as arrays:
            return dict(zip(self.columns, arrays["rows"], strict=True))

    def thumbnail(self, folder: Path) -> bytes:
        """A JPEG of the outlines over the image, or nothing if there are no labels."""
        with np.load(self._path(folder)) as arrays:
            return bytes(arrays["thumbnail"])

    def _path(self, folder: Path) -> Path:
        """An image that fails must not displace another whose labels have the name it wanted."""
        name = self.labels.rpartition("_")[0] if self.labels else f"{self.image}|{self.position}"
        return folder / _FOLDER / f"{short_name(name)}.npz"


def read_results(folder: StrPath) -> list[ImageResult]:
    """Every image of the batches that were measured into `folder`, in the order of their names.

    Its latest failure or exclusion stands for an image. Labels that were deleted have no result.
    """
    found = filter(None, map(_read, Path(folder, _FOLDER).glob("[!.]*.npz")))
    results = {}
    for result in sorted(found, key=lambda one: one.labels is None):
        if result.labels is None or Path(folder, result.objects or result.labels).exists():
            results[result.image, result.position] = result
    return sorted(results.values(), key=lambda one: (one.file, one.position, one.image))


def _read(path: Path) -> ImageResult | None:
    try:
        with np.load(path) as arrays:
            fields = json.loads(arrays["fields"].tobytes())
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
    if fields.pop("format") != _FORMAT:
        raise ValueError(f"{path.parents[1]} was written by a later release: upgrade to use it.")
    return ImageResult(**fields | {"times": [TimePoint(**one) for one in fields["times"]]})
