"""One image's labels and result in a batch's folder: writing them, or keeping those there."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np

from ..io.finding import Found
from ..io.images import read_image
from ..io.labels import write_labels
from ..io.legend import Legend
from ..outputs import Output, Record, claim, read_record
from ..outputs.atomic import locked
from ..segmentation.axes import without_ones
from ..segmentation.stack import Stack
from .choices import candidate_names, without_background
from .figures import ImageLabels, seconds_of, unit_of
from .image_job import ImageJob
from .outcomes import FileReport
from .results import ImageResult, Status, TimePoint
from .time_points import (
    FrameMeasures,
    measure_reviewed,
    measured_classes,
    picture_of,
    rows_of,
)

_ACCEPTED_FORMAT = "tif"  # which can be read back, whatever format the job writes
_FORMATS_WITH_NAMES = ("zarr", "zip", "geojson")
_BY_HAND = ("curated", "reviewed")


class ImageFiles:
    """`notes` and `frames` gather what is stored with the labels."""

    def __init__(
        self, job: ImageJob, found: Found, image: Stack, record: Record, cancel: Event | None
    ) -> None:
        self.job, self.found, self.image, self.record = job, found, image, record
        self.cancel = cancel
        self.whole, self.blocks, self.classes = job.targets(found)
        self.notes = [*filter(None, [image.doubt]), *image.notes]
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
            return self.report(target, "skipped", record.details.get("approximate", False))

    def _keep_by_hand(self, target: Path, record: Record, classes: Path) -> FileReport:
        """Measure them. If the job writes another format, it gets a copy that may be replaced."""
        job, is_copied = self.job, target not in (self.whole, self.blocks)
        self.notes = ["Its labels were made or accepted by hand, and are kept."]
        if not (job.measure or is_copied):
            return self._kept(target, record)
        labels: Stack | None = self.stored(target)
        objects = None
        if record.details.get("objects", bool(job.model.splitter)):
            beside = read_record(classes)
            is_paired = beside and (beside.kind, beside.source) == (record.kind, record.source)
            labels, objects = self.stored(classes) if is_paired else None, labels
        if job.measure:
            zero = record.details.get("background") or job.background
            shared = measured_classes(job.model), job.background, zero, self.cancel
            self.frames = measure_reviewed(self.image, labels, objects, *shared)
            status: Status = "reviewed" if record.details.get("seen", True) else "painted"
            self.remember(status, target, labels, objects, classes)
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
        return self.report(self.whole, "skipped")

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

    def stored(self, path: Path) -> Stack:
        labels = read_image(path)
        for role in self.image.label_axes:
            labels = labels.with_axis(role)
        shape = tuple(map(labels.length, self.image.label_axes))
        if shape != self.image.label_shape or len(labels.axes) > len(shape):
            raise ValueError(f"{path} is kept, but does not have the size at which it is solved.")
        return self.image.labelled(labels.transposed(self.image.label_axes).pixels)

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

    def remember(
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

    def report(self, target: Path, status: str, approximate: bool = False) -> FileReport:
        return FileReport.of(self.found, target, status, notes=self.notes, approximate=approximate)


def write_accepted(job: ImageJob, found: Found, accepted: ImageLabels) -> None:
    """Write the labels that a person has accepted, which a run then keeps."""
    image, source = job.read(found)
    if without_ones(accepted.labels.shape) != without_ones(image.label_shape):
        raise ValueError("Its accepted labels do not have the size at which it is solved.")
    details = {"image": image.name, "background": job.background, "seen": accepted.seen}
    record, job = Record("reviewed", source, details), replace(job, format=_ACCEPTED_FORMAT)
    ImageFiles(job, found, image, record, None).write(
        lambda: accepted, accepted.objects is not None
    )
