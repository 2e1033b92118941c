"""Images with simulated scribbles that need no download."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter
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


def nuclei() -> tuple[Array, Array]:
    """Simulated fluorescent nuclei (class 2), many of them touching, among specks of debris."""
    random, side = np.random.default_rng(4), 448
    places = random.uniform(10, side - 10, (70, 2))
    radii = random.uniform(14, 20, len(places))
    for _ in range(60):  # They push each other aside until they only just overlap.
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=-1) + np.eye(len(places))
        pressure = (0.88 * (radii[:, None] + radii) - distances).clip(0) / distances
        places += (offsets * pressure[..., None]).sum(axis=1) / 3
    light = np.zeros((side, side))
    specks = [(place, random.uniform(3.5, 6)) for place in random.uniform(0, side, (14, 2))]
    for place, radius in [*specks, *zip(places, radii, strict=True)]:
        stretch, turn, glow = random.uniform((1, 0, 0.55), (1.2, np.pi, 1))
        rows, columns = draw.ellipse(*place, radius * stretch, radius / stretch, light.shape, turn)
        dome = 1.15 - 0.4 * np.square(np.hypot(rows - place[0], columns - place[1]) / radius)
        light[rows, columns] = glow * dome.clip(0.6)
    grain = 1 + 0.8 * gaussian_filter(random.normal(size=light.shape), 1.8)
    image = random.poisson(12 + 150 * gaussian_filter(light * grain, 1.1)).clip(0, 255)
    middle = places[np.argsort(abs(places - side / 2).max(axis=1))[:40:8]].astype(int).tolist()
    inside = [[(row - 3, column - 7), (row + 3, column + 7)] for row, column in middle]
    between = [[(264, 40), (255, 125)], [(20, 205), (55, 240)], [(358, 320), (345, 420)]]
    return _scribbled(image.astype(np.uint8), {1: between, 2: inside})


def _scribbled(image: Array, lines: Mapping[int, Sequence[Line]]) -> tuple[Array, Array]:
    scribbles = np.zeros(image.shape[:2], np.uint8)
    for value, strokes in lines.items():
        for stroke in strokes:
            for start, end in pairwise(stroke):
                scribbles[draw.line(*start, *end)] = value
    return image, dilation(scribbles, disk(2))
