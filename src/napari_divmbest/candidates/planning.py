"""Which readings the strokes suggest, likeliest first."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, pieces_at, spread_indices
from ..evidence.gathering import Evidence
from ..settings import Settings
from .limits import offers_thin
from .readings import recipe_for
from .recipe import Candidate

# Readings and rewards: for strokes on one object, on many, and on many that are thin or tiny.
_ONE_OBJECT = (
    ("touched", 0.0),
    ("nearest", 0.0),
    ("thin", 0.0),
    ("nearest", 0.6),
    ("similar", 0.0),
    ("nearest", -0.5),
    ("smooth", 0.0),
    ("detail", 0.0),
)
_MANY_OBJECTS = (
    ("similar", 0.0),
    ("smooth", 0.3),
    ("pixels", 0.0),
    ("similar", -0.5),
    ("touched", 0.0),
    ("similar", 0.5),
    ("detail", 0.0),
    ("thin", 0.0),
)
_FINE_OBJECTS = (
    ("detail", 0.0),
    ("similar", 0.0),
    ("pixels", 0.0),
    ("lines", 0.0),
    ("touched", 0.0),
    ("detail", 0.8),
    ("detail", -0.8),
    ("thin", 0.0),
    ("smooth", 0.3),
)
_GATHERED = 0.16  # the strokes' deviation, as a share of the image's diagonal
_ENCLOSED = 0.9  # the share of the frame that one object leaves to its surroundings
_COMPACT = 0.15  # that deviation squared, per share of the image; 0.08 for an evenly painted disc
_MOST_PIECES = 2


def plan(evidence: Evidence, coarse: Evidence, settings: Settings) -> list[Candidate]:
    steps: Sequence[tuple[str, float]] = _MANY_OBJECTS
    if evidence.has_every_stroke and _is_one_object(coarse):
        steps = _ONE_OBJECT
    elif evidence.has_every_stroke and _are_fine(evidence):
        steps = _FINE_OBJECTS
    order = [
        Candidate(recipe_for(name, evidence.costs), reward * bool(settings.diversity))
        for name, reward in steps
    ]
    if settings.thin:
        order.sort(key=lambda candidate: not candidate.recipe.cooperative)
    elif not offers_thin(evidence.strokes.size, evidence.class_count):
        order = [candidate for candidate in order if not candidate.recipe.cooperative]
    return [
        one
        for one in dict.fromkeys(order)
        if evidence.has_every_stroke or not one.recipe.needs_strokes
    ]


def _object_strokes(evidence: Evidence) -> dict[int, Array]:
    """A sample of the painted pixels of each surrounded class that has any."""
    painted = np.flatnonzero(evidence.strokes != 0)
    classes = evidence.strokes.take(painted) - 1
    return {
        index: pixels[spread_indices(len(pixels), 2000)]
        for index in range(evidence.class_count)
        if index != evidence.outer and len(pixels := painted[classes == index])
    }


def _are_fine(evidence: Evidence) -> bool:
    """Whether what surrounds the objects' strokes looks more like the outer class than them."""
    cue, strokes = evidence.costs["surroundings"], _object_strokes(evidence)
    excess = (
        cue[k].take(at).mean() - cue[evidence.outer].take(at).mean() for k, at in strokes.items()
    )
    return bool(sum(excess) > 0)


def _is_one_object(evidence: Evidence) -> bool:
    """Whether the strokes of each surrounded class seem to lie on one object.

    They do if they gather in a small part of the image, or if the region nearest to them is clear
    of the frame and large enough to hold them; but not if that region falls into many pieces.
    """
    marks, spacing = evidence.strokes, np.array(evidence.grid.spacing)
    strokes = _object_strokes(evidence)
    deviations = [
        float(np.linalg.norm(np.std(np.unravel_index(pixels, marks.shape), axis=1) * spacing))
        for pixels in strokes.values()
    ]
    spread = np.mean(deviations or [0]) / np.linalg.norm(marks.shape * spacing)
    distance = evidence.costs["distance"]
    is_framed = evidence.enclosure > _ENCLOSED
    is_compact = spread**2 < _COMPACT * np.mean(distance[evidence.outer] > 0)
    if not (spread < _GATHERED or (is_framed and is_compact)):
        return False
    return any(_pieces(distance[k] == 0, pixels) <= _MOST_PIECES for k, pixels in strokes.items())


def _pieces(region: Array, pixels: Array) -> int:
    """How many separate parts of a mask hold a fair share of these pixels."""
    inside = pixels[region.take(pixels)]
    counts = np.bincount(pieces_at(region, inside).take(inside))
    return int(np.count_nonzero(counts > len(pixels) / 20))
