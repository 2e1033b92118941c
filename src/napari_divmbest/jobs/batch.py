"""Applying one model, and one candidate's reading, to many images."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..cancellation import Cancelled
from ..errors import describe
from ..io.atomic import StrPath, check_writable, remove_unfinished
from ..io.contents import Contents
from ..io.finding import find_images
from ..io.images import as_image, read_contents
from ..io.labels import is_earlier_result, write_labels
from ..memory import usable_memory
from ..segmentation.axes import possible_axes
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..segmentation.series import frame_memory
from ..segmentation.stack import Stack
from ..threads import thread_count
from .blocks import apply_blockwise
from .matching import (
    check_background,
    check_transfers,
    spacing_for,
    with_channels_of,
    without_background,
)
from .tasks import connected, run_tasks

_ENDING = "_labels"


@dataclass(frozen=True)
class FileReport:
    """What became of one image. `message` says why it failed."""

    input: Path
    output: Path | None
    status: Literal["done", "skipped", "failed"]
    message: str = ""
    notes: Sequence[str] = ()
    approximate: bool = False


@dataclass(frozen=True)
class BatchReport:
    candidate: int
    name: str
    output: Path
    files: Sequence[FileReport]

    @property
    def failed(self) -> list[FileReport]:
        return [file for file in self.files if file.status == "failed"]

    @property
    def headline(self) -> str:
        counts = Counter(file.status for file in self.files)
        others = "".join(f", {counts[s]} {s}" for s in ("skipped", "failed") if counts[s])
        where = f" The labels are in {self.output}." if len(self.failed) < len(self.files) else ""
        title = f"Candidate {self.candidate + 1} ({self.name})"
        return f"{title}: {counts['done']} done{others}.{where}"

    @property
    def text(self) -> str:
        return "\n".join([self.headline, *(f"{one.input}: {one.message}" for one in self.failed)])


def apply_batch(
    model: Model,
    inputs: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    candidate: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    level: int = 0,
    background: int | None = None,
    format: str = "tif",
    resume: bool = False,
    block: int | None = None,
    memory: float | None = None,
    client: Any = None,
    cancel: Event | None = None,
    progress: Progress | None = None,
) -> BatchReport:
    """Write `NAME_labels.tif` into the folder `output` for each image. A bad file stops nothing.

    Parameters
    ----------
    inputs
        Images, time series, OME-Zarr plates, or folders, whose tree is repeated in `output`.
    candidate
        From 0; by default the first that needs no strokes. One that does is refused: see
        `Model.transferable`.
    axes, spacing, level
        Roles and a pixel size in micrometres in place of each file's own, and the pyramid level.
    format
        "tif", "ome.tif", "ome.zarr" or "png". An image that needs blocks goes into "ome.zarr".
    resume
        Skip the images whose labels exist.
    background, block, memory, client
        As for `apply_blockwise`.
    """
    if model.needs_scores:
        raise ValueError("This model was made with scores, so it cannot work on an image alone.")
    if candidate is None:
        candidate = model.transfers.index(True) if any(model.transfers) else 0
    check_transfers(model, candidate)
    check_background(model.classes, background)
    folder = Path(output).resolve()
    if folder.is_file() or folder.suffix.lower() in (".tif", ".tiff", ".png", ".zarr"):
        raise ValueError(f"The output must be a folder for the labels, not {output}.")
    sources = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not any(Path(source).exists() for source in sources):
        raise FileNotFoundError(f"{', '.join(map(str, sources)) or 'The input'} does not exist.")
    names = find_images(list(map(Path, sources)), skipped=folder)
    if not names:
        raise ValueError(f"There are no images in {', '.join(map(str, sources))}.")
    plan = {source: folder / name for source, name in names.items()}
    check_writable(folder)
    job = _Job(model, candidate, axes, spacing, level, background, format, block, memory)
    reports: dict[Path, FileReport] = {}
    inputs_by_path = {source.resolve() for source in plan}
    for source, stem in plan.items():
        targets = [job.target(stem, kind) for kind in (format, "ome.zarr")]
        if clash := [t for t in targets if inputs_by_path & {t.resolve(), *t.resolve().parents}]:
            message = f"Writing {clash[0]} would change an input: choose another output folder."
            reports[source] = FileReport(source, None, "failed", message)
        elif resume and (finished := [target for target in targets if target.exists()]):
            reports[source] = FileReport(source, finished[0], "skipped")
        elif targets[0].is_file() and not is_earlier_result(targets[0]):
            message = (
                f"{targets[0]} was saved by another program: move it, or choose another folder."
            )
            reports[source] = FileReport(source, None, "failed", message)

    def report(fraction: float, text: str) -> None:
        if progress:
            progress((len(reports) + fraction) / len(plan), text)

    def record(source: Path, outcome: Any) -> None:
        if isinstance(outcome, BaseException):
            outcome = FileReport(source, None, "failed", describe(outcome))
        if outcome is not None:
            reports[source] = outcome
            report(0, f"Image {len(reports)} of {len(plan)}")

    with connected(client) as cluster:
        # Small images are shared out whole. Each of the rest then has all the threads or workers.
        waiting = [source for source in plan if source not in reports]
        if len(waiting) > 1:
            tasks = (partial(job.run_if_small, one, one.resolve(), plan[one]) for one in waiting)
            run_tasks(tasks, lambda i, end: record(waiting[i], end), client=cluster, cancel=cancel)
        for source in [source for source in waiting if source not in reports]:
            try:
                image = job.read(source)
                record(source, job.run(source, image, plan[source], cluster, cancel, report))
            except Cancelled:
                raise
            except Exception as error:
                record(source, error)
    if client is not None:
        remove_unfinished(job.target(stem, format) for stem in plan.values())
    files = [reports[source] for source in plan]
    return BatchReport(candidate, model.names[candidate], Path(output), files)


@dataclass(frozen=True)
class _Job:
    model: Model
    candidate: int
    axes: str | None
    spacing: Sequence[float] | None
    level: int
    background: int | None
    format: str
    block: int | None
    memory: float | None

    def target(self, stem: Path, kind: str) -> Path:
        return stem.with_name(f"{stem.name}{_ENDING}.{kind}")

    def read(self, path: Path) -> Stack:
        contents = read_contents(path)
        image = as_image(contents, path.name, self.axes)
        has_the_channels = image.with_channels(self.model.channel_names) is not image
        if image.doubt and not has_the_channels and (axes := self._axes_that_suit(contents)):
            doubt = f"Its axes are not named, and were taken as {axes} to suit the model."
            image = replace(as_image(contents, path.name, axes), doubt=doubt)
        if len(image.space_axes) < self.model.ndim and 1 in contents.levels[0].shape:
            image = image.with_axis("Z")
        if self.spacing:
            image = image.with_spacing(self.spacing, "micrometer")
        return with_channels_of(self.model, image.at_level(self.level))

    def run_if_small(
        self, source: Path, path: Path, stem: Path, cancel: Event | None
    ) -> FileReport | None:
        image = self.read(path)
        if self.block or self._memory(image) > usable_memory(self.memory) / thread_count():
            return None
        return self.run(source, image, stem, None, cancel, None)

    def run(
        self,
        source: Path,
        image: Stack,
        stem: Path,
        client: Any,
        cancel: Event | None,
        progress: Progress | None,
    ) -> FileReport:
        spacing, notes = spacing_for(self.model, image)
        notes = [*filter(None, [image.doubt]), *image.notes, *notes]
        need, usable = self._memory(image), usable_memory(self.memory)
        if self.block or need > usable:
            blocks = apply_blockwise(
                self.model,
                image,
                self.target(stem, "ome.zarr"),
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
            return FileReport(source, blocks.output, "done", "", notes, blocks.approximate)
        count, done = image.length("T"), []
        labels = image.labelled(np.empty(image.label_shape, self.model.classes.dtype))

        def on_done(time: int, outcome: Any) -> None:
            if isinstance(outcome, BaseException):
                raise outcome
            labels.take("T", time).pixels[...] = outcome
            done.append(time)
            if progress and count > 1:
                progress(len(done) / count, f"{image.name}: time point {len(done)} of {count}")

        tasks = (partial(self._solve, image.take("T", time), spacing) for time in range(count))
        at_once = int(min(thread_count(), count, usable // need))
        run_tasks(tasks, on_done, client=client, at_once=at_once, cancel=cancel)
        if labels.pixels.min() == labels.pixels.max():
            notes.append("It is all one class. Do its intensities match the scribbled image's?")
        write_labels(target := self.target(stem, self.format), labels.pixels, image)
        return FileReport(source, target, "done", "", notes)

    def _solve(self, frame: Stack, spacing: Sequence[float], cancel: Event | None) -> NDArray[Any]:
        options: dict[str, Any] = {"spacing": spacing, "candidates": [self.candidate]}
        labels = self.model.apply(frame.read(), channel_axis=-1, cancel=cancel, **options)
        return without_background(labels[0], self.background)

    def _memory(self, image: Stack) -> int:
        labels = 2 * prod(image.label_shape) * self.model.classes.itemsize
        return labels + frame_memory(image, len(self.model.classes), self.model.settings)

    def _axes_that_suit(self, contents: Contents) -> str | None:
        shape = contents.levels[0].shape
        for axes in possible_axes(shape, contents.labels):
            channels = shape[axes.index("C")] if "C" in axes else 1
            if (channels, 2 + ("Z" in axes)) == (self.model.channels, self.model.ndim):
                return axes
        return None
