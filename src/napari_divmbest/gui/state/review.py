"""The images of a folder: listing them, the state of each, and which of them teach."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count, islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from ...arrays import spread_indices
from ...io.finding import Found, without_suffixes
from ...io.project.packed import Packed
from ...io.project.records import CLASSES, OBJECTS, Listing, Result, Work
from .classes import Classes
from .project import Project, unpredicted

_MOST_TEACHERS = 24


class State(Enum):
    """In the order in which images most need a look."""

    FAILED = "failed"
    PREDICTED = "predicted"
    NOT_RUN = "not run"
    TAUGHT = "taught"
    ACCEPTED = "accepted"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class Outcome:
    """What a run made of an image. `text` has its main figures, or why it failed."""

    state: State
    text: str = ""
    doubt: float | None = None
    result: Any = None


def state_of(work: Work, outcome: Outcome | None) -> State:
    if work.is_excluded:
        return State.EXCLUDED
    if is_reviewed(work):
        return State.ACCEPTED if accepted_of(work) else State.TAUGHT
    return outcome.state if outcome and outcome.state is not State.EXCLUDED else State.NOT_RUN


def by_doubt(works: Iterable[Work], outcomes: Mapping[str, Outcome]) -> list[Work]:
    def rank(work: Work) -> tuple[int, float]:
        outcome = outcomes.get(work.id)
        state = state_of(work, outcome)
        doubt = outcome.doubt if outcome and state is State.PREDICTED else None
        return list(State).index(state), -(doubt or 0)

    return sorted(works, key=rank)


def accepted_of(work: Work) -> list[Result]:
    """Its objects and its classes, the later accepted first."""
    accepted = [result.id for kind in (OBJECTS, CLASSES) if (result := work.accepted(kind))]
    return [result for result in reversed(work.results) if result.id in accepted]


def is_reviewed(work: Work) -> bool:
    """Whether it has labels of the user's making, which no later model changes."""
    return work.is_touched and bool(accepted_of(work) or replace(work, results=()).is_touched)


def stands_in(work: Work) -> bool:
    """Whether its labels take the model's place. Strokes in a region of an image only teach."""
    is_corrected = accepted_of(work) or work.mixes or work.edits or work.object_edits
    return is_reviewed(work) and bool(is_corrected or work.is_predicted or not work.box)


def teachers(works: Iterable[Work]) -> list[Work]:
    """All that were painted on, and as many of the others as there is room for, evenly spread."""
    reviewed = [work for work in works if is_reviewed(work) and not work.is_excluded]
    painted = [work for work in reviewed if work.strokes or work.mixes or work.edits]
    rest = [work for work in reviewed if not (work.strokes or work.mixes or work.edits)]
    room = _MOST_TEACHERS - len(painted)
    return painted + [rest[i] for i in (spread_indices(len(rest), room) if room > 0 else ())]


def take_model(project: Project, model: Packed, **options: Any) -> None:
    """From now on, unreviewed images get their candidates from this model."""
    project.leaving.emit()
    with project.changed.blocked():
        project.change_batch(model=model, **options)
        for work in list(project.images.values()):
            if work.listing and not is_reviewed(work):
                axes = work.axes if work.pictures else project.batch.axes
                project.put(replace(unpredicted(work), axes=axes))
    project.changed.emit()


def take_classes(
    project: Project, values: Sequence[int], names: Mapping[int, str], background: int | None
) -> None:
    """Those of a model that was taught elsewhere. Classes that are in use keep their names."""
    classes = project.classes.including(values)
    if not any(work.is_touched for work in project.images.values()):
        classes = replace(Classes.named_after(values), background=background or min(values))
        for value in names.keys() & set(values):
            classes = classes.changed(value, name=names[value])
    project.set_classes(classes)


def address_of(work: Work) -> tuple[Path, str] | None:
    """Its file and its position in that, if all its channels come from one file."""
    if work.file:
        return work.file, work.image or ""
    origins = {(one.pixels.files, one.pixels.image) for one in work.channels}
    files, position = origins.pop() if len(origins) == 1 else ((), None)
    return (files[0], position or "") if len(files) == 1 else None


def found_of(work: Work) -> Found | None:
    """The image as a batch knows it."""
    if work.listing is None or (address := address_of(work)) is None:
        return None
    return Found(address[0], Path(work.listing.place), address[1], Path(work.listing.name))


def list_images(project: Project, images: Sequence[Found], *, as_named: bool = False) -> list[str]:
    """List images, whose paths are resolved, without opening them. Returns their ids.

    One that the project has already keeps its work. Those of a further folder are named after it,
    unless all must stay `as_named`.
    """
    ranked = sorted(project.images.values(), key=lambda one: (bool(one.listing), one.is_touched))
    works = {address_of(work): work for work in ranked}
    taken = {work.listing.name.casefold() for work in ranked if work.listing and not as_named}
    root = project.batch.root or next((Path(*_root_of(found)) for found in images), None)
    new, ids = [], []
    for found in images:
        work = works.get((found.path, found.position))
        if work is None or work.listing is None or as_named:
            is_plain = as_named or (root is not None and _root_of(found) == root.parts)
            name = found.name.as_posix()
            folders = islice(_folders_of(found), not is_plain, None)
            folder = next(one for one in folders if (one + name).casefold() not in taken)
            listing = Listing(folder + found.file.as_posix(), folder + name)
            taken.add(listing.name.casefold())
            work = replace(work, listing=listing) if work else _unopened(found, listing, project)
            works[found.path, found.position] = work
            new.append(work)
        ids.append(work.id)
    with project.changed.blocked():
        project.change_batch(root=root)
        project.put(*new)
    project.changed.emit()
    return ids


def _unopened(found: Found, listing: Listing, project: Project) -> Work:
    title = f"{listing.place} [{found.position}]" if found.position else listing.place
    image, axes = found.position or None, project.batch.axes
    return Work(title, file=found.path, image=image, axes=axes, listing=listing)


def list_opened(project: Project) -> None:
    """Images that were opened one by one belong to the folder too."""
    listed = {address_of(work): work for work in project.images.values() if work.listing}
    found = []
    for work in list(project.images.values()):
        if work.listing or (address := address_of(work)) is None:
            continue
        if (twin := listed.get(address)) is None:
            name = Path(address[0].name)
            found.append(Found(address[0], name, address[1], without_suffixes(name) / address[1]))
        elif work.is_touched and not twin.is_touched:  # a listed file that was also dragged in
            listed[address] = replace(work, listing=twin.listing, is_excluded=twin.is_excluded)
            project.put(listed[address])
            project.remove(twin.id)
    list_images(project, found)


def key_of(place: str, position: str) -> str:
    return f"{place}|{position}"


def to_be_written(works: Iterable[Work], *, own: bool = True) -> dict[str, bool]:
    """`Batch.written` once these have been run."""
    return {
        key_of(found.file.as_posix(), found.position): own and stands_in(work)
        for work in works
        if (found := found_of(work))
    }


def _folders_of(found: Found) -> Iterator[str]:
    """Ever more of the way to its root, to put before a name until that is unique."""
    folder = ""
    yield folder
    for part in _root_of(found)[:0:-1]:
        yield (folder := f"{part}/{folder}")
    yield f"{uuid4().hex}/"


def _root_of(found: Found) -> tuple[str, ...]:
    """The parts of the folder that its `file` is a path from."""
    return found.path.parts[: -len(found.file.parts)] or found.path.parts[:1]


def new_output(project: Project, parent: Path | None = None) -> Path:
    """A folder that is not there yet, by default beside that of the images."""
    if (root := project.batch.root) is None:
        raise ValueError("There is nothing to run yet. Add a folder or files first.")
    parent = parent or (root.parent if os.access(root.parent, os.W_OK) else root)
    names = (f"{root.name} results" + f" {number}" * (number > 1) for number in count(1))
    return next(parent / name for name in names if not (parent / name).exists())
