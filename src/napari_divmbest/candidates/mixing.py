"""Choosing among candidates one disputed region at a time."""

from collections.abc import Sequence

import numpy as np
from skimage.segmentation import flood

from ..arrays import Array


def disputed_region(candidates: Array, position: Sequence[int], reach: int = 0) -> Array | None:
    """The connected pixels around `position` on which the candidates (first axis) differ.

    A position up to `reach` pixels from a region, along the last two axes, still finds it.
    """
    disputed = np.zeros(candidates.shape[1:], bool)
    for other in candidates[1:]:
        disputed |= other != candidates[0]
    *plane, row, column = position
    top, left = max(row - reach, 0), max(column - reach, 0)
    near = np.argwhere(disputed[tuple(plane)][top : row + reach + 1, left : column + reach + 1])
    if not len(near):
        return None
    near += (top, left)
    nearest = near[np.square(near - (row, column)).sum(axis=1).argmin()]
    region: Array = flood(disputed, (*plane, *nearest), connectivity=1)
    return region


def next_version(versions: Array, shown: Array) -> int:
    """The candidate whose version of a region follows the one shown, skipping repeats.

    `versions` is (candidates, pixels of the region), and `shown` is (pixels of the region,).
    """
    distinct = [
        index
        for index, version in enumerate(versions)
        if not any(np.array_equal(version, earlier) for earlier in versions[:index])
    ]
    for place, index in enumerate(distinct):
        if np.array_equal(versions[index], shown):
            return distinct[(place + 1) % len(distinct)]
    return 0
