"""What the images of a batch share, small enough to send to a worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..io.finding import CLASSES_ENDING, LABELS_ENDING, Found, place_of
from ..outputs import Record
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model
from ..segmentation.stack import Stack
from .choices import candidate_names
from .matching import Overrides
from .results import ImageResult, Status

_BLOCKS_FORMAT = "ome.zarr"


@dataclass(frozen=True)
class ImageJob:
    """See `apply_batch`."""

    model: Model
    candidate: int
    details: dict[str, Any]  # of the model, for each record
    overrides: Overrides
    folder: Path
    working_folder: Path  # which a worker does not share
    background: int | None
    format: str
    class_names: Mapping[int, str]
    measure: bool
    resume: bool
    overwrite: bool
    block: int | None
    memory: float | None

    def targets(self, found: Found) -> list[Path]:
        """The paths for labels in one piece, for labels in blocks, and for objects' classes."""
        stem = self.folder / found.name
        endings = [LABELS_ENDING, LABELS_ENDING, CLASSES_ENDING]
        pairs = zip(endings, (self.format, _BLOCKS_FORMAT, self.format), strict=True)
        return [stem.with_name(f"{stem.name}{ending}.{kind}") for ending, kind in pairs]

    def result(self, found: Found, status: Status, **rest: Any) -> ImageResult:
        place = place_of(self.working_folder / found.path, self.folder)
        return ImageResult(place, found.file.as_posix(), found.position, status, **rest)

    def read(self, found: Found) -> tuple[Stack, str]:
        path, position = found.address
        return self.overrides.read(self.working_folder / path, position, self.model)

    def record(self, image: Stack, source: str) -> Record:
        """Its "job" changes with anything that can change the labels."""
        options: dict[str, Any] = {"candidate": self.candidate + 1, "level": self.overrides.level}
        options |= {"background": self.background, "block": self.block}
        geometry = image.axes, image.scale, image.units, image.translate, list(image.channel_names)
        job = fingerprint(image.pixels, self.details["model"], options, geometry, whole=True)
        name = candidate_names(self.model)[self.candidate]
        details = {"image": image.name, **self.details, **options, "name": name, "job": job}
        details["legend"] = fingerprint(sorted(self.class_names.items()))
        return Record("applied", source, details)
