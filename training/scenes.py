"""Generated scenes, in 2D and 3D, of which the truth is known."""

import numpy as np
from canvas import Canvas
from layouts import LAYOUTS, lines, many_objects, one_object, regions, specks, trees
from rendering import render, render_plainly
from scipy import ndimage

MOST_CLASSES = 5
_SIDES = {64: 0.03, 128: 0.08, 192: 0.12, 256: 0.25, 320: 0.22, 400: 0.2, 512: 0.1}  # how often
_PLAIN_SIDES = {32: 0.04, 48: 0.1, 64: 0.17, 96: 0.25, 128: 0.14, 192: 0.14, 256: 0.1, 448: 0.06}


def generate(random, is_volume=False, layouts=LAYOUTS, is_plain=False):
    """An image with its channels first, its truth, whose classes count from 1, and its spacing."""
    sides = _PLAIN_SIDES if is_plain else _SIDES
    while True:
        if is_volume:
            step = random.choice([1, 1, 2, 3, 6, 10])
            shape = (
                max(8, int(random.integers(30, 56) / step)),
                *random.choice([40, 48, 64, 96, 128][: 3 if is_plain else 5], 2),
            )
            canvas = Canvas(random, shape, (float(step), 1.0, 1.0))
        else:
            side = random.choice(list(sides), p=list(sides.values()))
            canvas = Canvas(random, (side, side + 32 * random.integers(3)), (1.0, 1.0))
        layout = random.choice(layouts)
        layout(canvas)
        is_thin = layout in (lines, trees)
        glows = canvas.chance(
            0.4 if layout in (many_objects, specks) else 0.15 if is_thin else 0.06
        )
        is_shaded = not glows and canvas.chance(0.5 if is_thin else 0.08)
        photos = 0 if glows or is_volume else 0.6 if layout in (one_object, regions) else 0.2
        has_photos = canvas.chance(photos)
        image = render_plainly(canvas) if is_plain else render(canvas, glows, is_shaded, has_photos)
        truth = np.minimum(canvas.classes, MOST_CLASSES)[canvas.pieces]
        if not is_thin and not is_plain and canvas.chance(0.3):  # People draw outlines generously.
            grown = ndimage.maximum_filter(truth, 3, axes=(-2, -1))
            truth = np.where(truth == 1, grown, truth)
        sizes = np.bincount(truth.ravel())
        if (
            sizes[1]
            and len(sizes) > 2
            and sizes[sizes > 0].min() > (20 if layout is specks else 60)
        ):
            truth = np.cumsum(sizes > 0).astype(np.uint8)[truth]
            return image.astype(np.float32), truth, tuple(canvas.spacing.tolist())
