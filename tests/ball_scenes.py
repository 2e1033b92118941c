"""Small synthetic images: bright balls on a dark, noisy ground."""

import numpy as np
from synthetic import iou

from napari_divmbest.cli import main


def balls(shape, seed=0, count=6, radius=7):
    """An image, its truth (1 outside, 2 inside) and scribbles on one ball and the ground."""
    random = np.random.default_rng(seed)
    grid = np.indices(shape, sparse=True)
    centres = [np.array(shape) // 2, *random.integers(0, shape, (count - 1, len(shape)))]
    distances = [
        np.sqrt(sum((g - c) ** 2 for g, c in zip(grid, at, strict=True))) for at in centres
    ]
    nearest = np.minimum.reduce(distances)
    truth = np.where(nearest <= radius, 2, 1).astype(np.uint8)
    image = (70 * truth + random.normal(0, 8, shape)).clip(0, 255).astype(np.uint8)
    scribbles = np.zeros(shape, np.uint8)
    scribbles[distances[0] <= radius - 1] = 2
    scribbles[(nearest > radius + 1) & (grid[-2] % 8 == 3)] = 1
    return image, truth, scribbles


def agreement(labels, truth):
    """The IoU of the class on which they agree least."""
    labels = np.asarray(labels)
    return min(iou(labels, truth, value) for value in np.union1d(labels, truth))


def best_agreement(candidates, truth):
    return max(agreement(labels, truth) for labels in np.asarray(candidates))


def divmbest(*arguments):
    try:
        return main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code


class Watched:
    """A lazy array that remembers how many pixels each read took."""

    def __init__(self, array, chunks):
        self.array, self.chunks, self.reads = array, chunks, []
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, index):
        self.reads.append(self.array[index].size)
        return self.array[index]
