"""Two classical ways to separate objects. Each takes a `Case` and returns numbered objects."""

import numpy as np
from peers import forest
from scipy import ndimage
from skimage import feature, filters, measure, segmentation


def forest_and_watershed(case):
    """Pixel classes with a border class, whose insides then grow over the border."""
    classes = forest(case)
    seeds = measure.label(classes == 2, connectivity=1)
    sizes = np.bincount(seeds.ravel())
    stroked = np.unique(seeds[case.scribbles == 2])
    seeds[sizes[seeds] < np.median(sizes[stroked]) / 10] = 0
    distances = ndimage.distance_transform_edt(seeds == 0, case.spacing)
    return segmentation.watershed(distances, seeds, mask=(seeds > 0) | (classes == 3))


def otsu_and_watershed(case):
    """A threshold, on the side of the object strokes, split at the peaks of its depth."""
    steps = np.divide(case.spacing or 1, min(case.spacing or [1])) * np.ones(case.truth.ndim)
    grey = case.image.mean(axis=-1) if case.channel_axis else case.image.astype(float)
    grey = filters.gaussian(grey, 1 / steps)
    mask = grey > filters.threshold_otsu(grey)
    mask = mask if mask[case.scribbles == 2].mean() > 0.5 else ~mask
    depth = ndimage.distance_transform_edt(mask, steps)
    radius = max(np.median(depth[case.scribbles == 2]), 2)
    footprint = np.ones(2 * np.ceil(radius / steps).astype(int) + 1)
    smooth = filters.gaussian(depth, 1 / steps)
    peaks = feature.peak_local_max(smooth, footprint=footprint, exclude_border=False)
    seeds = np.zeros(mask.shape, int)
    seeds[*peaks.T] = 1 + np.arange(len(peaks))
    return segmentation.watershed(-depth, seeds, mask=mask)


PEERS = {"forest and watershed": forest_and_watershed, "Otsu and watershed": otsu_and_watershed}
