"""Images with simulated scribbles, from scikit-image's own data, that need no download."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from skimage import data, draw
from skimage.morphology import dilation, disk

from .arrays import Array

Line = Sequence[tuple[int, int]]


def micrograph() -> tuple[Array, Array]:
    """Colonic glands (class 2) in stroma (class 1), stained for FHL2, as RGB.

    From the Center for Microscopy and Molecular Imaging; no known copyright restrictions.
    """
    stroma = [
        [(270, 170), (350, 200), (450, 220)],
        [(300, 400), (330, 460), (420, 470)],
        [(420, 10), (490, 15)],
    ]
    glands = [
        [(40, 60), (90, 110), (180, 150)],
        [(300, 50), (350, 100)],
        [(110, 400), (200, 410), (245, 370)],
    ]
    return _scribbled(data.immunohistochemistry(), {1: stroma, 2: glands})


def photo() -> tuple[Array, Array]:
    """A cup and saucer (class 2) on a table (class 1), as RGB. By Rachel Michetti; CC0."""
    table = [[(30, 30), (150, 40), (330, 40)], [(40, 480), (160, 550), (350, 540)]]
    cup = [
        [(40, 290), (140, 290), (230, 280), (340, 250)],
        [(220, 110), (300, 160)],
        [(180, 440), (280, 430)],
    ]
    return _scribbled(data.coffee(), {1: table, 2: cup})


def _scribbled(image: Array, lines: Mapping[int, Sequence[Line]]) -> tuple[Array, Array]:
    scribbles = np.zeros(image.shape[:2], np.uint8)
    for value, strokes in lines.items():
        for stroke in strokes:
            for start, end in pairwise(stroke):
                scribbles[draw.line(*start, *end)] = value
    return image, dilation(scribbles, disk(2))
