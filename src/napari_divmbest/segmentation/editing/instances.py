"""Splitting a segmentation into separate objects."""

from collections.abc import Sequence
from threading import Event

import numpy as np
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from ...cancellation import check_cancelled
from .sparse import Array

# Two lobes are two objects when the neck between them is this much thinner than the smaller.
_NECK = 0.82


def split_instances(classes: Array, spacing: Sequence[float], cancel: Event | None = None) -> Array:
    """Number the objects of `classes` from 1, cutting touching ones apart at their necks.

    0 is the background. Leading axes that `spacing` does not cover are time points, whose
    objects are numbered apart.
    """
    sampling = np.divide(spacing, min(spacing))
    instances = np.zeros(classes.shape, np.int32)
    count = 0
    for time in np.ndindex(classes.shape[: -len(spacing)]):
        clumps = label(classes[time], connectivity=len(spacing))
        for number, box in enumerate(ndimage.find_objects(clumps), 1):
            check_cancelled(cancel)
            # One pixel of background around the clump, except where the image ends.
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
            clump = clumps[box] == number
            parts = _split(clump, sampling)[clump]
            instances[time][box][clump] = parts + count
            count += int(parts.max())
    return instances


def _split(clump: Array, sampling: Array) -> Array:
    # A pinhole in an object would otherwise make a ring of lobes around itself.
    holes, _ = ndimage.label(ndimage.binary_fill_holes(clump) & ~clump)
    solid = clump | (np.bincount(holes.ravel()) < 0.02 * clump.sum())[holes] & (holes > 0)
    if solid.all():
        return clump.astype(np.int32)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(solid, sampling), 1 / sampling)
    # On a log scale a neck is judged against its lobes, whatever their size. The offset
    # keeps the jaggedness of a thin object's outline from counting.
    height = np.log(depth + 2)
    domes = reconstruction(height + np.log(_NECK), height)
    lobes, count = label(local_maxima(domes) & clump, return_num=True)
    if count < 2:
        return clump.astype(np.int32)
    parts: Array = watershed(-depth, lobes, mask=clump, connectivity=clump.ndim)
    return parts
