"""Which material lies where in a generated scene, and which class each material belongs to."""

import numpy as np
from scipy import ndimage


def _path(canvas, start, heading, length, bend):
    turns = canvas.random.normal(0, bend, (max(int(length), 2), len(canvas.shape)))
    headings = heading + turns.cumsum(axis=0)
    return start + (headings / np.linalg.norm(headings, axis=1, keepdims=True)).cumsum(axis=0)


def _near(canvas, paths, reach):
    places = (np.concatenate(paths) / canvas.spacing).astype(int)
    clear = np.ones(canvas.shape, bool)
    clear[*places[((places >= 0) & (places < canvas.shape)).all(axis=1)].T] = False
    return ~clear.all() & (ndimage.distance_transform_edt(clear, canvas.spacing) <= reach)


def many_objects(canvas):
    """Nuclei, grains or cells, perhaps with a core, and perhaps among things of another sort."""
    radius, stretch = canvas.between(3, canvas.side / 7), canvas.between(1, 4)
    stretch = stretch if canvas.chance(0.4) else 1.3
    if canvas.chance(0.25):
        canvas.clutter([4, 5], canvas.random.integers(1, 10))
    places = canvas.warped(2 * radius, radius * canvas.between(0.03, 0.2))
    room = np.prod(np.maximum(canvas.extent / (1.8 * radius), 1)) / stretch
    count = int(np.clip(room * canvas.between(0.03, 0.9), 4, 400))
    core = canvas.random.uniform(0.4, 0.8) * canvas.chance(0.35)
    shell_class, core_class = [(2, 2), (2, 3), (2, 3), (1, 2), (2, 1)][canvas.random.integers(5)]
    other_class = canvas.random.choice([0, 0, 0, 0, 0, 1, 3])
    for _ in range(count):
        size = radius * canvas.between(0.65, 1.4)
        window, depth = canvas.ellipsoid(places, canvas.point(), size, stretch)
        if other_class and canvas.chance(0.4):
            canvas.lay(depth < 1, 3, other_class, window)
            continue
        canvas.lay(depth < 1, 1, shell_class if core else 2, window)
        if core:
            canvas.lay(depth < core, 2, core_class, window)


def specks(canvas):
    """Puncta, pores or dust, which may be very rare, and of two sorts."""
    if canvas.chance(0.4):
        canvas.clutter([4, 5], canvas.random.integers(1, 10))
    radius, sorts = canvas.between(1.2, 4), canvas.random.choice([1, 1, 2])
    is_wanted = canvas.chance(0.7)
    for _ in range(int(canvas.between(10, 400))):
        size, sort = radius * canvas.between(0.8, 1.25), canvas.random.integers(sorts)
        window, depth = canvas.ellipsoid(canvas.places, canvas.point(), size, 1.2)
        canvas.lay(depth < 1, 1 + sort, 2 + sort if is_wanted else 2 - sort, window)


def one_object(canvas):
    """A body of many parts, with limbs, before a background that shares some of its looks."""
    behind = [0, 4, 5, 6, 7, 1][: canvas.random.integers(2, 7)]
    if canvas.chance(0.5):  # a horizon
        height = canvas.places[-2] + canvas.noise(canvas.side / 3) * canvas.side / 30
        canvas.lay(height > canvas.point(0.2)[-2], 4, 1)
    canvas.clutter(behind, canvas.random.integers(25))
    radius, centre = canvas.side * canvas.between(0.13, 0.42), canvas.point(0.35)
    places = canvas.warped(radius * canvas.between(0.5, 1.5), radius * canvas.between(0.03, 0.3))
    for lobe in range(canvas.random.choice([1, 1, 2, 3, 4])):
        at = centre + canvas.direction() * radius * canvas.random.uniform(0.6, 1.5) * (lobe > 0)
        size = radius * canvas.between(0.45, 1)
        window, depth = canvas.ellipsoid(places, at, size, canvas.between(1, 2.5))
        canvas.lay(depth < 1, 1, 2, window)
    if canvas.chance(0.2):  # legs, twigs or wire
        for _ in range(canvas.random.integers(1, 4)):
            paths = [
                _path(canvas, centre, canvas.direction(), radius * canvas.between(1.5, 4), 0.02)
                for _ in range(canvas.random.integers(1, 5))
            ]
            canvas.lay(_near(canvas, paths, canvas.between(1, 5)), canvas.random.choice([1, 2]), 2)
    own = [1, 2, 3, 8, 9, 5][: canvas.random.integers(2, 7)]
    for _ in range(canvas.random.integers(7) * canvas.chance(0.7)):
        at = centre + canvas.direction() * radius * canvas.random.uniform(0.2, 1.1)
        size = radius * canvas.between(0.06, 0.6)
        window, depth = canvas.ellipsoid(places, at, size, canvas.between(1, radius / size))
        canvas.lay(depth < 1, canvas.random.choice(own), 2, window)
    body = np.array(canvas.classes)[canvas.pieces] == 2
    for _ in range(canvas.random.integers(20) * canvas.chance(0.7)):  # markings
        at = centre + canvas.direction() * radius * canvas.random.uniform(0.1, 1.3)
        size = radius * canvas.between(0.05, 0.5)
        window, depth = canvas.ellipsoid(places, at, size, canvas.between(1, 4))
        canvas.lay((depth < 1) & body[window], canvas.random.choice(own), 2, window)


def capsule(canvas):
    """A thing that only its broken wall sets apart, with the same sorts of stuff on both sides."""
    canvas.clutter([0, 4, 5], canvas.random.integers(3, 25))
    radius = canvas.side * canvas.between(0.12, 0.33)
    places = canvas.warped(radius, radius * canvas.between(0.01, 0.08))
    window, depth = canvas.ellipsoid(places, canvas.point(0.38), radius, canvas.between(1, 1.5))
    stuff = np.digitize(canvas.noise(radius * canvas.between(0.2, 1))[window], [-0.4, 0.6])
    for index, material in enumerate(canvas.random.choice([0, 2, 2, 4, 5], 3)):
        canvas.lay((depth < 1) & (stuff == index), material, 2, window)
    is_whole = canvas.noise(radius)[window] < canvas.random.uniform(0.3, 2)
    canvas.lay((abs(depth - 0.97) < canvas.between(0.02, 0.08)) & is_whole, 1, 2, window)


def organ(canvas):
    """Small nested parts on a larger body, among parts that look like them."""
    places = canvas.warped(canvas.side / 8, canvas.side / 80)
    window, depth = canvas.ellipsoid(places, canvas.point(0.45), canvas.side * 0.42, 1.3)
    canvas.lay(depth < 1, 4, 1, window)
    canvas.clutter([1, 2, 3, 4, 5], canvas.random.integers(2, 16))
    radius, centre = canvas.side * canvas.between(0.06, 0.25), canvas.point(0.35)
    if canvas.chance(0.6):
        beside = centre + canvas.direction() * radius * 1.1
        window, depth = canvas.ellipsoid(places, beside, radius * 0.8, canvas.between(1, 2))
        canvas.lay(depth < 1, canvas.random.integers(1, 4), canvas.random.choice([1, 4, 4]), window)
    window, depth = canvas.ellipsoid(places, centre, radius, canvas.between(1, 2))
    canvas.lay(depth < 1, 1, 2, window)
    if canvas.chance(0.7):
        inner = canvas.random.choice([2, 2, 4]), canvas.random.choice([2, 3, 3])
        canvas.lay(depth < canvas.random.uniform(0.5, 0.9), *inner, window)


def one_of_many(canvas):
    """One cell, or a few, of a tissue of look-alikes."""
    count = int(canvas.between(6, 60))
    nearest, gap = canvas.cells(count, 0.08)
    is_inside = gap > canvas.between(1.5, 6)
    middle = tuple((canvas.point(0.3) / canvas.spacing).astype(int))
    chosen = {nearest[middle]: 2}
    for value in range(3, 3 + canvas.random.integers(3) * canvas.chance(0.4)):
        chosen.setdefault(canvas.random.integers(count), value)
    for cell in range(count):
        canvas.lay((nearest == cell) & is_inside, 1, chosen.get(cell, 1))


def layers(canvas):
    """Strata, of which some look alike."""
    normal = canvas.direction() * ([0.2] * (len(canvas.shape) - 2) + [1, 1])
    height = np.tensordot(normal / np.linalg.norm(normal), canvas.places, 1)
    height += canvas.noise(canvas.side) * canvas.side * canvas.between(0.01, 0.06)
    count = canvas.random.integers(2, 7)
    levels = np.quantile(height, np.cumsum(canvas.random.dirichlet([3] * (count + 1)))[:-1])
    for index, level in enumerate(levels):
        is_last = index == count - 1 and canvas.chance(0.6)
        above = height + canvas.noise(canvas.side / 4) * canvas.side / 150 > level
        material = 1 + index % 2 + 2 * canvas.chance(0.4)
        canvas.lay(above, *((0, 1) if is_last else (material, index + 2)))


def walls(canvas):
    """Cells that fill the frame. The object is either their walls or their insides."""
    count = int(canvas.between(8, 200))
    nearest, gap = canvas.cells(count, canvas.between(0.02, 0.15))
    is_wall = gap < canvas.between(2, 10) * np.exp(0.25 * canvas.noise(20))
    wall, inside = (2, 1) if canvas.chance(0.55) else (1, 2)
    for cell in range(count):
        canvas.lay(nearest == cell, 2 * canvas.chance(0.15), inside)
    canvas.lay(is_wall, 1, wall)


def lines(canvas):
    """Vessels, fibres, cracks or roads."""
    if canvas.chance(0.4):
        canvas.clutter([0, 4, 5, 6], canvas.random.integers(1, 30))
    width, bend = canvas.between(0.9, 10), canvas.between(0.002, 0.12)
    for thickness in width * np.array([0.5, 1, 1.4]):
        paths = [
            _path(canvas, 0, canvas.direction(), canvas.side * 1.5, bend)
            for _ in range(int(canvas.between(1, 2 + 15 / width)))
        ]
        paths = [path - path[len(path) // 2] + canvas.point() for path in paths]
        canvas.lay(_near(canvas, paths, thickness), 1, 2)


def trees(canvas):
    """Vessels, roots or neurites, which branch and grow thinner and fainter."""
    if canvas.chance(0.5):
        canvas.clutter([0, 4, 5], canvas.random.integers(1, 8))
    width, bend, length = canvas.between(1.5, 7), canvas.between(0.02, 0.1), canvas.side * 0.9
    root, first = canvas.point(0.1), len(canvas.classes)
    starts = [(root, canvas.direction()) for _ in range(canvas.random.integers(2, 7))]
    for _ in range(canvas.random.integers(2, 4)):
        paths = [_path(canvas, *one, length * canvas.between(0.4, 1), bend) for one in starts]
        canvas.lay(_near(canvas, paths, width) & (canvas.pieces < first), 1, 2)
        starts = [
            (path[at], path[at] - path[at - 1] + canvas.direction())
            for path in paths
            for at in canvas.random.integers(1, len(path), canvas.random.integers(1, 4))
        ]
        width, length = max(width * 0.55, 0.9), length * 0.5


def packed(canvas):
    """Cells, fibres or glands that press on one another, all over or in a colony."""
    count = int(canvas.between(8, 350))
    size = (canvas.extent.prod() / count) ** (1 / len(canvas.shape))
    nearest, gap = canvas.cells(count, canvas.between(0.03, 0.15))
    gap = ndimage.gaussian_filter(gap, size * canvas.between(0.03, 0.12) / canvas.spacing)
    if canvas.chance(0.5):
        canvas.lay(canvas.noise(size * canvas.between(0.1, 1)) > 0.5, 4, 1)
    edge = np.quantile(gap, canvas.random.uniform(0.1, 0.5))
    core = np.quantile(gap[gap > edge], canvas.random.uniform(0.25, 0.8))
    shell_class, core_class = [(2, 2), (2, 2), (2, 3), (2, 3), (2, 1)][canvas.random.integers(5)]
    crowd = canvas.noise(canvas.side / 2) > canvas.random.choice([-9, -9, -0.5, 0.3])
    is_there = np.bincount(nearest.ravel(), 2 * crowd.ravel() - 1, count) > 0
    inner = canvas.random.choice([1, 2, 2, 0] if core_class == 2 else [2, 2, 0])
    stuff = canvas.noise(size * canvas.between(0.05, 0.5)) > 0.6 if canvas.chance(0.4) else None
    for cell, window in enumerate(ndimage.find_objects(nearest + 1)):
        if window and is_there[cell] and canvas.chance(0.9):
            own = nearest[window] == cell
            canvas.lay(own & (gap[window] > edge), 1, shell_class, window)
            canvas.lay(own & (gap[window] > core), inner, core_class, window)
            if stuff is not None:
                canvas.lay(own & (gap[window] > core) & stuff[window], 4, core_class, window)


def phases(canvas):
    """Materials that wind through one another, as in an alloy, a rock or a tissue."""
    is_by_size = canvas.chance(0.3)  # One material is several classes.
    for value in range(2, canvas.random.choice([3, 3, 4, 4, 5])):
        scale, stretch = canvas.between(4, canvas.side / 2), canvas.between(1, 2)
        field = canvas.noise(scale, stretch, canvas.random.uniform(3, 8))
        is_free = ndimage.maximum_filter(canvas.pieces, 7) == 0 if is_by_size else True
        is_there = is_free & (field > canvas.random.uniform(-0.2, 2))
        canvas.lay(is_there, 1 if is_by_size else value - 1, value)


def regions(canvas):
    """A few large regions, each of one material or several, with no background."""
    count = canvas.random.integers(3, 14)
    nearest, _ = canvas.cells(count, 0.12)
    classes = canvas.random.integers(2, 7)
    for cell in range(count):
        value = cell % classes
        canvas.lay(nearest == cell, value + classes * canvas.chance(0.3), value + 1)


# Those that are alike all over, and all.
FIELDS = (many_objects,) * 5 + (packed, phases) * 2 + (lines, trees, walls, specks)
LAYOUTS = FIELDS + (one_object,) * 7 + (organ, capsule, regions) * 2 + (one_of_many, layers)
