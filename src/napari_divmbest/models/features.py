"""Multi-scale colour and texture features, one byte each."""

from collections.abc import Iterator, Sequence
from threading import Event

import numpy as np

from .._ext.filters import quantise
from ..cancellation import check_cancelled
from ..threads import parallel_map
from .arrays import Array, Floats, spread_indices
from .filters import blur, derivatives

SCALES = (1, 2, 4, 8, 16)
_SHAPE_SCALES = 4  # how many of them have derivatives
_POOLED_SCALES = 2  # how many of those have their derivatives averaged over the larger scales
_FINE_SCALE = 4
REACH = 2 * sum(SCALES) + 2


def feature_count(components: int) -> int:
    pooled = sum(len(SCALES) - level - 2 for level in range(_POOLED_SCALES))
    return components * (1 + len(SCALES)) + 3 * _SHAPE_SCALES + len(SCALES) + 2 * pooled


def fine_features(components: int) -> Array:
    """The indices of the features that see only a few pixels."""
    scales = np.array(SCALES)
    shapes = np.repeat(scales, [4] * _SHAPE_SCALES + [1] * (len(SCALES) - _SHAPE_SCALES))
    return np.flatnonzero(np.r_[np.tile(np.r_[0, scales], components), shapes] <= _FINE_SCALE)


def describe(
    colours: Floats, spacing: Sequence[float], ranges: Array | None, cancel: Event | None = None
) -> tuple[Array, Array]:
    """Features (features, pixels), and the ranges (features, 2) that their bytes cover.

    The ranges are fitted to this image if none are given.
    """
    count = feature_count(len(colours))
    features = np.empty((count, colours[0].size), np.int8)
    limits = np.empty((count, 2), np.float32) if ranges is None else ranges
    sample = spread_indices(colours[0].size, 4000)

    def store(job: tuple[int, Iterator[Floats]]) -> None:
        for index, plane in enumerate(job[1], job[0]):
            check_cancelled(cancel)
            if ranges is None:
                values = np.sort(plane.take(sample))
                low, high = values[len(sample) // 1000], values[-1 - len(sample) // 1000]
                limits[index] = low, max(high, low + 1e-4)
            quantise(plane.reshape(-1), limits[index, 0], limits[index, 1], features[index])

    plain = 1 + len(SCALES)
    first = plain * len(colours)
    jobs = [
        (first, _shapes(colours[0], spacing)),
        (first + 3 * _SHAPE_SCALES + len(SCALES), _textures(colours[0], spacing)),
        *((plain * index, _blurs(colour, spacing)) for index, colour in enumerate(colours)),
    ]
    parallel_map(store, jobs)
    return features, limits


def _blurs(image: Floats, spacing: Sequence[float]) -> Iterator[Floats]:
    yield image
    for scale in SCALES:
        image = blur(image, [scale], spacing)
        yield image


def _shapes(image: Floats, spacing: Sequence[float]) -> Iterator[Floats]:
    """Spots, edges and ridges of each size."""
    for level, scale in enumerate(SCALES):
        finer, image = image, blur(image, [scale], spacing)
        yield finer - image
        if level < _SHAPE_SCALES:
            yield from derivatives(image, scale, spacing)


def _textures(image: Floats, spacing: Sequence[float]) -> Iterator[Floats]:
    """How much fine detail there is nearby, and how much of it is edges."""
    for level, scale in enumerate(SCALES[:_POOLED_SCALES]):
        finer, image = image, blur(image, [scale], spacing)
        for detail in np.abs(finer - image), derivatives(image, scale, spacing)[0].copy():
            detail = blur(np.sqrt(detail), [SCALES[level + 1]], spacing)
            for wider in SCALES[level + 2 :]:
                detail = blur(detail, [wider], spacing)
                yield detail
