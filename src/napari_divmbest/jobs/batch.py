"""Applying one model, and one candidate's reading, to many images."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path
from threading import Event
from typing import Any

from ..cancellation import Cancelled
from ..errors import describe, parameters_of
from ..io.finding import Found, find_images
from ..memory import usable_memory
from ..outputs import StrPath, check_writable
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..threads import thread_count
from .image_job import FileReport, ImageJob
from .matching import check_background, check_transfers, describe_model
from .tasks import connected, run_tasks, task_memory

_MOST_NAMED = 20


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
    def notes(self) -> list[str]:
        """Each note once, with the images that it concerns."""
        noted = defaultdict(list)
        for file in self.files:
            for note in file.notes:
                noted[note].append(str(file.input))
        every = max(len(self.files) - len(self.failed), _MOST_NAMED)
        return [
            f"{f'All {len(names)} images' if len(names) == every else ', '.join(names)}: {note}"
            for note, names in noted.items()
        ]

    @property
    def text(self) -> str:
        failures = (f"{one.input}: {one.message}" for one in self.failed)
        return "\n".join([self.headline, *failures, *self.notes])


def apply_batch(
    model: Model,
    inputs: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    candidate: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[str] = (),
    level: int = 0,
    background: int | None = None,
    format: str = "tif",
    resume: bool = False,
    overwrite: bool = False,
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
    channels
        Names for each image's channels, in its own order, in place of those in its file.
    format
        "tif", "ome.tif", "ome.zarr" or "png". An image that needs blocks goes into "ome.zarr".
    resume
        Keep the labels that this model made from these very pixels, with these options.
    overwrite
        Replace labels even if they were edited, curated, or made from another image.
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
    images = find_images(list(map(Path, sources)), results=folder)
    if not images:
        raise ValueError(f"There are no images in {', '.join(map(str, sources))}.")
    check_writable(folder)
    job = ImageJob(
        *(model, candidate, describe_model(model), folder, Path.cwd(), axes, spacing, channels),
        *(level, background, format, resume, overwrite, block, memory),
    )
    reports: dict[Found, FileReport] = {}

    def report(fraction: float, text: str) -> None:
        if progress:
            progress((len(reports) + fraction) / len(images), text)

    def record(found: Found, outcome: Any) -> None:
        if isinstance(outcome, BaseException):
            message, parameters = describe(outcome), parameters_of(outcome)
            outcome = FileReport(found.path, None, "failed", message, parameters=parameters)
        if outcome is not None:
            reports[found] = outcome
            report(0, f"Image {len(reports)} of {len(images)}")

    for found, problem in _problems(images, job):
        reports[found] = FileReport(found.path, None, "failed", problem)
    waiting = [found for found in images if found not in reports]
    with connected(client) as cluster:
        share = usable_memory(memory) / thread_count()
        if cluster is not None:
            share = min(memory or inf, task_memory(cluster, cancel, report))
            job = replace(job, memory=share)
        for parent in {(folder / found.name).parent for found in waiting}:
            with suppress(OSError):  # Its images then fail one by one.
                parent.mkdir(parents=True, exist_ok=True)
        # Small images are shared out whole. Each of the rest then has all the threads or workers.
        if len(waiting) > 1:
            tasks = (partial(job.run, found, share=share) for found in waiting)
            run_tasks(tasks, lambda i, end: record(waiting[i], end), client=cluster, cancel=cancel)
        for found in [found for found in waiting if found not in reports]:
            try:
                outcome: Any = job.run(found, cancel, client=cluster, progress=report)
            except Cancelled:
                raise
            except Exception as error:
                outcome = error
            record(found, outcome)
    files = [reports[found] for found in images]
    return BatchReport(candidate, model.names[candidate], Path(output), files)


def _problems(images: Sequence[Found], job: ImageJob) -> Iterator[tuple[Found, str]]:
    """The images that fail before they are read."""
    inputs = {Path(os.path.realpath(found.path)) for found in images if not found.problem}
    for found in images:
        if found.problem:
            yield found, found.problem
        for target in job.targets(found):
            real = Path(os.path.realpath(target))
            if inputs & {real, *real.parents}:
                yield found, f"Writing {target} would change an input: choose another folder."
