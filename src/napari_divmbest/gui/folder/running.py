"""A project's images as a batch, and what its folder of results says of them."""

from collections.abc import Callable, Iterable
from os.path import normpath
from pathlib import Path
from typing import Any

from ...io.finding import CLASSES_ENDING, LABELS_ENDING, Found, without_suffixes
from ...io.project.records import Saved, Work
from ...jobs.batch import EXCLUDED, apply_batch
from ...jobs.choices import describe_model
from ...jobs.outcomes import BatchReport
from ...jobs.results import ImageResult, read_results
from ...outputs import read_record
from ..runner import Run
from ..state.classes import Classes
from ..state.predicting import standing_in, unpacked
from ..state.review import Outcome, State, address_of, found_of, key_of, stands_in

_STATES = {
    "predicted": State.PREDICTED,
    "painted": State.TAUGHT,
    "reviewed": State.ACCEPTED,
    "excluded": State.EXCLUDED,
    "failed": State.FAILED,
}


def run_batch(
    saved: Saved,
    classes: Classes,
    cluster: str,
    finished: Callable[[str, Outcome], object],
    run: Run,
) -> BatchReport:
    """What this model has already written is kept, so a run goes on where it stopped."""
    batch = saved.batch
    assert batch.model is not None
    assert batch.output is not None
    model, works = unpacked(batch.model), _by_address(saved.images)

    def review(path: Path, position: str) -> Any:
        if (work := works[path, position]).is_excluded:
            return EXCLUDED
        return standing_in(batch, model, work, classes, run.cancel) if stands_in(work) else None

    def on_finished(found: Found, result: ImageResult | None) -> None:
        if result is not None:
            finished(works[found.path, found.position].id, _outcome(result, classes))

    return apply_batch(
        model,
        list(filter(None, map(found_of, works.values()))),
        batch.output,
        candidate=batch.candidate,
        axes=batch.axes,
        spacing=batch.spacing,
        channels=batch.channels,
        level=batch.level,
        format=batch.format,
        block=batch.block,
        background=classes.background if classes.background in model.classes else None,
        class_names=classes.names,
        measure=True,
        resume=True,
        review=review,
        finished=on_finished,
        client=cluster.strip() or None,
        cancel=run.cancel,
        progress=run.progress,
    )


def withdraw(output: Path, was: dict[str, bool], now: dict[str, bool]) -> None:
    """Forget images that have left the list, and take back labels that are no longer accepted."""
    if all(key in now and now[key] >= is_own for key, is_own in was.items()):
        return
    for result in read_results(output):
        key = key_of(result.file, result.position)
        if key in was and key not in now:
            result.forget(output)
        elif was.get(key) and not now[key]:
            for path in {output / name for name in (result.labels, result.objects) if name}:
                if (record := read_record(path)) and record.kind == "reviewed" and path.is_file():
                    path.unlink()


def read_outcomes(saved: Saved, classes: Classes) -> dict[str, Outcome]:
    """By the images' ids. What another model predicted counts as not run."""
    batch, works, outcomes = saved.batch, _by_address(saved.images), {}
    if batch.model is None or batch.output is None:
        return {}
    made = describe_model(unpacked(batch.model))["model"], batch.candidate + 1
    output = batch.output.resolve()
    for result in read_results(output):
        path = Path(normpath(f"{output}/{result.image}"))  # Resolving each is slow.
        work = works.get((path, result.position))
        work = work or works.get(((output / result.image).resolve(), result.position))
        if result.status == "predicted":
            is_valid = (result.made["model"], result.made["candidate"]) == made
        else:  # Labels that this project wrote count only while it has them.
            is_own = batch.written.get(key_of(result.file, result.position))
            is_valid = result.labels is None or not is_own or bool(work and stands_in(work))
        if work and is_valid:
            outcomes[work.id] = _outcome(result, classes)
    return outcomes


def found_in(output: Path, result: ImageResult) -> Found:
    """The image of a result, under the name that its batch gave it."""
    name = without_suffixes(Path(result.file)) / result.position
    if result.labels:
        stems = (result.labels.rpartition(f"{end}.")[0] for end in (LABELS_ENDING, CLASSES_ENDING))
        name = Path(max(stems, key=len))
    return Found((output / result.image).resolve(), Path(result.file), result.position, name)


def _by_address(works: Iterable[Work]) -> dict[tuple[Path, str], Work]:
    return {address: work for work in works if work.listing and (address := address_of(work))}


def _outcome(result: ImageResult, classes: Classes) -> Outcome:
    """Its text is of the first time point: the count of objects, or else each class's share."""
    figures = result.times[0].figures if result.times else {}
    counted = [index for index, value in enumerate(result.classes) if value != result.background]
    text = result.message
    if result.objects and "count" in figures:
        count = sum(round(figures["count"][index][0]) for index in counted)
        text = f"{count} object{'s' * (count != 1)}"
    elif "fraction" in figures:
        names = [classes.names.get(value, f"class {value}") for value in result.classes]
        text = ", ".join(f"{names[i]} {figures['fraction'][i][0]:.0%}" for i in counted)
    return Outcome(_STATES[result.status], text, result.doubt, result)
