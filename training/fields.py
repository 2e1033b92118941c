"""Layouts that are alike all over: which material lies where, and the class of each piece."""

import numpy as np
from backdrops import BEHIND, backdrop, clutter
from scipy import ndimage

_SHELL_AND_CORE = (2, 2), (2, 2), (2, 3), (2, 3), (1, 2), (2, 1)  # their classes


def many_objects(canvas):
    """Nuclei, grains or cells, perhaps with a core, and perhaps among things of another sort."""
    random = canvas.random
    radius = canvas.between(3, canvas.side / 5)
    stretch = canvas.between(1, 5) if canvas.chance(0.4) else 1.3
    radius = max(radius / stretch**0.5, 2.5)
    backdrop(canvas, 0.4)
    if canvas.chance(0.3):  # Only their size and shape tell these from the objects.
        size = radius / canvas.side * random.choice([0.25, 3, 3]) * canvas.between(0.8, 1.3)
        count = int(np.clip(canvas.between(0.005, 0.05) / size**2, 1, 100))
        clutter(
            canvas,
            [1],
            count,
            (min(size, 0.15), min(size, 0.15) * 1.3),
            1.5,
            random.choice([1, 1, 3]),
        )
    places = canvas.warped(2 * radius * stretch**0.5, radius * canvas.between(0.03, 0.25))
    room = np.prod(np.maximum(canvas.extent / (1.8 * radius), 1)) / stretch
    count = int(np.clip(room * canvas.between(0.02, 1.2), 3, 400))
    core = random.uniform(0.3, 0.85) * canvas.chance(0.35)
    shell_class, core_class = random.choice(_SHELL_AND_CORE)
    other_class = random.choice([0, 0, 0, 0, 0, 1, 3])
    gap = canvas.between(1, 3) / radius * canvas.chance(0.4)
    variety = canvas.between(1.1, 1.9)
    for centre in _scattered(canvas, count, radius):
        size = radius * canvas.between(1 / variety, variety)
        window, depth = canvas.ellipsoid(places, centre, size, stretch)
        if gap:
            canvas.lay((depth < 1 + gap) & (canvas.pieces[window] > 0), 0, 1, window)
        if other_class and canvas.chance(0.4):
            canvas.lay(depth < 1, 3, other_class, window)
            continue
        canvas.lay(depth < 1, 1, shell_class if core else 2, window)
        if core:
            canvas.lay(depth < core, 2, core_class, window)


def _scattered(canvas, count, radius):
    """Points all over, or in colonies. Mostly they keep their distance."""
    points = np.array([canvas.point() for _ in range(count)])
    if canvas.chance(0.3):
        colonies = np.array([canvas.point(0.15) for _ in range(canvas.random.integers(1, 5))])
        reach = radius * (count / len(colonies)) ** (1 / len(canvas.shape))
        points = canvas.random.normal(canvas.random.choice(colonies, count), reach)
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    return points[~np.tril(distances < radius * canvas.random.uniform(0.3, 2), -1).any(axis=1)]


def specks(canvas):
    """Puncta, pores or dust, which may be very rare, and of two sorts."""
    backdrop(canvas, 0.4)
    radius, sorts = canvas.between(1.2, 4), canvas.random.choice([1, 1, 2])
    is_wanted = canvas.chance(0.7)
    for _ in range(int(canvas.between(10, 400))):
        size, sort = radius * canvas.between(0.8, 1.25), canvas.random.integers(sorts)
        window, depth = canvas.ellipsoid(canvas.places, canvas.point(), size, 1.2)
        canvas.lay(depth < 1, 1 + sort, 2 + sort if is_wanted else 2 - sort, window)


def walls(canvas):
    """Cells that fill the frame. The object is either their walls or their insides."""
    count = int(canvas.between(8, 200))
    nearest, gap = canvas.cells(count, canvas.between(0.02, 0.2))
    is_wall = gap < canvas.between(2, 12) * np.exp(canvas.between(0.1, 0.5) * canvas.noise(20))
    wall, inside = (2, 1) if canvas.chance(0.6) else (1, 2)
    canvas.lay_each(nearest, ~is_wall, 2 * (canvas.random.random(count) < 0.15), inside)
    if canvas.chance(0.5):  # organelles, as dark as the walls
        bodies = canvas.noise(canvas.between(3, 20)) > canvas.random.uniform(1, 2)
        canvas.lay(bodies, canvas.random.choice([1, 3]), inside)
    canvas.lay(is_wall, 1, wall)
    canvas.generosity = canvas.random.choice([0, 1, 2]) * (wall == 2)


def lines(canvas):
    """Vessels, fibres or cracks."""
    backdrop(canvas, 0.5)
    width, bend = canvas.between(0.9, 8), canvas.between(0.004, 0.12)
    for thickness in width * np.array([0.5, 1, 1.4]):
        paths = [canvas.crossing(bend) for _ in range(int(canvas.between(1, 2 + 12 / width)))]
        canvas.lay(canvas.near(paths, thickness), 1, 2)


def lattice(canvas):
    """Roads, tracks or joints, between things of the same stuff, and hidden here and there."""
    random, width = canvas.random, canvas.side * canvas.between(0.01, 0.04)
    canvas.boxiness, size = 0.8, width / canvas.side
    clutter(canvas, [1, 2, *BEHIND], int(min(0.2 / size**2, 250)), (0.6 * size, 2 * size), 2.5)
    axes = np.linalg.qr(random.normal(size=(len(canvas.shape),) * 2))[0]
    bend = canvas.between(0.0005, 0.01)
    paths = [canvas.crossing(bend, axes[k % 2]) for k in range(random.integers(2, 7))]
    canvas.lay(canvas.near(paths, width * canvas.between(1, 1.8)), random.choice([0, 4]), 1)
    canvas.lay(canvas.near(paths, width), 1, 2)
    canvas.cover(canvas.noise(width * canvas.between(1, 4)) > random.uniform(0.7, 2), 5)


def trees(canvas):
    """Vessels, roots or neurites, which branch and grow thinner and fainter."""
    random = canvas.random
    backdrop(canvas, 0.35)
    width, bend, length = canvas.between(1.2, 6), canvas.between(0.02, 0.1), canvas.side * 0.9
    root, first, fading = canvas.point(0.1), len(canvas.classes), random.uniform(0.6, 1)
    starts = [(root, canvas.direction()) for _ in range(random.integers(2, 9))]
    for generation in range(random.integers(2, 5)):
        paths = [canvas.path(*one, length * canvas.between(0.4, 1), bend) for one in starts]
        canvas.lay(canvas.near(paths, width) & (canvas.pieces < first), 1, 2)
        canvas.strengths[len(canvas.classes) - 1] = fading**generation
        starts = [
            (path[at], path[at] - path[at - 1] + canvas.direction())
            for path in paths
            for at in random.integers(1, len(path), random.integers(1, 5))
        ][:150]
        width, length = max(width * 0.55, 0.9), length * 0.55


def packed(canvas):
    """Cells, fibres or glands that press on one another, all over or in a colony."""
    random = canvas.random
    count = int(canvas.between(5, 40) if canvas.chance(0.5) else canvas.between(20, 400))
    size = (canvas.extent.prod() / count) ** (1 / len(canvas.shape))
    nearest, gap = canvas.cells(count, canvas.between(0.03, 0.25))
    gap = canvas.blurred(gap, min(size * canvas.between(0.03, 0.12), 10))
    if canvas.chance(0.5):
        canvas.lay(canvas.noise(size * canvas.between(0.05, 1)) > 0.5, 4, 1)
    edge = np.quantile(gap, random.uniform(0.08, 0.5))
    core = np.quantile(gap[gap > edge], random.uniform(0.2, 0.8))
    shell_class, core_class = random.choice(_SHELL_AND_CORE)
    if count < 40 and canvas.chance(0.7):
        shell_class = core_class = 2
    crowd = canvas.noise(canvas.side / 2) > random.choice([-9, -9, -0.5, 0.3])
    is_there = np.bincount(nearest.ravel(), 2 * crowd.ravel() - 1, count) > 0
    is_there = (is_there & (random.random(count) < 0.92))[nearest]
    inner = random.choice([1, 2, 2, 0] if core_class == 2 == shell_class else [2, 2, 0])
    canvas.lay_each(nearest, is_there & (gap > edge), [1] * count, shell_class)
    canvas.lay_each(nearest, is_core := is_there & (gap > core), [inner] * count, core_class)
    if canvas.chance(0.3):
        canvas.lay(is_core & (canvas.noise(size * canvas.between(0.05, 0.5)) > 0.6), 4, core_class)
    if core_class == shell_class and canvas.chance(0.4):  # a lumen
        canvas.lay(is_core & (gap > np.quantile(gap, random.uniform(0.85, 0.97))), 3, core_class)


def phases(canvas):
    """Materials that wind through one another, as in an alloy, a rock or a tissue."""
    random = canvas.random
    is_by_size = canvas.chance(0.5)  # One material is several classes.
    scale = canvas.between(15 if is_by_size else 4, max(canvas.side / 2, 15))
    for value in 2 + random.permutation(2 if is_by_size else random.choice([1, 1, 2, 3])):
        field = canvas.noise(scale, canvas.between(1, 2), random.uniform(3, 12))
        is_free = ndimage.maximum_filter(canvas.pieces, 7) == 0 if is_by_size else True
        is_there = is_free & (field > random.uniform(-0.3, 1.5))
        canvas.lay(is_there, 1 if is_by_size else value - 1, value)
        scale = max(scale / 5, 3) if is_by_size else canvas.between(4, canvas.side / 2)


FIELDS = (many_objects,) * 7 + (packed,) * 4 + (phases, trees) * 2 + (lines, lattice, walls, specks)
