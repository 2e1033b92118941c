"""The work on one image of a batch, small enough to send to a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..io.finding import LABELS_ENDING, Found
from ..io.images import as_image, read_stored, upright
from ..io.labels import write_labels
from ..memory import usable_memory
from ..outputs import Record, claim, read_record
from ..outputs.atomic import locked
from ..segmentation.axes import axes_that_suit
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..segmentation.series import frame_memory
from ..segmentation.stack import Stack
from ..threads import thread_count
from .blocks import apply_blockwise
from .matching import spacing_for, with_channels_of, without_background
from .tasks import run_tasks

BLOCKS_FORMAT = "ome.zarr"


@dataclass(frozen=True)
class FileReport:
    """What became of one image. `message` says why it failed, and `parameters` what may help."""

    input: Path
    output: Path | None
    status: Literal["done", "skipped", "failed"]
    message: str = ""
    notes: Sequence[str] = ()
    approximate: bool = False
    parameters: Sequence[str] = ()


@dataclass(frozen=True)
class ImageJob:
    """What the images of a batch share. See `apply_batch`."""

    model: Model
    candidate: int
    details: dict[str, Any]  # of the model, for each record
    folder: Path
    working_folder: Path  # which a worker does not share
    axes: str | None
    spacing: Sequence[float] | None
    channels: Sequence[str]
    level: int
    background: int | None
    format: str
    resume: bool
    overwrite: bool
    block: int | None
    memory: float | None

    def targets(self, found: Found) -> list[Path]:
        """Where the labels go in one piece, and where in blocks."""
        stem = self.folder / found.name
        kinds = self.format, BLOCKS_FORMAT
        return [stem.with_name(f"{stem.name}{LABELS_ENDING}.{kind}") for kind in kinds]

    def run(
        self,
        found: Found,
        cancel: Event | None,
        *,
        share: float | None = None,
        client: Any = None,
        progress: Progress | None = None,
    ) -> FileReport | None:
        """None if the image needs more than a `share` of the memory, in bytes."""
        stored = read_stored(self.working_folder / found.path)
        image = self._image(stored)
        need = self._memory(image)
        if share is not None and (self.block or need > share):
            return None
        in_blocks = bool(self.block) or need > (share or usable_memory(self.memory))
        record = self._record(stored, image)
        spacing, notes = spacing_for(self.model, image)
        notes = [*filter(None, [image.doubt]), *image.notes, *notes]
        if kept := self._kept(found, record, notes):
            return kept
        target = self.targets(found)[in_blocks]
        with claim(target, record, overwrite=self.overwrite) as output:
            if in_blocks:
                blocks = apply_blockwise(
                    self.model,
                    image,
                    output,
                    candidate=self.candidate,
                    spacing=spacing,
                    background=self.background,
                    block=self.block,
                    memory=self.memory,
                    client=client,
                    cancel=cancel,
                    progress=progress,
                )
                notes += blocks.notes
                return FileReport(found.path, target, "done", "", notes, blocks.approximate)
            labels = self._solve(image, spacing, client, cancel, progress)
            if labels.min() == labels.max():
                notes.append("It is all one class.")
            write_labels(output, labels, image)
            return FileReport(found.path, target, "done", "", notes)

    def _record(self, stored: Stack, image: Stack) -> Record:
        """Its "job" changes with anything that can change the labels."""
        options: dict[str, Any] = {"candidate": self.candidate + 1, "level": self.level}
        options |= {"background": self.background, "block": self.block}
        geometry = image.axes, image.scale, image.units, list(image.channel_names)
        job = fingerprint(image.pixels, self.details["model"], options, geometry, whole=True)
        details = {"image": image.name, **self.details, **options, "job": job}
        return Record("applied", fingerprint(upright(stored).pixels), details)

    def _kept(self, found: Found, record: Record, notes: list[str]) -> FileReport | None:
        """The report on labels that stay: those that a person made, or that this very job did."""
        for target in self.targets(found):
            earlier = read_record(target)
            if earlier is None or earlier.source != record.source:
                continue
            is_curated = earlier.kind == "curated" and not self.overwrite
            made = earlier.version, earlier.details.get("job")
            if is_curated or (self.resume and made == (record.version, record.details["job"])):
                with locked(target.resolve()):  # It tidies up after a killed job.
                    notes = ["Its labels were made by hand, and are kept."] if is_curated else notes
                    approximate = earlier.details.get("approximate", False)
                    return FileReport(found.path, target, "skipped", "", notes, approximate)
        return None

    def _image(self, stored: Stack) -> Stack:
        image = as_image(stored, self.axes)
        has_the_channels = image.with_channels(self.model.channel_names) is not image
        axes = axes_that_suit(
            stored.shape, stored.stated_axes, self.model.channels, self.model.ndim
        )
        if image.doubt and not has_the_channels and axes:
            doubt = f"Its axes are not named, and were taken as {axes} to suit the model."
            image = replace(as_image(stored, axes), doubt=doubt)
        if len(image.space_axes) < self.model.ndim and 1 in stored.shape:
            image = image.with_axis("Z")
        if self.spacing:
            image = image.with_spacing(self.spacing, "micrometer")
        if self.channels:
            if len(self.channels) != image.length("C"):
                raise ValueError(
                    f"It has {image.length('C')} channel(s), and {len(self.channels)} were named."
                )
            image = replace(image, channel_names=tuple(self.channels))
        return with_channels_of(self.model, image.at_level(self.level))

    def _solve(
        self,
        image: Stack,
        spacing: Sequence[float],
        client: Any,
        cancel: Event | None,
        progress: Progress | None,
    ) -> NDArray[Any]:
        count, done = image.length("T"), []
        labels = image.labelled(np.empty(image.label_shape, self.model.classes.dtype))

        def on_done(time: int, outcome: Any) -> None:
            if isinstance(outcome, BaseException):
                raise outcome
            labels.take("T", time).pixels[...] = outcome
            done.append(time)
            if progress and count > 1:
                progress(len(done) / count, f"{image.name}: time point {len(done)} of {count}")

        tasks = (partial(self._solve_frame, image.take("T", t), spacing) for t in range(count))
        at_once = int(min(thread_count(), count, usable_memory(self.memory) // self._memory(image)))
        run_tasks(tasks, on_done, client=client, at_once=max(1, at_once), cancel=cancel)
        return np.asarray(labels.pixels)

    def _solve_frame(
        self, frame: Stack, spacing: Sequence[float], cancel: Event | None
    ) -> NDArray[Any]:
        options: dict[str, Any] = {"spacing": spacing, "candidates": [self.candidate]}
        labels = self.model.apply(frame.read(), channel_axis=-1, cancel=cancel, **options)
        return without_background(labels[0], self.background)

    def _memory(self, image: Stack) -> int:
        labels = 2 * prod(image.label_shape) * self.model.classes.itemsize
        return labels + frame_memory(image, len(self.model.classes), self.model.settings)
