"""Applying a model to an image of any size, block by block, into OME-Zarr.

Each block is read with a margin around it, which is then dropped. It is read twice: for the survey
of the whole image on a coarse grid, and to be solved in agreement with that.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from math import inf, prod
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..cancellation import Cancelled
from ..errors import settled_by
from ..evidence.cues.weighed import weighed
from ..io.labels import label_dtype
from ..io.legend import Legend
from ..memory import usable_memory
from ..objects.edits import Edit
from ..objects.splitter import OUTLINED
from ..outputs import Record, StrPath, claim
from ..segmentation.axes import shape_text
from ..segmentation.fingerprints import fingerprint
from ..segmentation.frames import Frame, distrust_notes, frames, require_most_trusted
from ..segmentation.marks import Marks
from ..segmentation.model import Model
from ..segmentation.outlook import Outlook, is_too_wide
from ..segmentation.segmenter import Progress
from ..segmentation.stack import Stack
from ..segmentation.survey import Sketch, Survey
from ..threads import thread_count
from .block_tasks import Block, BlockJob
from .choices import check_background, check_candidate, check_transfers, describe_model
from .layout import BLOCK_BYTES, Tiling
from .tasks import Task, connected, run_tasks, task_memory
from .unfinished import Unfinished

MOST_PIXELS = 10**12
MOST_BLOCKS = 1_000_000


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
    untrusted: tuple[int, ...] = ()  # time points, from 0

    @property
    def text(self) -> str:
        return " ".join([f"Wrote {self.output}.", *self.notes])


def apply_blockwise(
    model: Model,
    image: Stack,
    output: StrPath,
    *,
    candidate: int | None = None,
    marks: Marks | None = None,
    is_taught_image: bool = True,
    scores: Stack | None = None,
    spacing: Sequence[float] | None = None,
    background: int | None = None,
    legend: Legend | None = None,
    objects: bool | None = None,
    edits: Sequence[Edit] = (),
    block: int | None = None,
    memory: float | None = None,
    overwrite: bool = False,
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
    is_taught_image
        False if the marks only correct a model of other images, so that exposure is levelled.
    scores
        A channel for each class, if the model was made with scores.
    spacing
        In the model's unit; by default the image's.
    background
        The class to write as 0.
    legend
        The classes' names and colours, for viewers.
    objects
        Whether to write numbered objects and not classes; by default, if the model was taught
        with them. They pass its filters, and keep one number across seams and through time.
    edits
        Corrections to the objects, made before they are filtered. In a series, time comes first.
    block, memory
        The side of a block in pixels, and a limit in bytes.
    overwrite
        Replace our earlier labels at `output` even if they were edited or are of another image.
    client
        A Dask client or scheduler address. Its workers must see the files at the same paths.
    """
    from ..io import ome_zarr

    if Path(output).suffix.lower() != ".zarr":
        raise ValueError(f"Blocks are written as OME-Zarr: end {Path(output).name} in .ome.zarr.")
    check_size(image)
    check_background(model.classes, background)
    objects = model.splitter is not None if objects is None else objects
    known = model.object_names if objects else model.names
    chosen = tuple(range(len(known))) if candidate is None else (candidate,)
    for index in chosen:
        check_candidate(len(known), index) if marks or objects else check_transfers(model, index)
    outlines = range(min(len(model.names), OUTLINED))  # the classes that objects are sought in
    if objects and not marks:
        model = model.transferable()
    steps = tuple(spacing or image.spacing or (1.0,) * len(image.space_axes))
    with ExitStack() as held:
        connection = held.enter_context(connected(client))
        if connection is not None:
            memory = min(memory or inf, task_memory(connection, cancel, progress))
        layout = Tiling.plan(model, image.space_shape, steps, block, memory or BLOCK_BYTES)
        count = layout.count * image.length("T")
        at_once = _check_limits(image, layout, layout.memory(model), memory, connection)
        details = {"image": image.name, "approximate": layout.count > 1, **describe_model(model)}
        record = Record("segmented", fingerprint(image.pixels), details)
        target = held.enter_context(claim(output, record, overwrite=overwrite, inputs=image.files))
        unfinished = Unfinished.beside(target)

        notes: list[str] = []
        if layout.count > 1:
            notes.append(
                f"Solved in {layout.count} overlapping blocks of {shape_text(layout.side)}, so the "
                "result is approximate: it can differ a little from a solve in one piece."
            )
        sizes = {role: image.length(role) for role in image.label_axes}
        sizes |= {"C": len(chosen)} if candidate is None else {}
        chunks = dict(zip(image.space_axes, layout.side, strict=True))
        dtype = label_dtype(min(0, int(model.classes.min())), int(model.classes.max()))
        array = unfinished.open(sizes, chunks, np.uint32 if objects else dtype)
        stored_axes = ome_zarr.stored_axes("".join(sizes))

        doubts: dict[int, str] = {}

        def job_for(frame: Frame) -> BlockJob:
            solved = frame.candidates(model, outlines if objects else chosen)
            shared = steps, background, array, stored_axes, layout.margin
            levelled = model.with_colours(model.calibration.colour_space)
            if not (marks and is_taught_image) or "T" in image.axes:
                is_whole = layout.count == 1
                seen = model.level(
                    frame.read()[0] if is_whole else frame.sample(), is_whole=is_whole
                )
                if seen.doubt:
                    doubts[frame.time] = seen.doubt
                if not marks:
                    require_most_trusted(doubts, image.length("T"))
                levelled = model if is_whole else model.with_colours(seen.space)
            return BlockJob(levelled, solved, *shared, chosen if objects else None)

        def blocks(frame: Frame, job: BlockJob) -> Iterator[Block]:
            for number, (core, padded) in enumerate(layout.windows()):
                receipt = unfinished.receipts / f"{frame.time}-{number}"
                yield Block(job, core, padded, frame.crop(padded), receipt)

        names = tuple(known[index] for index in chosen)
        run = _Run(layout, count, connection, at_once, cancel, progress)
        jobs = [(frame, job_for(frame)) for frame in frames(image, marks, scores, cancel)]
        notes += distrust_notes(doubts, len(jobs))
        try:
            if layout.count == 1:
                run.solve((block for frame, job in jobs for block in blocks(frame, job)), None)
            else:
                for frame, job in jobs:
                    run.solve(blocks(frame, job), run.survey(blocks(frame, job), job))
            if objects:
                from .block_objects import write_objects  # SciPy is slow to import

                write_objects(
                    [(frame, [*blocks(frame, job)]) for frame, job in jobs], edits, cancel
                )
            stored_names = names if candidate is None else ()
            legend = Legend(are_objects=True) if objects else legend
            ome_zarr.finish_labels(unfinished.path, image, stored_names, notes, cancel, legend)
        except (Cancelled, KeyboardInterrupt) as stop:
            stop.add_note(
                f"{unfinished.path} keeps the finished blocks; the same job goes on from there."
            )
            raise
        unfinished.publish()
    done = count, run.resumed, layout.side, layout.count > 1
    return BlockReport(target.path, names, *done, tuple(notes), tuple(doubts))


@dataclass
class _Run:
    """The passes over the blocks, and how far they have come."""

    layout: Tiling
    count: int  # of blocks, over all time points
    client: Any
    at_once: int
    cancel: Event | None
    progress: Progress | None
    sketched: int = 0
    solved: int = 0
    resumed: int = 0

    def survey(self, blocks: Iterable[Block], job: BlockJob) -> Survey | Outlook | None:
        shape, cell, model = self.layout.shape, self.layout.cell, job.model
        if job.is_weighed:
            if is_too_wide(model, job.candidates, shape, job.spacing):
                self.sketched += self.layout.count
                return None
            cell = weighed(model.cues).cell(shape, model.steps(job.spacing))
        corners = [[side.start for side in core] for core, _ in self.layout.windows()]
        whole: Sketch = {}

        def paste(index: int, sketch: Sketch) -> None:
            corner = np.floor_divide(corners[index], cell)
            for name, part in sketch.items():
                if name not in whole:
                    whole[name] = np.zeros((len(part), *-(-np.array(shape) // cell)), part.dtype)
                whole[name][:, *map(slice, corner, corner + part.shape[1:])] += part
            self.sketched += 1
            self._report(f"Surveying block {self.sketched} of {self.count}")

        self._run((partial(block.sketch, cell) for block in blocks), paste)
        kind = Outlook if job.is_weighed else Survey
        return kind.of(model, job.candidates, whole, shape, job.spacing, cell, self.cancel)

    def solve(self, blocks: Iterable[Block], survey: Survey | Outlook | None) -> None:
        def count(_: int, is_new: bool) -> None:
            self.solved += 1
            self.resumed += not is_new
            self._report(f"Block {self.solved} of {self.count}")

        tasks = (partial(block.solve, survey and survey.part(block.padded)) for block in blocks)
        self._run(tasks, count)

    def _run(self, tasks: Iterable[Task], take: Callable[[int, Any], None]) -> None:
        def on_done(index: int, outcome: Any) -> None:
            if isinstance(outcome, BaseException):
                raise outcome
            take(index, outcome)

        run_tasks(tasks, on_done, client=self.client, at_once=self.at_once, cancel=self.cancel)

    def _report(self, text: str) -> None:
        if self.progress:
            passes = 1 + (self.layout.count > 1)
            self.progress((self.sketched + self.solved) / (passes * self.count), text)


def check_size(image: Stack) -> None:
    """Refuse an image beyond the limit, without reading any of it."""
    if prod(image.label_shape) > MOST_PIXELS:
        message = (
            f"{image.name} ({shape_text(image.shape)}) is beyond the limit of {MOST_PIXELS:,} "
            "pixels: choose a coarser pyramid level or a region."
        )
        raise settled_by(ValueError(message), "level", "region")


def _check_limits(
    image: Stack, layout: Tiling, need: int, memory: float | None, client: Any
) -> int:
    """Refuse a job that is too large, or else say how many blocks fit in memory side by side."""
    count = layout.count * image.length("T")
    usable = usable_memory(memory) if client is None else memory or inf
    if count > MOST_BLOCKS:
        message = (
            f"{image.name} would take {count:,} blocks, and the limit is {MOST_BLOCKS:,}: choose "
            "a coarser pyramid level, a region or larger blocks."
        )
        raise settled_by(ValueError(message), "level", "region", "block")
    if need > usable:
        message = (
            f"One block of {shape_text(layout.side)} needs about {need / 1e9:.2g} GB with its "
            f"margin, and {usable / 1e9:.2g} GB may be used{' by a worker' * bool(client)}: allow "
            "more memory, or choose smaller blocks or a coarser pyramid level."
        )
        raise settled_by(MemoryError(message), "memory", "block", "level")
    return int(max(1, min(thread_count(), count, usable // need)))
