import numpy as np
from scipy.ndimage import gaussian_filter

from napari_divmbest.objects.numbering import ious


def ball(shape, centre, radius, spacing=1):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing
    return np.linalg.norm(offsets, axis=-1) <= radius


def discs(shape, centres, radius, spacing=1):
    """Numbered from 1. Where they overlap, the nearer centre wins."""
    points = np.moveaxis(np.indices(shape), 0, -1)
    distances = np.array([np.linalg.norm((points - at) * spacing, axis=-1) for at in centres])
    return (distances.argmin(axis=0) + 1) * (distances.min(axis=0) <= radius)


def photograph(truth, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.04, truth.shape)
    return (gaussian_filter((truth > 0).astype(float), 0.8) + noise).astype(np.float32)


def nuclei(seed=0):
    """Three rows of four that overlap their neighbours: the image, strokes and truth."""
    centres = [(25 + 35 * row, 30 + 19 * column) for row in range(3) for column in range(4)]
    truth = discs((120, 130), centres, 11)
    scribbles = np.zeros(truth.shape, np.uint8)
    scribbles[41:43, 10:100] = scribbles[5:100, 115:117] = 1
    scribbles[24:27, 26:35] = scribbles[59:62, 64:73] = 2
    return photograph(truth, seed), scribbles, truth


def matched(labels, truth, least=0.7):
    """How many objects were found, and how many of them match a true one."""
    return len(np.unique(labels[labels > 0])), np.count_nonzero(ious(labels, truth)[2] > least)
