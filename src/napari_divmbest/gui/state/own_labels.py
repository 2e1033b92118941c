"""The labels of a reviewed image, which teach the model and stand in for its prediction."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ...io.project.records import OBJECTS, Work
from ...objects.filters import Filter
from ...objects.measuring import grid_to_world
from ...segmentation.stack import Stack, load
from .accepting import classes_on_show
from .classes import Classes
from .objects import has_objects
from .objects_census import Census
from .objects_scene import Scene
from .review import accepted_of

# Each pixel's class, or 0 where nothing was solved; and its object, if those were told apart.
OwnLabels = tuple[Array, Array | None]


def own_labels(
    work: Work, classes: Classes, image: Stack, filters: Sequence[Filter] = ()
) -> OwnLabels | None:
    """Those that were accepted, or else the candidate on show unless that is out of date.

    `image` lies on the grid, and has the spacing in which the `filters` are given.
    """
    objects, background = None, classes.background
    if accepted := accepted_of(work):
        result, earlier = accepted[0], accepted[-1]
        if earlier.kind == OBJECTS and np.array_equal(
            earlier.labels.array != 0, result.labels.array != 0
        ):
            result = earlier  # They are those classes, told apart.
        labels = result.grid.view(result.labels.array)
        if result.kind == OBJECTS:
            usual = next(value for value in classes.known if value != background)
            values = np.full(max([int(labels.max()), *result.objects]) + 1, usual)
            values[list(result.objects)] = [known.value for known in result.objects.values()]
            values[0] = 0
            labels, objects = values[labels], labels
    elif work.candidates is None or work.candidates.is_stale:
        return None
    elif has_objects(work):
        labels, objects = _objects_on_show(work, image, filters)
    else:
        labels, _ = classes_on_show(work, background, np.dtype(np.int64))
    solved = np.zeros(work.shape, bool)
    solved[work.region] = True if work.mask is None else work.mask.array
    return np.where(labels != 0, labels, solved * background), objects


def _objects_on_show(work: Work, image: Stack, filters: Sequence[Filter]) -> tuple[Array, Array]:
    spacing = image.spacing or (1.0,) * len(image.space_axes)
    image = image.with_axis("C").transposed(image.label_axes + "C")
    names = tuple(map(str, range(image.length("C"))))
    scene = Scene(grid_to_world(spacing), spacing, lambda box: load(image.crop(box).pixels), names)
    census = Census(work, scene)
    tally = census.tallies[work.current]
    if not census.is_settled(work.current, filters):
        tally.take(tally.measuring(census.last + 1)(None))
        tally.filter(filters)
    objects = np.zeros(work.shape, np.int32)
    objects[work.region] = tally.shown
    return tally.classes()[objects], objects
