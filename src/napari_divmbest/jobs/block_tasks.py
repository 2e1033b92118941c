"""The work on one block, small enough to send to a worker, and skipped if it was done before."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..arrays import Array, Window, relative_to
from ..candidates.recipe import Candidate
from ..evidence.cue import Sources
from ..objects.edits import Edit
from ..objects.splitter import Separation
from ..outputs import atomic_path
from ..segmentation.fingerprints import fingerprint
from ..segmentation.frames import Frame
from ..segmentation.model import Model
from ..segmentation.outlook import Outlook, block_sums, weighers_of
from ..segmentation.stack import Stack
from ..segmentation.survey import Sketch, Survey, sketch
from .choices import without_background

_OBJECTS = ".objects.npz"


@dataclass(frozen=True)
class BlockJob:
    """What the blocks of one time point share."""

    model: Model
    candidates: Sequence[Candidate]
    spacing: tuple[float, ...]
    background: int | None
    array: Any
    stored_axes: str
    margin: tuple[int, ...]
    objects: tuple[int, ...] | None  # the candidates for objects, if those are what is written

    @property
    def is_weighed(self) -> bool:
        return bool(weighers_of(self.model, self.candidates))

    def store(self, time: int, box: Window, labels: Array, first: int = 0) -> None:
        """Write some candidates' labels, from candidate `first` on."""
        axes, index = self._place(time, box, slice(first, first + len(labels)))
        block = Stack([labels[np.newaxis]], axes)
        for role in set(axes) - set(self.stored_axes):
            block = block.take(role, 0)
        self.array[index] = block.transposed(self.stored_axes).pixels.astype(self.array.dtype)

    def load(self, time: int, box: Window, candidate: int) -> Array:
        labels: Array = self.array[self._place(time, box, slice(candidate, candidate + 1))[1]]
        return labels.reshape(labels.shape[-len(box) :])

    def _place(self, time: int, box: Window, candidates: slice) -> tuple[str, Window]:
        axes = "TC" + "ZYX"[-len(box) :]
        index = dict(zip(axes, (slice(time, time + 1), candidates, *box), strict=True))
        return axes, tuple(index[role] for role in self.stored_axes)


@dataclass(frozen=True)
class Block:
    """Its `part` of a frame covers `padded`. Its receipts say what the work was done on."""

    job: BlockJob
    core: Window
    padded: Window
    part: Frame
    receipt: Path
    edits: Sequence[Edit] = ()  # of its objects

    def sketch(self, cell: tuple[int, ...], cancel: Event | None) -> Sketch:
        inputs = self.part.read()
        digest = self._digest(*inputs, cell, self.job.is_weighed)
        kept = self.receipt.with_suffix(".npz")
        if kept.is_file():
            with np.load(kept) as arrays:
                if arrays["digest"] == digest:
                    return {name: arrays[name] for name in arrays if name != "digest"}
        sources, core = self._sources(*inputs, cancel), relative_to(self.core, self.padded)
        if self.job.is_weighed:
            made = block_sums(sources, core, [side.start for side in self.core], cell)
        else:
            made = sketch(sources, inputs[0], core, cell)
        with atomic_path(kept) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, digest=digest, **made)
        return made

    def solve(self, survey: Survey | Outlook | None, cancel: Event | None) -> bool:
        """Solve and store the block; or return False if that was done before."""
        job, inputs = self.job, self.part.read()
        surveyed = survey.arrays if survey else []
        digest = self._digest(*inputs, *surveyed, job.candidates, job.background, job.objects)
        if self.receipt.is_file() and self.receipt.read_text() == digest:
            return False
        self.receipt.unlink(missing_ok=True)
        model, sources = job.model, self._sources(*inputs, cancel)
        labels = survey.solve(model, sources) if survey else model.solve(sources, job.candidates)
        if job.objects is None:
            core = labels[:, *relative_to(self.core, self.padded)]
            job.store(self.part.time, self.core, without_background(core, job.background))
        else:
            self._keep(model.separate(sources, labels, job.objects))
        self.receipt.write_text(digest)
        return True

    def kept_objects(self, row: int) -> tuple[Array, Array]:
        """One candidate's objects in the padded block, by its own numbers, and their classes."""
        with np.load(self.receipt.with_suffix(_OBJECTS)) as arrays:
            labels, classes = arrays[f"labels{row}"], arrays[f"classes{row}"]
        if not self.edits:
            return labels, classes
        from ..objects.editing import ObjectEditor  # SciPy is slow to import

        editor = ObjectEditor(labels, classes=classes, edits=self.edits)
        classes = np.full(editor.last + 1, classes[0], np.int64)
        classes[list(editor.classes)] = list(editor.classes.values())
        return editor.labels, classes

    def _keep(self, found: Separation) -> None:
        arrays = {f"labels{row}": labels for row, labels in enumerate(found.labels)}
        arrays |= {f"classes{row}": classes for row, classes in enumerate(found.classes)}
        with atomic_path(self.receipt.with_suffix(_OBJECTS)) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    def _sources(
        self, pixels: Array, scribbles: Array | None, scores: Array | None, cancel: Event | None
    ) -> Sources:
        model = self.job.model
        return model.sources(model.level(pixels), scribbles, scores, self.job.spacing, cancel)

    def _digest(self, *inputs: Any) -> str:
        job = self.job
        work = self.core, self.padded, job.spacing, job.array.shape, *job.model.to_arrays().values()
        return fingerprint(*inputs, *work, whole=True)
