"""The work on one block, small enough to send to a worker, and skipped if it was done before."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..arrays import Array, Window, relative_to
from ..candidates.recipe import Candidate
from ..outputs import atomic_path
from ..segmentation.fingerprints import fingerprint
from ..segmentation.frames import Frame
from ..segmentation.model import Model
from ..segmentation.stack import Stack
from ..segmentation.survey import Sketch, Survey, sketch
from .matching import without_background


@dataclass(frozen=True)
class BlockJob:
    """What the blocks of one time point share."""

    model: Model
    candidates: Sequence[Candidate]
    spacing: tuple[float, ...]
    background: int | None
    array: Any
    stored_axes: str


@dataclass(frozen=True)
class Block:
    """Its `part` of a frame covers `padded`. Its receipts say what the work was done on."""

    job: BlockJob
    core: Window
    padded: Window
    part: Frame
    receipt: Path

    def sketch(self, cell: tuple[int, ...], cancel: Event | None) -> Sketch:
        job, inputs = self.job, self.part.read()
        digest = self._digest(*inputs, cell)
        kept = self.receipt.with_suffix(".npz")
        if kept.is_file():
            with np.load(kept) as arrays:
                if arrays["digest"] == digest:
                    return {name: arrays[name] for name in arrays if name != "digest"}
        sources = job.model.sources(*inputs, job.spacing, cancel)
        made = sketch(sources, inputs[0], relative_to(self.core, self.padded), cell)
        with atomic_path(kept) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, digest=digest, **made)
        return made

    def solve(self, survey: Survey | None, cancel: Event | None) -> bool:
        """Solve and store the block; or return False if that was done before."""
        job, inputs = self.job, self.part.read()
        surveyed = [*survey.costs.values(), *survey.held, *survey.places] if survey else []
        digest = self._digest(*inputs, *surveyed, job.candidates, job.background)
        if self.receipt.is_file() and self.receipt.read_text() == digest:
            return False
        self.receipt.unlink(missing_ok=True)
        model, sources = job.model, job.model.sources(*inputs, job.spacing, cancel)
        labels = survey.solve(model, sources) if survey else model.solve(sources, job.candidates)
        self._store(labels[:, *relative_to(self.core, self.padded)])
        self.receipt.write_text(digest)
        return True

    def _store(self, labels: Array) -> None:
        job, time, axes = self.job, self.part.time, "TC" + self.part.image.space_axes
        place = slice(time, time + 1), slice(None), *self.core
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
