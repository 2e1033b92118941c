"""Solving one image of a batch, in one piece or in blocks."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from threading import Event
from typing import Any

import numpy as np

from ..io.finding import Found
from ..io.legend import Legend
from ..memory import usable_memory
from ..outputs import Output, claim
from ..outputs.atomic import locked
from ..segmentation.frames import distrust_notes, frames, require_most_trusted
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..segmentation.series import frame_memory
from ..segmentation.stack import Stack
from ..threads import thread_count
from .blocks import apply_blockwise
from .figures import ImageLabels, figures_in_blocks
from .image_files import ImageFiles
from .image_job import ImageJob
from .matching import spacing_for
from .outcomes import FileReport
from .tasks import run_tasks
from .time_points import (
    FrameMeasures,
    measured_classes,
    predict,
    tracked,
)
from .unfinished import Unfinished


def run_image(
    job: ImageJob,
    found: Found,
    is_accepted: bool,
    *,
    cancel: Event | None,
    share: float | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> FileReport | None:
    """None if the image needs more than a `share` of the memory, in bytes."""
    job = replace(job, overwrite=job.overwrite and not is_accepted)
    image, source = job.read(found)
    need = _memory(job.model, image)
    if share is not None and (job.block or need > share):
        return None
    files = ImageFiles(job, found, image, job.record(image, source), cancel)
    spacing, notes = spacing_for(job.model, image)
    files.notes += notes
    if kept := files.keep():
        return kept
    solver, usable = _Solver(files, spacing, client, progress), usable_memory(job.memory)
    if job.block or need > (share or usable):
        return solver.solve_in_blocks()
    return solver.solve(int(min(thread_count(), image.length("T"), usable // need)) or 1)


def _memory(model: Model, image: Stack) -> int:
    labels = (2 + 12 * bool(model.splitter)) * prod(image.label_shape) * model.classes.itemsize
    return labels + frame_memory(image, len(model.classes), model.settings)


@dataclass(frozen=True)
class _Solver:
    files: ImageFiles
    spacing: tuple[float, ...]
    client: Any
    progress: Progress | None

    def solve(self, at_once: int) -> FileReport:
        files = self.files
        labeling = files.write(partial(self._predict, at_once), bool(files.job.model.splitter))
        unfinished = Unfinished.beside(Output(files.blocks, files.record, overwrite=False))
        if unfinished.path.exists():
            with suppress(BlockingIOError), locked(files.blocks):
                unfinished.discard()
        if labeling.labels.min() == labeling.labels.max():
            files.notes.append("It is all one class.")
        objects = None if labeling.objects is None else files.image.labelled(labeling.objects)
        files.remember("predicted", files.whole, files.image.labelled(labeling.labels), objects)
        return files.report(files.whole, "done")

    def solve_in_blocks(self) -> FileReport:
        files = self.files
        job = files.job
        with claim(files.blocks, files.record, overwrite=job.overwrite) as output:
            blocks = apply_blockwise(
                job.model,
                files.image,
                output,
                candidate=job.candidate,
                spacing=self.spacing,
                background=job.background,
                legend=Legend(job.class_names),
                block=job.block,
                memory=job.memory,
                client=self.client,
                cancel=files.cancel,
                progress=self.progress,
            )
        files.notes += blocks.notes
        stacks: tuple[Stack | None, Stack | None] = None, None
        if job.measure:
            files.notes.append(
                "In blocks, single objects are not measured, and figures have no range."
            )
            stored, are_objects = files.stored(files.blocks), bool(job.model.splitter)
            shared = measured_classes(job.model), job.background, are_objects
            files.frames = [
                FrameMeasures(doubt=1)
                if one.time in blocks.untrusted
                else FrameMeasures(
                    figures_in_blocks(one.image, stored.take("T", one.time), *shared)
                )
                for one in frames(files.image)
            ]
            stacks = (None, stored) if are_objects else (stored, None)
        files.remember("predicted", files.blocks, *stacks)
        return files.report(files.blocks, "done", blocks.approximate)

    def _predict(self, at_once: int) -> ImageLabels:
        files = self.files
        job, image, count = files.job, files.image, files.image.length("T")
        labels = image.labelled(np.empty(image.label_shape, job.model.classes.dtype))
        objects = job.model.splitter and image.labelled(np.empty(image.label_shape, np.int32))
        measures: dict[int, FrameMeasures] = {}
        doubts: dict[int, str] = {}

        def on_done(time: int, outcome: Any) -> None:
            if isinstance(outcome, BaseException):
                raise outcome
            labeling, measures[time] = outcome
            if reason := measures[time].distrust:
                doubts[time] = reason
                require_most_trusted(doubts, count)
            labels.take("T", time).pixels[...] = labeling.labels
            if objects:
                objects.take("T", time).pixels[...] = labeling.objects
            if self.progress and count > 1:
                text = f"{image.name}: time point {len(measures)} of {count}"
                self.progress(len(measures) / count, text)

        shared = job.model, job.candidate, self.spacing, job.background, job.measure
        tasks = (partial(predict, frame, *shared) for frame in frames(image))
        run_tasks(tasks, on_done, client=self.client, at_once=at_once, cancel=files.cancel)
        files.frames = [measures[time] for time in range(count)]
        files.notes += distrust_notes(doubts, count)
        if objects and count > 1:
            files.frames = tracked(objects, labels, files.frames, files.cancel)
        return ImageLabels(labels.pixels, objects.pixels if objects else None)
