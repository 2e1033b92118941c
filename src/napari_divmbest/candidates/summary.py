"""A few numbers for each class, which say what sort of strokes and of image these are."""

import numpy as np

from ..arrays import Array, pieces_at, shrink, spread_indices
from ..evidence.cue import STEPS_PER_NAT
from ..evidence.gathering import Evidence
from ..evidence.geodesics import frame

_CELLS, _STROKE_CELLS = 4000, 200  # in the samples
_UNDER_STROKES = (
    "colour",
    "relative",
    "near relative",
    "surroundings",
    "region",
    "far shade",
    "near alike",
)
_AREAS = "alike", "touched", "distance", "texture", "relative"
_AGREEMENTS = (
    ("alike", "touched"),
    ("alike", "distance"),
    ("touched", "distance"),
    ("touched", "barrier"),
    ("texture", "alike"),
    ("texture", "relative"),
    ("texture", "colour"),
    ("texture", "linear"),
    ("shade", "colour"),
    ("texture", "surroundings"),
)
_DEEP_AGREEMENTS = (
    ("deep", "alike"),
    ("deep", "texture"),
    ("prompted", "alike"),
    ("prompted", "touched"),
    ("prompted", "deep"),
)
DEEP_NUMBERS = len(_DEEP_AGREEMENTS) + 3  # the last ones


def summarise(evidence: Evidence) -> Array:
    """(classes, numbers), of evidence that has strokes of every class."""
    image, count = evidence.image, evidence.class_count
    cells = image.cells_of(evidence.strokes, count)
    few = [some[spread_indices(len(some), _STROKE_CELLS)] for some in cells]
    everywhere = spread_indices(image.coarse.colours[0].size, _CELLS)
    corners = np.multiply(
        np.transpose(np.unravel_index(np.concatenate([everywhere, *few]), image.coarse.shape)),
        image.factors,
    )
    pixels = np.ravel_multi_index(tuple(corners.T), image.fine.shape)
    # What each class costs more than the best of the others, at all those cells.
    sampled = evidence.at(pixels)
    excess = {name: _excess(costs) for name, costs in sampled.items()}
    wins = {name: one[:, : len(everywhere)] < 0 for name, one in excess.items()}
    owners = np.repeat(np.arange(-1, count), [len(everywhere), *map(len, few)])
    is_own = owners == np.arange(count)[:, None]

    def under_strokes(name: str) -> Array:
        values = excess.get(name, 0) * is_own
        return np.asarray(values.sum(axis=1) / is_own.sum(axis=1))

    def agreement(first: str, second: str) -> Array:
        if first not in wins or second not in wins:
            return np.zeros(count)
        both, either = wins[first] & wins[second], wins[first] | wins[second]
        return np.asarray((both.sum(axis=1) + 1) / (either.sum(axis=1) + 1))

    novelty = sampled["relative"] / STEPS_PER_NAT
    columns = [
        np.arange(count) == 0,
        np.arange(count) == evidence.outer,
        count > 2,
        np.log(min(count, 6)),
        len(image.factors) == 3,
        len(image.fine.colours) > 1,
        *_layout(evidence, cells, few),
        novelty[:, : len(everywhere)].min(axis=0).mean(),
        *map(under_strokes, _UNDER_STROKES),
        *(np.log(wins[name].mean(axis=1) + 0.005) for name in _AREAS),
        *(agreement(*pair) for pair in _AGREEMENTS + _DEEP_AGREEMENTS),
        under_strokes("deep"),
        under_strokes("prompted"),
        "prompted" in wins,
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float64)


def are_fine(evidence: Evidence) -> bool:
    """Whether what surrounds the objects' strokes looks more like the outer class than them."""
    image, outer = evidence.image, evidence.outer
    costs = image.coarsened(evidence.costs["surroundings"])
    cells = enumerate(image.cells_of(evidence.strokes, evidence.class_count))
    return bool(sum(costs[k].take(at).mean() - costs[outer].take(at).mean() for k, at in cells) > 0)


def _excess(costs: Array) -> Array:
    least, second = costs[0], np.full_like(costs[0], 255)
    for row in costs[1:]:  # `sort` is slow across rows
        least, second = np.minimum(least, row), np.minimum(second, np.maximum(least, row))
    excess: Array = (costs - np.where(costs == least, second, least).astype(float)) / STEPS_PER_NAT
    return excess


def _layout(evidence: Evidence, cells: list[Array], few: list[Array]) -> Array:
    """(numbers, classes): how far the strokes spread, how far apart, and on how many things."""
    image, grid = evidence.image, evidence.image.coarse
    diagonal = np.linalg.norm(np.multiply(grid.shape, grid.spacing))
    places = [np.transpose(np.unravel_index(some, grid.shape)) * grid.spacing for some in few]
    strokes = shrink(evidence.strokes, image.factors, np.maximum)
    alike = image.coarsened(evidence.costs["alike"])
    at_frame = image.coarsened(evidence.costs["remoteness"])[:, frame(grid.shape)].argmin(axis=0)
    rows = []
    for index, own in enumerate(places):
        others = np.concatenate(places[:index] + places[index + 1 :])
        others = others[spread_indices(len(others), _STROKE_CELLS)]
        squares = sum(np.subtract.outer(*pair) ** 2 for pair in zip(own.T, others.T, strict=True))
        gap, spread = (
            np.median(np.min(squares, axis=1)) ** 0.5 + 1,
            np.linalg.norm(own.std(axis=0)) + 1,
        )
        pieces = _count(strokes, cells[index])
        regions = pieces_at(alike[index], few[index])
        is_alike = alike[index] == 0
        rows.append(
            [
                np.log(spread / diagonal),
                np.log(gap / diagonal),
                np.log(gap),
                np.log(pieces),
                np.log(len(cells[index]) / pieces),
                np.log(regions.max()),
                np.count_nonzero(regions * is_alike) / (np.count_nonzero(is_alike) + 1),
                np.mean(at_frame == index),
            ]
        )
    return np.transpose(rows)


def _count(labels: Array, cells: Array) -> int:
    """How many connected pieces hold these cells."""
    return int(pieces_at(labels, cells).max())
