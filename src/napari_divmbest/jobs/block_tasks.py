"""The work on one block, small enough to send to a worker, and skipped if it was done before."""

from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..arrays import Array, Window
from ..outputs import atomic_path
from ..segmentation.fingerprints import fingerprint
from ..segmentation.inputs import Strokes
from ..segmentation.learning import relative_to
from ..segmentation.marks import Marks
from ..segmentation.model import Model
from ..segmentation.problem import Problem
from ..segmentation.stack import Stack
from ..segmentation.survey import Sketch, Survey, sketch
from .matching import without_background


@dataclass(frozen=True)
class Job:
    """What the blocks of one time point share."""

    model: Model
    candidates: tuple[int, ...]
    spacing: tuple[float, ...]
    background: int | None
    array: Any
    stored_axes: str
    time: int


@dataclass(frozen=True)
class Block:
    """Its image, scores and marks cover `padded`. Its receipts say what the work was done on."""

    job: Job
    core: Window
    padded: Window
    image: Stack
    scores: Stack | None
    marks: Marks | None
    receipt: Path

    def sketch(self, cell: tuple[int, ...], cancel: Event | None) -> Sketch:
        inputs = self._read()
        digest = self._digest(*inputs, cell)
        kept = self.receipt.with_suffix(".npz")
        if kept.is_file():
            with np.load(kept) as arrays:
                if arrays["digest"] == digest:
                    return {name: arrays[name] for name in arrays if name != "digest"}
        core = relative_to(self.core, self.padded)
        made = sketch(self._pose(*inputs, cancel), inputs[0], core, cell)
        with atomic_path(kept) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, digest=digest, **made)
        return made

    def solve(self, survey: Survey | None, cancel: Event | None) -> bool:
        """Solve and store the block; or return False if that was done before."""
        job, inputs = self.job, self._read()
        surveyed = [*survey.cues.values(), *survey.marks, *survey.places] if survey else []
        digest = self._digest(*inputs, *surveyed, job.candidates, job.background)
        if self.receipt.is_file() and self.receipt.read_text() == digest:
            return False
        self.receipt.unlink(missing_ok=True)
        if survey:
            labels = survey.solve(job.model, self._pose(*inputs, cancel), cancel)
        else:
            labels = job.model.apply(
                inputs[0],
                channel_axis=0,
                spacing=job.spacing,
                candidates=job.candidates,
                scribbles=inputs[1],
                scores=inputs[2],
                cancel=cancel,
            )
        self._store(labels[:, *relative_to(self.core, self.padded)])
        self.receipt.write_text(digest)
        return True

    def _read(self) -> tuple[Array, Array | None, Array | None]:
        """Pixels, scribbles and scores, with any channels first."""
        return (
            np.moveaxis(self.image.read(), -1, 0),
            self.marks.dense(self.marks.shape) if self.marks else None,
            np.moveaxis(self.scores.read(), -1, 0) if self.scores else None,
        )

    def _pose(
        self, pixels: Array, scribbles: Array | None, scores: Array | None, cancel: Event | None
    ) -> Problem:
        model = self.job.model
        strokes = Strokes.read(scribbles, pixels.shape[1:], model.classes)
        return model.pose(pixels, self.job.spacing, strokes.marks, scores, cancel)

    def _store(self, labels: Array) -> None:
        job, axes = self.job, "TC" + self.image.space_axes
        place = slice(job.time, job.time + 1), slice(None), *self.core
        index = dict(zip(axes, place, strict=True))
        block = Stack([without_background(labels, job.background)[np.newaxis]], axes)
        for role in set(axes) - set(job.stored_axes):
            block = block.take(role, 0)
        stored = block.transposed(job.stored_axes).pixels.astype(job.array.dtype)
        job.array[tuple(index[role] for role in job.stored_axes)] = stored

    def _digest(self, *inputs: Any) -> str:
        job = self.job
        work = self.core, self.padded, job.spacing, job.array.shape, *job.model.to_arrays().values()
        return fingerprint(*inputs, *work, whole=True)
