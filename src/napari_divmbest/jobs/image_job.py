"""The work on one image of a batch, small enough to send to a worker."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np

from ..io.finding import CLASSES_ENDING, LABELS_ENDING, Found, place_of
from ..io.images import read_image
from ..io.labels import write_labels
from ..io.legend import Legend
from ..memory import usable_memory
from ..outputs import Output, Record, claim, read_record
from ..outputs.atomic import locked
from ..segmentation.axes import without_ones
from ..segmentation.fingerprints import fingerprint
from ..segmentation.frames import distrust_notes, frames, require_most_trusted
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..segmentation.series import frame_memory
from ..segmentation.stack import Stack
from ..threads import thread_count
from .blocks import apply_blockwise
from .figures import ImageLabels, figures_in_blocks, seconds_of, unit_of
from .matching import Corrections, candidate_names, spacing_for, without_background
from .results import ImageResult, Status, TimePoint
from .tasks import run_tasks
from .time_points import (
    FrameMeasures,
    measure_reviewed,
    measured_classes,
    picture_of,
    predict,
    rows_of,
    tracked,
)
from .unfinished import Unfinished

_BLOCKS_FORMAT = "ome.zarr"
_ACCEPTED_FORMAT = "tif"  # which can be read back, whatever format the job writes
_FORMATS_WITH_NAMES = ("zarr", "zip", "geojson")
_BY_HAND = ("curated", "reviewed")


@dataclass(frozen=True)
class FileReport:
    """What became of one image. `message` says why it failed, and `parameters` what may help.

    `position` names the image, if its file holds several.
    """

    input: Path
    output: Path | None
    status: Literal["done", "skipped", "failed"]
    message: str = ""
    notes: Sequence[str] = ()
    approximate: bool = False
    position: str = ""
    parameters: Sequence[str] = ()

    @classmethod
    def of(cls, found: Found, output: Path | None, status: Any, **rest: Any) -> "FileReport":
        path, position = found.address
        return cls(path, output, status, position=position, **rest)

    @property
    def title(self) -> str:
        return f"{self.input} [{self.position}]" if self.position else str(self.input)


@dataclass(frozen=True)
class ImageJob:
    """What the images of a batch share. See `apply_batch`."""

    model: Model
    candidate: int
    details: dict[str, Any]  # of the model, for each record
    corrections: Corrections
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
        image, source = self._read(found)
        need = self._memory(image)
        if share is not None and (self.block or need > share):
            return None
        work = _Work(self, found, image, self._record(image, source), cancel, client, progress)
        in_blocks = bool(self.block) or need > (share or usable_memory(self.memory))
        at_once = int(min(thread_count(), image.length("T"), usable_memory(self.memory) // need))
        return work.keep() or (work.solve_in_blocks() if in_blocks else work.solve(at_once or 1))

    def accept(self, found: Found, accepted: ImageLabels) -> None:
        """Write the labels that a person has accepted, which `run` then keeps."""
        image, source = self._read(found)
        if without_ones(accepted.labels.shape) != without_ones(image.label_shape):
            raise ValueError("Its accepted labels do not have the size at which it is solved.")
        details = {"image": image.name, "background": self.background, "seen": accepted.seen}
        record = Record("reviewed", source, details)
        job = replace(self, format=_ACCEPTED_FORMAT)
        _Work(job, found, image, record, None, None, None).write(
            lambda: accepted, accepted.objects is not None
        )

    def _read(self, found: Found) -> tuple[Stack, str]:
        path, position = found.address
        return self.corrections.read(self.working_folder / path, position, self.model)

    def _record(self, image: Stack, source: str) -> Record:
        """Its "job" changes with anything that can change the labels."""
        options: dict[str, Any] = {"candidate": self.candidate + 1, "level": self.corrections.level}
        options |= {"background": self.background, "block": self.block}
        geometry = image.axes, image.scale, image.units, image.translate, list(image.channel_names)
        job = fingerprint(image.pixels, self.details["model"], options, geometry, whole=True)
        name = candidate_names(self.model)[self.candidate]
        details = {"image": image.name, **self.details, **options, "name": name, "job": job}
        details["legend"] = fingerprint(sorted(self.class_names.items()))
        return Record("applied", source, details)

    def _memory(self, image: Stack) -> int:
        labels = (
            (2 + 12 * bool(self.model.splitter))
            * prod(image.label_shape)
            * self.model.classes.itemsize
        )
        return labels + frame_memory(image, len(self.model.classes), self.model.settings)


class _Work:
    """One image that has been read."""

    def __init__(
        self,
        job: ImageJob,
        found: Found,
        image: Stack,
        record: Record,
        cancel: Event | None,
        client: Any,
        progress: Progress | None,
    ) -> None:
        self.job, self.found, self.image, self.record = job, found, image, record
        self.cancel, self.client, self.progress = cancel, client, progress
        self.whole, self.blocks, self.classes = job.targets(found)
        self.spacing, notes = spacing_for(job.model, image)
        self.notes = [*filter(None, [image.doubt]), *image.notes, *notes]
        self.frames: list[FrameMeasures] = []

    def keep(self) -> FileReport | None:
        """The report on labels that stay: those that a person made, or that this very job did."""
        job = self.job
        accepted, _, classes = replace(job, format=_ACCEPTED_FORMAT).targets(self.found)
        records = {
            path: record
            for path in dict.fromkeys((self.whole, self.blocks, accepted))
            if (record := read_record(path)) and record.source == self.record.source
        }
        for target, earlier in records.items():
            if earlier.kind in _BY_HAND and not job.overwrite:
                beside = classes if target == accepted else self.classes
                return self._keep_by_hand(target, earlier, beside)
        for target, earlier in records.items():
            if job.resume and target in job.targets(self.found) and self._is_done(earlier, target):
                return self._kept(target, earlier)
        return None

    def solve(self, at_once: int) -> FileReport:
        labeling = self.write(partial(self._predict, at_once), bool(self.job.model.splitter))
        unfinished = Unfinished.beside(Output(self.blocks, self.record, overwrite=False))
        if unfinished.path.exists():
            with suppress(BlockingIOError), locked(self.blocks):
                unfinished.discard()
        if labeling.labels.min() == labeling.labels.max():
            self.notes.append("It is all one class.")
        self._remember("predicted", self.whole, *self._stacks(labeling))
        return self._report(self.whole, "done")

    def solve_in_blocks(self) -> FileReport:
        job = self.job
        with claim(self.blocks, self.record, overwrite=job.overwrite) as output:
            blocks = apply_blockwise(
                job.model,
                self.image,
                output,
                candidate=job.candidate,
                spacing=self.spacing,
                background=job.background,
                legend=Legend(job.class_names),
                block=job.block,
                memory=job.memory,
                client=self.client,
                cancel=self.cancel,
                progress=self.progress,
            )
        self.notes += blocks.notes
        stacks: tuple[Stack | None, Stack | None] = None, None
        if job.measure:
            self.notes.append(
                "In blocks, single objects are not measured, and figures have no range."
            )
            stored, are_objects = self._stored(self.blocks), bool(job.model.splitter)
            shared = measured_classes(job.model), job.background, are_objects
            self.frames = [
                FrameMeasures(doubt=1)
                if one.time in blocks.untrusted
                else FrameMeasures(
                    figures_in_blocks(one.image, stored.take("T", one.time), *shared)
                )
                for one in frames(self.image)
            ]
            stacks = (None, stored) if are_objects else (stored, None)
        self._remember("predicted", self.blocks, *stacks)
        return self._report(self.blocks, "done", blocks.approximate)

    def write(self, make: Callable[[], ImageLabels], has_objects: bool) -> ImageLabels:
        """Claim the outputs before the labels are made. A resume goes by the last one written."""
        with ExitStack() as held:
            outputs: list[Output] = [
                held.enter_context(claim(path, self.record, overwrite=self.job.overwrite))
                for path in (self.whole, *[self.classes] * has_objects)
            ]
            labeling, shape = make(), self.image.label_shape
            classes = without_background(labeling.labels, self.job.background)
            layers = (
                (classes, Legend(self.job.class_names)),
                (labeling.objects, Legend(are_objects=True)),
            )
            for output, (labels, legend) in zip(outputs[::-1], layers, strict=False):
                noted = output.noting({"objects": has_objects})
                write_labels(noted, np.asarray(labels).reshape(shape), self.image, legend=legend)
        return labeling

    def _kept(self, target: Path, record: Record) -> FileReport:
        with locked(target.resolve()):  # It tidies up after a killed job.
            return self._report(target, "skipped", record.details.get("approximate", False))

    def _keep_by_hand(self, target: Path, record: Record, classes: Path) -> FileReport:
        """Measure them. If the job writes another format, it gets a copy that may be replaced."""
        job, is_copied = self.job, target not in (self.whole, self.blocks)
        self.notes = ["Its labels were made or accepted by hand, and are kept."]
        if not (job.measure or is_copied):
            return self._kept(target, record)
        labels: Stack | None = self._stored(target)
        objects = None
        if record.details.get("objects", bool(job.model.splitter)):
            beside = read_record(classes)
            is_paired = beside and (beside.kind, beside.source) == (record.kind, record.source)
            labels, objects = self._stored(classes) if is_paired else None, labels
        if job.measure:
            zero = record.details.get("background") or job.background
            shared = measured_classes(job.model), job.background, zero, self.cancel
            self.frames = measure_reviewed(self.image, labels, objects, *shared)
            status: Status = "reviewed" if record.details.get("seen", True) else "painted"
            self._remember(status, target, labels, objects, classes)
        if not is_copied:
            return self._kept(target, record)
        copy = Record("applied", record.source, record.details)
        for path, stack, legend in (
            (self.classes if objects else self.whole, labels, Legend(job.class_names)),
            (self.whole, objects, Legend(are_objects=True)),
        ):
            if stack:
                with claim(path, copy) as output:
                    write_labels(output, stack.pixels, self.image, legend=legend)
        return self._report(self.whole, "skipped")

    def _is_done(self, earlier: Record, target: Path) -> bool:
        keys = ["job", *["legend"] * target.name.endswith(_FORMATS_WITH_NAMES)]
        is_same = all(earlier.details.get(key) == self.record.details[key] for key in keys)
        if not is_same or earlier.version != self.record.version:
            return False
        if not self.job.measure:
            return True
        fresh = self._result("predicted", target)
        saved = fresh.saved(self.job.folder)
        if saved is None or saved.made != fresh.made:
            return False
        self.notes = list(saved.notes)
        if (saved.image, saved.file) != (fresh.image, fresh.file):  # The image has been moved.
            parts = saved.rows(self.job.folder), saved.thumbnail(self.job.folder)
            replace(saved, image=fresh.image, file=fresh.file).save(self.job.folder, *parts)
        return True

    def _predict(self, at_once: int) -> ImageLabels:
        job, image, count = self.job, self.image, self.image.length("T")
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
        run_tasks(tasks, on_done, client=self.client, at_once=at_once, cancel=self.cancel)
        self.frames = [measures[time] for time in range(count)]
        self.notes += distrust_notes(doubts, count)
        if objects and count > 1:
            self.frames = tracked(objects, labels, self.frames, self.cancel)
        return ImageLabels(labels.pixels, objects.pixels if objects else None)

    def _stored(self, path: Path) -> Stack:
        labels = read_image(path)
        for role in self.image.label_axes:
            labels = labels.with_axis(role)
        shape = tuple(map(labels.length, self.image.label_axes))
        if shape != self.image.label_shape or len(labels.axes) > len(shape):
            raise ValueError(f"{path} is kept, but does not have the size at which it is solved.")
        return self.image.labelled(labels.transposed(self.image.label_axes).pixels)

    def _stacks(self, labeling: ImageLabels) -> tuple[Stack, Stack | None]:
        objects = None if labeling.objects is None else self.image.labelled(labeling.objects)
        return self.image.labelled(labeling.labels), objects

    def _result(self, status: Status, target: Path) -> ImageResult:
        job, made = self.job, {**self.record.details, "version": self.record.version}
        made.pop("legend", None)  # The figures do not depend on it.
        return job.result(
            self.found,
            status,
            labels=target.relative_to(job.folder).as_posix(),
            made=made | {"candidates": len(candidate_names(job.model))}
            if status == "predicted"
            else {},
            classes=measured_classes(job.model).tolist(),
            background=job.background,
        )

    def _remember(
        self,
        status: Status,
        target: Path,
        labels: Stack | None,
        objects: Stack | None,
        classes: Path | None = None,
    ) -> None:
        job = self.job
        if not job.measure:  # Figures from an earlier run are not those of these labels.
            self._result(status, target).forget(job.folder)
            return
        result = replace(
            self._result(status, target),
            notes=self.notes if status == "predicted" else (),
            labels=((classes or self.classes) if labels and objects else target)
            .relative_to(job.folder)
            .as_posix(),
            objects=target.relative_to(job.folder).as_posix() if objects else None,
            unit=unit_of(self.image),
            ndim=len(self.image.space_axes),
            times=[
                TimePoint(frame.figures, frame.doubt, seconds_of(self.image, time))
                for time, frame in enumerate(self.frames)
            ],
        )
        picture = picture_of(
            self.image, labels, objects, self.frames, measured_classes(job.model), job.background
        )
        result.save(job.folder, rows_of(self.frames), picture)

    def _report(self, target: Path, status: str, approximate: bool = False) -> FileReport:
        return FileReport.of(self.found, target, status, notes=self.notes, approximate=approximate)
