"""Turning an existing mask into scribbles."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..arrays import Array

_WIDEST_MARGIN = 8


def cores(classes: Array, spacing: Sequence[float]) -> Array:
    """The middle of every piece of every class, with 0 along the boundaries.

    As scribbles, these hold the mask's pieces in place and leave their outlines to the solver.
    """
    sampling = np.divide(spacing, min(spacing))
    scribbles = np.zeros_like(classes)
    for value in np.unique(classes):
        inside = classes == value
        depth = ndimage.distance_transform_edt(inside, sampling)
        pieces, count = ndimage.label(inside)
        deepest = np.zeros(count + 1)
        np.maximum.at(deepest, pieces[inside], depth[inside])
        scribbles[depth > np.minimum(deepest / 2, _WIDEST_MARGIN)[pieces]] = value
    return scribbles
