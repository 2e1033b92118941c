"""Applying a model to an image of any size, block by block, into OME-Zarr.

Each block is solved with a margin around it, which is then dropped. What a block cannot know by
itself comes from the model or, for the distances from the strokes, from one coarse copy.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..cancellation import Cancelled
from ..io.atomic import StrPath, move_into_place, remove
from ..io.labels import label_dtype
from ..segmentation.axes import shape_text
from ..segmentation.coarse import Survey, survey
from ..segmentation.learning import relative_to
from ..segmentation.marks import Marks
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..segmentation.stack import Stack, Window
from ..segmentation.transfer import (
    check_background,
    check_candidate,
    check_transfers,
    stroke_free_note,
    without_background,
)
from ..threads import thread_count
from .layout import BLOCK_BYTES, Layout
from .tasks import Task, run_tasks, usable_memory

MOST_PIXELS = 10**12
MOST_BLOCKS = 1_000_000

_RECEIPTS = "receipts"


@dataclass(frozen=True)
class BlockReport:
    """What `apply_blockwise` did. `resumed` of the `blocks` were kept from an earlier run."""

    output: Path
    names: tuple[str, ...]
    blocks: int
    resumed: int
    block_shape: tuple[int, ...]
    approximate: bool
    notes: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join([f"Wrote {self.output}.", *self.notes])


@dataclass(frozen=True)
class _Job:
    """What the blocks of one time point share."""

    model: Model
    candidates: tuple[int, ...]
    spacing: tuple[float, ...]
    background: int | None
    array: Any
    stored_axes: str
    time: int


@dataclass(frozen=True)
class _Block:
    """A task, small enough to send to a worker. Its parts cover `padded`."""

    job: _Job
    core: Window
    padded: Window
    image: Stack
    scores: Stack | None
    marks: Marks | None
    survey: Survey | None
    receipt: Path

    def __call__(self, cancel: Event | None) -> bool:
        """Solve and store the block; or return False if that was done before."""
        job, pixels = self.job, self.image.read()
        inputs: dict[str, Any] = {
            "spacing": job.spacing,
            "candidates": job.candidates,
            "scribbles": self.marks.dense(self.marks.shape) if self.marks else None,
            "scores": np.moveaxis(self.scores.read(), -1, 0) if self.scores else None,
        }
        coarse = self.survey.context.maps if self.survey else None
        place = self.core, self.padded, job.background
        digest = _digest(pixels, coarse, place, *inputs.values(), *job.model.to_arrays().values())
        if self.receipt.is_file() and self.receipt.read_bytes() == digest:
            return False
        self.receipt.unlink(missing_ok=True)
        context = self.survey.enlarged() if self.survey else None
        labels = job.model.apply(pixels, channel_axis=-1, context=context, cancel=cancel, **inputs)
        labels = without_background(labels[:, *relative_to(self.core, self.padded)], job.background)
        axes = "TC" + self.image.space_axes
        index = dict(
            zip(axes, (slice(job.time, job.time + 1), slice(None), *self.core), strict=True)
        )
        block = Stack([labels[np.newaxis]], axes)
        for role in set(axes) - set(job.stored_axes):
            block = block.take(role, 0)
        stored = block.transposed(job.stored_axes).pixels.astype(job.array.dtype)
        job.array[tuple(index[role] for role in job.stored_axes)] = stored
        self.receipt.write_bytes(digest)
        return True


def apply_blockwise(
    model: Model,
    image: Stack,
    output: StrPath,
    *,
    candidate: int | None = None,
    marks: Marks | None = None,
    scores: Stack | None = None,
    spacing: Sequence[float] | None = None,
    background: int | None = None,
    block: int | None = None,
    memory: float | None = None,
    client: Any = None,
    cancel: Event | None = None,
    progress: Progress | None = None,
) -> BlockReport:
    """Write the labels of the whole `image` into the OME-Zarr folder `output`.

    The work grows in a folder beside `output`, which is renamed at the end. After an
    interruption, a later call keeps each block whose pixels, strokes and model are unchanged.

    Parameters
    ----------
    candidate
        From 0. By default all are written, along the channel axis.
    marks
        The strokes, which hold in every block. Without them a candidate must transfer.
    scores
        A channel for each class, if the model was made with scores.
    spacing
        In the model's unit; by default the image's.
    background
        The class to write as 0.
    block, memory
        The side of a block in pixels, and a limit in bytes.
    client
        A Dask client or scheduler address. Its workers must see the files at the same paths.
    """
    from ..io import ome_zarr

    output = Path(output).resolve()
    unfinished = output.with_name(f"{output.name}.partial")
    if output.suffix.lower() != ".zarr":
        raise ValueError(f"Blocks are written as OME-Zarr: end {output.name} in .ome.zarr.")
    for folder in (output, unfinished):
        ome_zarr.check_replaceable(folder)
    check_size(image)
    check_background(model.classes, background)
    chosen = tuple(range(len(model.names))) if candidate is None else (candidate,)
    for index in chosen:
        check_candidate(len(model.names), index) if marks else check_transfers(model, index)
    steps = tuple(spacing or image.spacing or (1.0,) * len(image.space_axes))
    layout = Layout.plan(model, image.space_shape, steps, block, memory or BLOCK_BYTES)
    count = layout.count * image.length("T")
    at_once = _check_limits(image, layout.count, layout.side, layout.memory(model), memory, client)

    by_time = marks.by_time(image) if marks else {}
    complete = [t for t, m in by_time.items() if len(np.unique(m.values)) == len(model.classes)]
    notes = stroke_free_note(model, chosen) if len(complete) < image.length("T") else []
    if layout.count > 1:
        notes.append(
            f"Solved in {layout.count} overlapping blocks of {shape_text(layout.side)}, so the "
            "result is approximate: it can differ a little from a solve in one piece."
        )
    sizes = {role: image.length(role) for role in image.label_axes}
    sizes |= {"C": len(chosen)} if candidate is None else {}
    chunks = dict(zip(image.space_axes, layout.side, strict=True))
    dtype = label_dtype(min(0, int(model.classes.min())), int(model.classes.max()))
    array, is_new = ome_zarr.open_labels(unfinished, sizes, chunks, dtype)
    receipts = unfinished / _RECEIPTS
    if is_new:
        remove(receipts)
    receipts.mkdir(exist_ok=True)
    stored_axes = ome_zarr.stored_axes("".join(sizes))

    def tasks() -> Iterator[Task]:
        for time in range(image.length("T")):
            frame, strokes = image.take("T", time), by_time.get(time)
            reading = model if time in complete else model.transferable()
            job = _Job(reading, chosen, steps, background, array, stored_axes, time)
            overview = survey(reading, frame, steps, strokes, cancel) if layout.count > 1 else None
            for number, (core, padded) in enumerate(layout.windows()):
                yield _Block(
                    job,
                    core,
                    padded,
                    frame.crop(padded),
                    scores.take("T", time).crop(padded) if scores else None,
                    Marks.of(strokes.dense(layout.shape, padded)) if strokes else None,
                    overview.part(padded) if overview else None,
                    receipts / f"{time}-{number}",
                )

    solved: list[bool] = []

    def on_done(_: int, outcome: Any) -> None:
        if isinstance(outcome, BaseException):
            raise outcome
        solved.append(outcome)
        if progress:
            progress(len(solved) / count, f"Block {len(solved)} of {count}")

    names = tuple(model.names[index] for index in chosen)
    try:
        if progress:
            progress(0.0, "Surveying the image")
        run_tasks(tasks(), on_done, client=client, at_once=at_once, cancel=cancel)
        ome_zarr.finish_labels(unfinished, image, names if candidate is None else (), notes, cancel)
    except (Cancelled, KeyboardInterrupt) as stop:
        stop.add_note(f"{unfinished} keeps the finished blocks; the same job goes on from there.")
        raise
    move_into_place(unfinished, output)
    remove(output / _RECEIPTS)
    resumed = solved.count(False)
    return BlockReport(output, names, count, resumed, layout.side, layout.count > 1, tuple(notes))


def check_size(image: Stack) -> None:
    """Refuse an image beyond the limit, without reading any of it."""
    if prod(image.label_shape) > MOST_PIXELS:
        raise ValueError(
            f"{image.name} ({shape_text(image.shape)}) is beyond the limit of {MOST_PIXELS:,} "
            "pixels: choose a coarser pyramid level (--level) or a region (--region)."
        )


def _check_limits(
    image: Stack, blocks: int, side: Sequence[int], need: int, memory: float | None, client: Any
) -> int:
    """Refuse a job that is too large, or else say how many blocks fit in memory side by side."""
    count, usable = blocks * image.length("T"), usable_memory(memory)
    if count > MOST_BLOCKS:
        raise ValueError(
            f"{image.name} would take {count:,} blocks, and the limit is {MOST_BLOCKS:,}: choose "
            "a coarser pyramid level (--level), a region (--region) or larger blocks (--block)."
        )
    if client is None and need > usable:
        raise MemoryError(
            f"One block of {shape_text(side)} needs about {need / 1e9:.2g} GB with its margin, "
            f"and {usable / 1e9:.2g} GB may be used: allow more memory, or choose smaller blocks "
            "(--block) or a coarser pyramid level (--level)."
        )
    return int(max(1, min(thread_count(), count, usable // need)))


def _digest(*parts: Any) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(repr((part.dtype, part.shape) if is_array else part).encode())
        if is_array:
            digest.update(np.ascontiguousarray(part).data)
    return digest.digest()
