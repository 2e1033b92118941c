"""Generated scenes, in 2D and 3D, of which the truth is known."""

import numpy as np
from canvas import Canvas
from fields import FIELDS, lattice, lines, many_objects, specks, trees
from instruments import record
from rendering import render, render_plainly
from scipy import ndimage
from things import THINGS, in_a_row, one_object, organ, regions

MOST_CLASSES = 6
LAYOUTS = FIELDS + THINGS
_IN_VOLUMES = (many_objects, organ, in_a_row) * 8
_SIDES = {64: 0.02, 128: 0.06, 192: 0.1, 256: 0.22, 320: 0.25, 400: 0.22, 512: 0.13}  # how often
_PLAIN_SIDES = {32: 0.04, 48: 0.1, 64: 0.17, 96: 0.25, 128: 0.14, 192: 0.14, 256: 0.1, 448: 0.06}


def _canvas(random, is_volume, is_plain):
    if is_volume:
        step = random.choice([1, 1, 2, 3, 6, 10])
        sides = [36, 48, 64, 96, 128, 192][: 3 if is_plain or step == 1 else 4 + step // 4]
        side = random.choice(sides)
        depth = max(8, int(side * random.uniform(0.35, 1.1) / step))
        return Canvas(random, (depth, side, side + 16 * random.integers(2)), (float(step), 1, 1))
    sides = _PLAIN_SIDES if is_plain else _SIDES
    side = random.choice(list(sides), p=list(sides.values()))
    return Canvas(random, (side, side + side // 4 * random.integers(3)), (1.0, 1.0))


def _image(canvas, layout):
    is_thin, is_volume = layout in (lines, trees), len(canvas.shape) == 3
    glows = canvas.chance(0.35 if layout in (many_objects, specks) else 0.15 if is_thin else 0.04)
    is_shaded = not glows and canvas.chance(0.55 if is_thin else 0.07)
    photos = 0.8 if layout in (one_object, regions) else 0.4 if layout is lattice else 0.08
    has_photos = not glows and not is_volume and canvas.chance(photos)
    return record(canvas, render(canvas, glows, has_photos), glows, is_shaded, has_photos)


def generate(random, is_volume=False, layouts=None, is_plain=False):
    """An image with its channels first, its truth, whose classes count from 1, and its spacing."""
    while True:
        canvas = _canvas(random, is_volume, is_plain)
        layout = random.choice(layouts or LAYOUTS + _IN_VOLUMES * is_volume)
        layout(canvas)
        image = render_plainly(canvas) if is_plain else _image(canvas, layout)
        truth = np.minimum(canvas.labels(), MOST_CLASSES)
        if layout not in (lines, trees, regions) and not is_plain:
            reach = canvas.generosity + int(canvas.softness / 2)
            grown = ndimage.maximum_filter(truth, 2 * reach + 1, axes=(-2, -1))
            truth = np.where(truth == 1, grown, truth)
        sizes = np.bincount(truth.ravel())
        least = 20 if layout is specks else 60
        if sizes[1] and len(sizes) > 2 and sizes[sizes > 0].min() > least:
            truth = np.cumsum(sizes > 0).astype(np.uint8)[truth]
            return image.astype(np.float32), truth, tuple(canvas.spacing.tolist())
