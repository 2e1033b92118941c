"""Applying one model, and one candidate's reading, to many images."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from threading import Event
from typing import Any, Final, Literal

from ..cancellation import check_cancelled
from ..errors import USER_ERRORS, describe, parameters_of
from ..io.finding import Found, find_images
from ..io.labels import check_label_path
from ..memory import usable_memory
from ..outputs import StrPath, check_writable
from ..outputs.atomic import sweep
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..threads import thread_count
from .choices import (
    candidate_names,
    check_background,
    check_candidate,
    check_transfers,
    describe_model,
)
from .figures import ImageLabels
from .image_files import write_accepted
from .image_job import ImageJob
from .image_run import run_image
from .matching import Overrides
from .outcomes import BatchReport, FileReport
from .processes import in_processes
from .results import RESULTS_FOLDER, ImageResult, Status, read_results, save_job
from .tasks import connected, outcome_of, run_tasks, task_memory

EXCLUDED: Final = "excluded"

# For a file and the position of an image in it: the labels that a person accepted, or neither.
Review = Callable[[Path, str], ImageLabels | Literal["excluded"] | None]
# For an image that has ended: what is now stored of it, if the batch measures.
Finished = Callable[[Found, ImageResult | None], object]

# Below these, a process does not make up for its start or for its own memory.
_IMAGES_A_PROCESS, _BYTES_A_PROCESS = 20, 5e8


def apply_batch(
    model: Model,
    inputs: StrPath | Iterable[StrPath] | Iterable[Found],
    output: StrPath,
    *,
    candidate: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[str] = (),
    level: int = 0,
    background: int | None = None,
    format: str = "tif",
    class_names: Mapping[int, str] | None = None,
    measure: bool = False,
    review: Review | None = None,
    resume: bool = False,
    overwrite: bool = False,
    block: int | None = None,
    memory: float | None = None,
    client: Any = None,
    processes: bool = False,
    cancel: Event | None = None,
    progress: Progress | None = None,
    finished: Finished | None = None,
) -> BatchReport:
    """Write `NAME_labels.tif` into the folder `output` for each image. A bad file stops nothing.

    If the model separates objects, those are the labels, and `NAME_classes.tif` has their classes.

    Parameters
    ----------
    inputs
        Images, time series, OME-Zarr plates, or folders, whose tree is repeated in `output`.
        Or what `find_images` has found.
    candidate
        From 0; by default the first that needs no strokes. One that does is refused: see
        `Model.transferable`.
    axes, spacing, level
        Roles and a pixel size in micrometres in place of each file's own, and the pyramid level.
    channels
        Names for each image's channels, in its own order, in place of those in its file.
    format, class_names
        An ending of `io.LABEL_FORMATS` without its dot, and names in place of the model's own.
        An image that needs blocks goes into "ome.zarr".
    measure
        Also solve the other candidates, and keep each image's figures, objects and thumbnail for
        `write_tables` and `read_results`.
    review
        Says of each image whether it is `EXCLUDED`, or gives the `ImageLabels` that stand in.
        Without it, the earlier review of this `output` holds.
    resume
        Keep the labels that this model made from these very pixels, with these options.
    overwrite
        Replace labels even if they were edited, curated, or made from another image.
    processes
        Share many images among processes, which is quicker than threads. A script must then do
        its work under `if __name__ == "__main__":`.
    finished
        Called as each image ends, perhaps on another thread.
    background, block, memory, client
        As for `apply_blockwise`.
    """
    if model.needs_scores:
        raise ValueError("This model was made with scores, so it cannot work on an image alone.")
    if model.splitter:
        candidate, background = candidate or 0, int(model.classes[0])
        check_candidate(len(model.object_names), candidate)
    else:
        if candidate is None:
            candidate = model.transfers.index(True) if any(model.transfers) else 0
        check_transfers(model, candidate)
    check_background(model.classes, background)
    check_label_path(f"labels.{format}")
    folder = Path(output).resolve()
    if folder.is_file() or folder.suffix.lower() in (".tif", ".tiff", ".png", ".zarr"):
        raise ValueError(f"The output must be a folder for the labels, not {output}.")
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    images = [one for one in given if isinstance(one, Found)]
    sources = [Path(one) for one in given if not isinstance(one, Found)]
    if not images and not any(source.exists() for source in sources):
        raise FileNotFoundError(f"{', '.join(map(str, sources)) or 'The input'} does not exist.")
    images += find_images(sources, results=folder)
    if not images:
        raise ValueError(f"There are no images in {', '.join(map(str, sources))}.")
    check_writable(folder)
    job = ImageJob(
        model=model,
        candidate=candidate,
        details=describe_model(model),
        overrides=Overrides(axes, spacing, channels, level),
        folder=folder,
        working_folder=Path.cwd(),
        background=background,
        format=format,
        class_names=class_names or model.class_names,
        measure=measure,
        resume=resume,
        overwrite=overwrite,
        block=block,
        memory=memory,
    )
    batch = _Batch(job, images, progress, finished)
    batch.sort_out(review, sources, cancel)
    if measure:
        options = {"candidate": candidate, **asdict(job.overrides), "background": background}
        options |= {"format": format, "block": block, "class_names": dict(job.class_names)}
        with suppress(BlockingIOError):  # Jobs that share a folder may start together.
            save_job(folder, model, options)
    with connected(client) as cluster:
        batch.run(cluster, processes, cancel)
    files = [batch.reports[found] for found in images]
    return BatchReport(candidate, candidate_names(model)[candidate], Path(output), files)


@dataclass
class _Batch:
    job: ImageJob
    images: Sequence[Found]
    progress: Progress | None
    finished: Finished | None
    reports: dict[Found, FileReport] = field(default_factory=dict)
    accepted: set[Found] = field(default_factory=set)

    @property
    def waiting(self) -> list[Found]:
        return [found for found in self.images if found not in self.reports]

    def sort_out(
        self, review: Review | None, sources: Sequence[Path], cancel: Event | None
    ) -> None:
        """Deal with the images that are excluded, accepted, or fail before they are read."""
        job = self.job
        inputs = {Path(os.path.realpath(one.path)) for one in self.images if not one.problem}
        excluded = self._excluded_earlier(sources)
        for folder in {Path(RESULTS_FOLDER), *(found.name.parent for found in self.images)}:
            sweep(job.folder / folder)
        for found in self.images:
            check_cancelled(cancel)
            try:
                verdict = review(found.path, found.position) if review else None
                if verdict == EXCLUDED or (review is None and found in excluded):
                    self._end(
                        found, FileReport.of(found, None, "skipped", notes=["It is excluded."])
                    )
                    continue
                if found.problem:
                    raise ValueError(found.problem)
                for target in job.targets(found):
                    real = Path(os.path.realpath(target))
                    if inputs & {real, *real.parents}:
                        raise ValueError(
                            f"Writing {target} would change an input: choose another folder."
                        )
                # Now, or an image that fails could remove a folder that another is about to use.
                (job.folder / found.name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(verdict, ImageLabels):
                    write_accepted(job, found, verdict)
                    self.accepted.add(found)
            except USER_ERRORS as error:
                self._end(found, error)

    def run(self, cluster: Any, processes: bool, cancel: Event | None) -> None:
        """Small images are shared out whole. Each of the rest then has all threads or workers."""
        share = usable_memory(self.job.memory) / thread_count()
        if cluster is not None:
            share = min(self.job.memory or inf, task_memory(cluster, cancel, self._report))
            self.job = replace(self.job, memory=share)
        if len(waiting := self.waiting) > 1:
            count = min(thread_count(), len(waiting) // _IMAGES_A_PROCESS)
            is_light = self.job.model.settings.features != "deep" and share > _BYTES_A_PROCESS
            run = partial(run_image, self.job, share=share)
            is_shared = processes and cluster is None and is_light and count > 1
            with (
                in_processes(run, count, thread_count()) if is_shared else nullcontext(run) as each
            ):
                run_tasks(
                    (partial(each, found, found in self.accepted) for found in waiting),
                    lambda index, outcome: self._end(waiting[index], outcome),
                    client=cluster,
                    cancel=cancel,
                )
        run = partial(run_image, self.job, client=cluster, progress=self._report)
        for found in self.waiting:
            self._end(found, outcome_of(partial(run, found, found in self.accepted), cancel))

    def _excluded_earlier(self, sources: Sequence[Path]) -> set[Found]:
        """It also forgets the images that have since been taken out of the `sources`."""
        job, roots = self.job, [source.resolve() for source in sources]
        known = {(job.result(one, "failed").image, one.position): one for one in self.images}
        excluded = set()
        for result in read_results(job.folder):
            found, path = (
                known.get((result.image, result.position)),
                (job.folder / result.image).resolve(),
            )
            if found and result.status == "excluded":
                excluded.add(found)
            elif not found and any(map(path.is_relative_to, roots)) and not path.exists():
                result.forget(job.folder)
        return excluded

    def _end(self, found: Found, outcome: Any) -> None:
        if outcome is None:
            return
        is_taken = isinstance(outcome, BlockingIOError)  # by a job that will store its result
        if isinstance(outcome, BaseException):
            reason = {"message": describe(outcome), "parameters": parameters_of(outcome)}
            outcome = FileReport.of(found, None, "failed", **reason)
        self.reports[found] = outcome
        result = self._store(found, outcome) if self.job.measure and not is_taken else None
        if self.finished:
            self.finished(found, result)
        self._report(0, f"Image {len(self.reports)} of {len(self.images)}")

    def _store(self, found: Found, report: FileReport) -> ImageResult | None:
        """Note a failure or an exclusion. A success has stored its result, and ends such a note."""
        job, message = self.job, self._without_folders(report.message, found)
        status: Status = "failed" if report.status == "failed" else "excluded"
        note = job.result(found, status, message=message)
        with suppress(BlockingIOError):
            note.forget(job.folder) if report.output else note.save(job.folder)
        if report.output is None:
            return note
        labels = report.output.relative_to(job.folder).as_posix()
        return replace(note, labels=labels).saved(job.folder)

    def _without_folders(self, message: str, found: Found) -> str:
        """Tables are shared, and a whole path names the user."""
        path = self.job.working_folder / found.path
        for folder in (self.job.folder, path.parent, path.resolve().parent, found.path.parent):
            if folder.name:
                message = message.replace(f"{folder}{os.sep}", "")
        return message

    def _report(self, fraction: float, text: str) -> None:
        if self.progress:
            self.progress((len(self.reports) + fraction) / len(self.images), text)
