"""Splitting a segmentation into separate objects."""

from collections.abc import Sequence
from math import log
from threading import Event

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from skimage.measure import label
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from ..arrays import Array
from ..cancellation import check_cancelled
from ..memory import require_memory

# Two lobes are two objects when the neck between them is this much thinner than the smaller.
_NECK = 0.82
# They must be that thick within this many of the neck's radii. Objects that touch leave a notch,
# whereas a long object narrows gradually.
_REACH = 1.5
_PINHOLE = 0.3  # of the radius; the gap between three touching discs is as large as a square of 0.4
# A pinhole at its very middle halves an object's thickness. Holes that do more lie between many.
_THICKENING = 2.4
_BYTES_A_PIXEL = 110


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
    require_memory(clump.size * _BYTES_A_PIXEL, "splitting these objects")
    solid = _without_pinholes(clump, sampling)
    if solid.all():
        return clump.astype(np.int32)
    depth = ndimage.distance_transform_edt(solid, sampling).astype(np.float32)
    depth = ndimage.gaussian_filter(depth, 1 / sampling)
    # On a log scale a neck is judged against its lobes, whatever their size. The offset
    # keeps the jaggedness of a thin object's outline from counting.
    height = np.log(depth + 2)
    domes = reconstruction(height + log(_NECK), height)
    lobes, count = label(local_maxima(domes) & clump, return_num=True)
    if count < 2:
        return clump.astype(np.int32)
    parts = watershed(-depth, lobes, mask=clump, connectivity=clump.ndim)
    are_one = DisjointSet(range(count + 1))
    for pair, neck in _necks(parts, height).items():
        reach = _REACH * np.exp(height[neck]) / sampling
        around = zip(neck, np.maximum(reach, 1).astype(int), strict=True)
        box = tuple(slice(max(0, at - pixels), at + pixels + 1) for at, pixels in around)
        thinner = min(height[box][parts[box] == part].max() for part in pair)
        if thinner + log(_NECK) < height[neck]:
            are_one.merge(*pair)
    _, numbers = np.unique([are_one[part] for part in range(count + 1)], return_inverse=True)
    return np.asarray(numbers[parts])


def _without_pinholes(clump: Array, sampling: Array) -> Array:
    """A pinhole would make a ring of lobes around itself, but a gap between objects must stay.

    So a hole is judged against the clump's thickness, which does not grow with its members.
    """
    holes, count = ndimage.label(ndimage.binary_fill_holes(clump) & ~clump)
    if not count:
        return clump
    thickness = ndimage.distance_transform_edt(clump, sampling).max()
    largest = max((_PINHOLE * thickness) ** clump.ndim / sampling.prod(), 1)
    solid: Array = clump | (np.bincount(holes.ravel()) <= largest)[holes] & (holes > 0)
    if ndimage.distance_transform_edt(solid, sampling).max() > _THICKENING * thickness:
        return clump
    return solid


def _necks(parts: Array, height: Array) -> dict[tuple[int, int], tuple[int, ...]]:
    """For each two parts that touch, the highest pixel at which they do."""
    neighbours = ndimage.maximum_filter(parts, 3)
    meeting = np.argwhere((parts > 0) & (neighbours > parts))
    ascending = map(tuple, meeting[np.argsort(height[tuple(meeting.T)])].tolist())
    return {(int(parts[at]), int(neighbours[at])): at for at in ascending}
