"""Small images whose right segmentation is known."""

import numpy as np
from scipy import ndimage

CENTRES = ((20, 20), (22, 70), (66, 26), (70, 72))


def discs(noise=14, painted=1, seed=0):
    """Four bright discs (class 2) in 96x96 bytes, with strokes on `painted` of them."""
    y, x = np.mgrid[:96, :96]
    inside = np.any([np.hypot(y - cy, x - cx) < 12 for cy, cx in CENTRES], axis=0)
    image = ndimage.gaussian_filter(70 + 90.0 * inside, 1.5)
    image += np.random.default_rng(seed).normal(0, noise, image.shape)
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[44:46, 5:90] = scribbles[5:90, 46:48] = 1
    for cy, cx in CENTRES[:painted]:
        scribbles[cy - 1 : cy + 1, cx - 7 : cx + 7] = 2
    return image.clip(0, 255).astype(np.uint8), scribbles, inside + 1


def bands(noise=30):
    """Three coloured bands with soft borders, in RGB, and a stroke on each."""
    truth = np.broadcast_to(np.arange(72) // 24 + 1, (60, 72))
    colours = np.array([[160, 90, 90], [90, 160, 90], [90, 90, 160]], float)
    image = ndimage.gaussian_filter(colours[truth - 1], (0, 4, 0))
    image += np.random.default_rng(0).normal(0, noise, image.shape)
    scribbles = np.zeros(truth.shape, np.uint8)
    scribbles[15:45, 12::24] = [1, 2, 3]
    return image.clip(0, 255).astype(np.uint8), scribbles, truth


def ball(depth, spacing=(1, 1, 1)):
    """A ball of radius 11 in a stack, painted on the middle slice only."""
    shape = (depth, 40, 40)
    places = [(np.arange(n) - n // 2) * step for n, step in zip(shape, spacing, strict=True)]
    inside = np.linalg.norm(np.meshgrid(*places, indexing="ij"), axis=0) < 11
    image = inside + np.random.default_rng(0).normal(0, 0.1, shape)
    scribbles = np.zeros(shape, np.uint8)
    scribbles[depth // 2, 20, 12:29] = 2
    scribbles[depth // 2, (2, 34), 2:38] = 1
    return image, scribbles, inside + 1


def iou(labels, truth, value=2):
    return ((labels == value) & (truth == value)).sum() / (
        (labels == value) | (truth == value)
    ).sum()


def best_iou(result, truth):
    return max(iou(labels, truth) for labels in result.labels)
