"""What lies behind the objects of a generated scene."""

import numpy as np

BEHIND = [4, 5, 6, 7]  # the materials that objects seldom have


def clutter(canvas, materials, count, sizes=(0.02, 0.3), longest=5, value=1):
    places = canvas.warped(canvas.side / 6, canvas.side / 40)
    for _ in range(count):
        radius, stretch = canvas.side * canvas.between(*sizes), canvas.between(1, longest)
        window, depth = canvas.ellipsoid(places, canvas.point(), radius, stretch)
        canvas.lay(depth < 1, canvas.random.choice(materials), value, window)


def _things(canvas, materials):
    clutter(canvas, materials, int(canvas.between(2, 30)))


def _crowd(canvas, materials):
    size = canvas.between(0.012, 0.05)
    count = int(min(canvas.between(0.01, 0.25) / size**2, 300))
    clutter(canvas, materials, count, (0.6 * size, 1.5 * size), 2.5)


def _tissue(canvas, materials):
    count = int(canvas.between(8, 120))
    nearest, gap = canvas.cells(count, canvas.between(0.05, 0.2))
    fillings = canvas.random.choice([0, 0, 0, *materials[:2]], count)
    canvas.lay_each(nearest, gap >= 0, fillings, 1)
    is_wall = gap < canvas.between(2, 8) * np.exp(0.4 * canvas.noise(20))
    canvas.lay(is_wall, canvas.random.choice(materials), 1)


def _strands(canvas, materials):
    bend = canvas.between(0.002, 0.08)
    paths = [canvas.crossing(bend) for _ in range(int(canvas.between(1, 12)))]
    canvas.lay(canvas.near(paths, canvas.between(0.9, 6)), canvas.random.choice(materials), 1)


def _patches(canvas, materials):
    field = canvas.noise(canvas.side * canvas.between(0.03, 0.6), canvas.between(1, 3), 3)
    canvas.lay(field > canvas.random.uniform(0, 1.5), canvas.random.choice(materials), 1)


def backdrop(canvas, chance, materials=BEHIND):
    """One sort of background with that chance, and a second on top with half of it."""
    for odds in chance, chance / 2:
        if not canvas.chance(odds):
            return
        sorts = _things, _things, _crowd, _crowd, _tissue, _strands, _patches
        canvas.random.choice(sorts)(canvas, materials)
