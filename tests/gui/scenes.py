"""Small images with known answers."""

import numpy as np

BRIGHT = [(20, 20), (20, 60), (60, 24)]
DIM = [(64, 66), (42, 82)]
RADIUS = 9


def cells(seed=0):
    """Three bright discs and two dim ones, which candidates dispute. Returns truth last."""
    rows, columns = np.mgrid[:84, :100]
    image, truth = np.zeros(rows.shape), np.zeros(rows.shape, np.uint8)
    for number, (row, column) in enumerate(BRIGHT + DIM, 1):
        disc = np.hypot(rows - row, columns - column) <= RADIUS
        image[disc], truth[disc] = 1 if (row, column) in BRIGHT else 0.5, number
    image += np.random.default_rng(seed).normal(0, 0.15, image.shape)
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[19:22, 14:27] = 2
    scribbles[39:42, 8:60] = 1
    return (image * 60 + 80).clip(0, 255).astype(np.uint8), scribbles, truth


def block(shape):
    """A bright box in noise, the same along leading axes, with strokes in the middle plane."""
    height, width = shape[-2:]
    inside = np.zeros(shape, bool)
    inside[..., height // 4 : -(height // 4), width // 4 : -(width // 4)] = True
    image = inside + np.random.default_rng(1).normal(0, 0.08, shape)
    scribbles = np.zeros(shape, np.uint8)
    plane = scribbles[tuple(size // 2 for size in shape[:-2])]
    plane[height // 2 - 1 : height // 2 + 1, width // 3 : -(width // 3)] = 2
    plane[1:3, 1:-1] = 1
    return image.astype(np.float32), scribbles, inside


def overlap(found, wanted):
    return (found & wanted).sum() / (found | wanted).sum()
