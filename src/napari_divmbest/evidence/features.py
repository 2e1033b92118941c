"""Multi-scale colour and texture features, one byte each."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from threading import Event

import numpy as np

from .._ext.filters import quantise
from ..arrays import Array, Floats, for_chunks, spread_indices
from ..cancellation import check_cancelled
from ..reuse import allocate
from .filters import blur_into, derivatives_into

SCALES = (1, 2, 4, 8, 16)
_SHAPE_SCALES = 4  # how many of them have derivatives
_POOLED_SCALES = 2  # how many of those have their derivatives averaged over the larger scales
_FINE_SCALE = 4
_CHUNK = 2**19  # pixels, enough to be worth a thread
REACH = 2 * sum(SCALES) + 2


@cache
def _scales(components: int) -> list[int]:
    """How far each feature sees."""
    return [scale for scale, _ in _planes(np.zeros((components, 1, 1), np.float32), (1, 1))]


def feature_count(components: int) -> int:
    return len(_scales(components))


def fine_features(components: int) -> Array:
    """The indices of the features that see only a few pixels."""
    return np.flatnonzero(np.array(_scales(components)) <= _FINE_SCALE)


def describe(
    colours: Floats,
    spacing: Sequence[float],
    ranges: Array | None,
    cancel: Event | None = None,
    *,
    extremes: bool = False,
) -> tuple[Array, Array]:
    """Features (features, pixels), and the ranges (features, 2) that their bytes cover.

    The ranges are fitted to this image if none are given: to its usual values, or its `extremes`.
    """
    count = feature_count(len(colours))
    features = allocate((count, colours[0].size), np.int8)
    limits = np.empty((count, 2), np.float32) if ranges is None else ranges
    sample = spread_indices(colours[0].size, 4000)
    for index, (_, plane) in enumerate(_planes(colours, spacing)):
        check_cancelled(cancel)
        if ranges is None:
            values = np.sort(plane.take(sample))
            low, high = values[len(sample) // 1000], values[-1 - len(sample) // 1000]
            low, high = (plane.min(), plane.max()) if extremes else (low, high)
            limits[index] = low, max(high, low + 1e-4)
        _apply(partial(quantise, *limits[index]), plane, features[index])
    return features, limits


def _planes(colours: Floats, spacing: Sequence[float]) -> Iterator[tuple[int, Floats]]:
    """Each feature after its scale, in a few buffers: fresh memory costs more than the filters."""
    blurs, shapes = (allocate((count, *colours.shape[1:]), np.float32) for count in (2, 3))

    def pooled(detail: Floats, level: int) -> Iterator[tuple[int, Floats]]:
        """How much of that detail there is nearby. This overwrites `shapes[:2]`."""
        for turn, scale in enumerate(SCALES[level + 1 :] if level < _POOLED_SCALES else ()):
            if not turn:
                detail = _apply(_root_of_size, detail, shapes[0])
            detail = blur_into(shapes[1 - turn % 2], detail, scale, spacing)
            if turn:
                yield SCALES[-1], detail

    yield from ((0, colour) for colour in colours)
    image = colours[0]
    for level, scale in enumerate(SCALES):  # spots, edges and ridges of each size
        finer, image = image, blur_into(blurs[level % 2], image, scale, spacing)
        yield scale, image
        yield scale, _apply(np.subtract, finer, image, shapes[0])
        yield from pooled(shapes[0], level)
        if level < _SHAPE_SCALES:
            yield from ((scale, one) for one in derivatives_into(shapes, image, scale, spacing))
            yield from pooled(shapes[0], level)
    for image in colours[1:]:
        for level, scale in enumerate(SCALES):
            yield scale, (image := blur_into(blurs[level % 2], image, scale, spacing))


def _apply(function: Callable[..., object], *arrays: Array) -> Array:
    """Call a function of pixels, whose last argument is its output, on all threads."""
    flat = [array.reshape(-1) for array in arrays]
    for_chunks(lambda run: function(*(array[run] for array in flat)), flat[0].size, _CHUNK)
    return arrays[-1]


def _root_of_size(values: Floats, out: Floats) -> None:
    np.sqrt(np.abs(values, out=out), out=out)
