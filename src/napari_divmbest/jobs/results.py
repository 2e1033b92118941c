"""What a batch knows of each image, kept in a hidden folder beside the labels.

The tables and the report are made from these alone, so they are whole however many runs, machines
or interruptions it took.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np

from ..arrays import Array
from ..io.finding import by_number
from ..objects.measuring import Table
from ..outputs import StrPath, atomic_path
from ..outputs.atomic import locked, short_name
from ..segmentation.model import Model
from .figures import Figures

RESULTS_FOLDER = ".divmbest"
_JOB = "job"
_FORMAT = 1

Status = Literal["predicted", "painted", "reviewed", "excluded", "failed"]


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
    notes: Sequence[str] = field(default_factory=list)
    labels: str | None = None
    objects: str | None = None
    made: dict[str, Any] = field(default_factory=dict)
    classes: Sequence[int] = field(default_factory=list)
    background: int | None = None
    unit: str = "px"
    ndim: int = 2
    times: Sequence[TimePoint] = field(default_factory=list)
    columns: Sequence[str] = field(default_factory=list)

    @property
    def doubt(self) -> float | None:
        """From 0 to 1: that of the most doubtful time point. None unless it was predicted."""
        return max((one.doubt for one in self.times if one.doubt is not None), default=None)

    @property
    def title(self) -> str:
        return f"{self.file} [{self.position}]" if self.position else self.file

    def save(self, folder: Path, rows: Table | None = None, thumbnail: bytes = b"") -> None:
        """A line of JSON, which is all that a list of images needs, and then the two arrays."""
        fields = {"format": _FORMAT, **vars(self), "columns": list(rows or ())}
        with atomic_path(self._path(folder)) as draft, draft.open("wb") as file:
            file.write(json.dumps(fields, default=vars).encode() + b"\n")
            np.save(file, np.frombuffer(thumbnail, np.uint8))
            np.save(file, np.array(list((rows or {}).values()), float))

    def forget(self, folder: Path) -> None:
        if (path := self._path(folder)).exists():
            with locked(path):
                path.unlink(missing_ok=True)

    def saved(self, folder: Path) -> "ImageResult | None":
        """What is stored for these labels, or for this image if it has none."""
        return _read(self._path(folder))

    def rows(self, folder: Path) -> Table:
        """A row for each object."""
        return dict(zip(self.columns, self._arrays(folder, 2)[1], strict=True))

    def thumbnail(self, folder: Path) -> bytes:
        """A JPEG of the outlines over the image, or nothing if there are no labels."""
        return bytes(self._arrays(folder, 1)[0])

    def _arrays(self, folder: Path, count: int) -> list[Array]:
        with self._path(folder).open("rb") as file:
            file.readline()
            return [np.lib.format.read_array(file) for _ in range(count)]

    def _path(self, folder: Path) -> Path:
        """An image that fails must not displace another whose labels have the name it wanted."""
        name = self.labels.rpartition("_")[0] if self.labels else f"{self.image}|{self.position}"
        return folder / RESULTS_FOLDER / f"{short_name(name)}.result"


def read_results(folder: StrPath) -> list[ImageResult]:
    """Every image of the batches that were measured into `folder`, in the order of their names.

    Its latest failure or exclusion stands for an image. Of its labels under several names, the
    reviewed ones do, or else the latest. Labels that were deleted have no result.
    """
    found = filter(
        None, map(_read, sorted(Path(folder, RESULTS_FOLDER).glob("[!.]*.result"), key=_when))
    )
    results = {}
    for result in sorted(found, key=lambda one: (one.labels is None, one.status != "predicted")):
        if result.labels is None or Path(folder, result.objects or result.labels).exists():
            results[result.image, result.position] = result
    return sorted(
        results.values(), key=lambda one: (by_number(one.file), by_number(one.position), one.image)
    )


def save_job(folder: Path, model: Model, options: Mapping[str, Any]) -> None:
    text = json.dumps(options, default=lambda value: np.asarray(value).tolist())
    with atomic_path(folder / RESULTS_FOLDER / _JOB) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, options=text, **model.to_arrays())


def read_job(folder: StrPath) -> tuple[Model, dict[str, Any]]:
    """The model and the `apply_batch` options of the latest batch measured into `folder`."""
    try:
        with np.load(Path(folder, RESULTS_FOLDER, _JOB)) as stored:
            arrays = dict(stored)
        options = json.loads(str(arrays.pop("options")))
        options["class_names"] = {int(key): name for key, name in options["class_names"].items()}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise ValueError(f"{folder} holds no measured batch, or its model is damaged.") from error
    return Model.from_arrays(arrays), options


def _when(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # Another job has just taken it away.
        return 0


def _read(path: Path) -> ImageResult | None:
    try:
        with path.open("rb") as file:
            fields = json.loads(file.readline())
    except (OSError, ValueError):
        return None
    if fields.pop("format") != _FORMAT:
        raise ValueError(f"{path.parents[1]} was written by a later release: upgrade to use it.")
    return ImageResult(**fields | {"times": [TimePoint(**one) for one in fields["times"]]})
