"""Layouts of one thing, or a few, where it matters which of them the strokes touch."""

import numpy as np
from backdrops import BEHIND, backdrop, clutter


def one_object(canvas):
    """A body of many parts, with limbs, before a background that shares some of its looks."""
    random = canvas.random
    behind = [0, *BEHIND, 1][: random.integers(2, 7)]
    for material in BEHIND[: random.integers(3)]:  # horizons
        height = canvas.places[-2] + canvas.noise(canvas.side / 3) * canvas.side / 30
        canvas.lay(height > canvas.point(0.2)[-2], material, 1)
    backdrop(canvas, 0.8, behind)
    radius, centre = canvas.side * canvas.between(0.11, 0.33), canvas.point(0.35)
    places = canvas.warped(radius * canvas.between(0.5, 1.5), radius * canvas.between(0.03, 0.2))
    own = [1, 2, 3, 8, 9, 5][: random.choice([1, 2, 3, 4, 5, 5, 6, 6])]
    stretch, heading = canvas.between(1, 2.8), canvas.direction()
    window, depth = canvas.ellipsoid(places, centre, radius / stretch**0.5, stretch, heading)
    canvas.lay(depth < 1, 1, 2, window)
    for _ in range(random.integers(8)):  # head, legs, wings or wheels
        outward = canvas.direction() + heading * random.normal()
        outward /= np.linalg.norm(outward)
        size, at = radius * canvas.between(0.1, 0.55), centre + outward * radius
        window, depth = canvas.ellipsoid(
            places, at, size, canvas.between(1, 0.8 * radius / size), outward
        )
        canvas.lay(depth < 1, random.choice(own), 2, window)
    if canvas.chance(0.15):  # twigs or wire
        for _ in range(random.integers(1, 4)):
            paths = [
                canvas.path(centre, canvas.direction(), radius * canvas.between(1.5, 4), 0.02)
                for _ in range(random.integers(1, 5))
            ]
            canvas.lay(canvas.near(paths, canvas.between(1, 5)), random.choice([1, 2]), 2)
    body = canvas.labels() == 2
    for _ in range(random.integers(4)):  # such as a coat and trousers, or a back and a belly
        along = np.tensordot(canvas.direction(), (places.T - np.float32(centre)).T, 1)
        canvas.lay(body & (along > radius * random.uniform(0, 0.6)), random.choice(own), 2)
    for _ in range(random.integers(25) * canvas.chance(0.75)):  # markings
        at = centre + canvas.direction() * radius * random.uniform(0.1, 1.4)
        size = radius * canvas.between(0.05, 0.7)
        window, depth = canvas.ellipsoid(places, at, size, canvas.between(1, 4))
        canvas.lay((depth < 1) & body[window], random.choice(own), 2, window)


def lesion(canvas):
    """A blot with an uncertain edge, whose middle may differ more from the rest than its rim."""
    backdrop(canvas, 0.5, [0, *BEHIND, 1][: canvas.random.integers(2, 7)])
    radius = canvas.side * canvas.between(0.06, 0.38)
    places = canvas.warped(radius * canvas.between(0.3, 1), radius * canvas.between(0.02, 0.2))
    window, depth = canvas.ellipsoid(places, canvas.point(0.3), radius, canvas.between(1, 1.7))
    canvas.lay(depth < 1, 1, 2, window)
    if canvas.chance(0.6):
        inner = depth + 0.3 * canvas.noise(radius / 2)[window] < canvas.random.uniform(0.3, 0.8)
        canvas.lay(inner & (depth < 1), 2, canvas.random.choice([2, 2, 2, 3]), window)
    canvas.softness = min(radius * canvas.between(0.01, 0.12), 8)


def capsule(canvas):
    """A thing that only its broken wall sets apart, with the same sorts of stuff on both sides."""
    random = canvas.random
    clutter(canvas, [0, 2, 4, 5], random.integers(3, 25))
    if canvas.chance(0.6):
        clutter(canvas, [1], random.integers(1, 8), (0.008, 0.03), 15)
    radius, centre = canvas.side * canvas.between(0.12, 0.4), canvas.point(0.4)
    canvas.boxiness /= 3
    places = canvas.warped(radius, radius * canvas.between(0.005, 0.07))
    window, depth = canvas.ellipsoid(places, centre, radius, canvas.between(1, 1.5))
    stuff = np.digitize(canvas.noise(radius * canvas.between(0.15, 1))[window], [-0.4, 0.6])
    for index, material in enumerate(random.choice([0, 2, 2, 4, 5], 3)):
        canvas.lay((depth < 1) & (stuff == index), material, 2, window)
    is_whole = canvas.noise(radius)[window] < random.uniform(0, 2)
    half = canvas.between(0.015, 0.07)
    canvas.lay((abs(depth - 1 + half) < half) & is_whole, 1, 2, window)
    for _ in range(random.integers(4)):
        at = centre + canvas.direction() * radius * random.uniform(0, 0.3)
        window, depth = canvas.ellipsoid(places, at, radius * 0.03, canvas.between(2, 15))
        canvas.lay(depth < 1, 1, 2, window)
    canvas.softness = canvas.between(0.5, 4)


def organ(canvas):
    """Small nested parts on a larger body, among parts that look like them."""
    random = canvas.random
    places = canvas.warped(canvas.side / 8, canvas.side / 80)
    window, depth = canvas.ellipsoid(places, canvas.point(0.45), canvas.side * 0.42, 1.3)
    canvas.lay(depth < 1, random.integers(1, 5), 1, window)
    canvas.lay(depth < random.uniform(0.8, 0.97), random.choice([0, 4, 4]), 1, window)
    clutter(canvas, [1, 2, 3, 4, 5], random.integers(3, 40), (0.01, 0.17), 7)
    radius, centre = canvas.side * canvas.between(0.05, 0.25), canvas.point(0.35)
    canvas.boxiness /= 3
    if canvas.chance(0.7):
        beside = centre + canvas.direction() * radius * random.uniform(0.8, 1.5)
        window, depth = canvas.ellipsoid(places, beside, radius * 0.8, canvas.between(1, 2))
        canvas.lay(depth < 1, random.integers(1, 4), random.choice([1, 4, 4, 4]), window)
    window, depth = canvas.ellipsoid(places, centre, radius, canvas.between(1, 2))
    canvas.lay(depth < 1, 1, 2, window)
    if canvas.chance(0.6):
        inner = random.choice([2, 2, 2, 4]), random.choice([2, 3, 3, 3])
        canvas.lay(depth < random.uniform(0.5, 0.9), *inner, window)


def in_a_row(canvas):
    """A long thing among look-alikes. Where one of its parts ends is only a matter of position."""
    random = canvas.random
    places = canvas.warped(canvas.side / 3, canvas.side / 25)
    folds = np.sin(canvas.noise(canvas.side * canvas.between(0.3, 1)) * canvas.between(1.5, 4))
    canvas.lay(folds > random.uniform(0.2, 0.9), random.choice([1, 4]), 1)
    canvas.lay(folds < -random.uniform(0.6, 1), 5, 1)
    centre, heading, stretch = canvas.point(0.42), canvas.direction(), canvas.between(1.5, 3)
    radius = canvas.side * canvas.between(0.22, 0.45) / stretch
    window, depth = canvas.ellipsoid(places, centre, radius, stretch, heading)
    is_lined = canvas.noise(radius * 2)[window] < random.uniform(-0.5, 1.5)
    canvas.lay((depth < 1 + canvas.between(0.1, 0.4)) & is_lined, random.choice([0, 5]), 1, window)
    along = np.tensordot(heading, (canvas.places[:, *window].T - centre).T, 1) / radius / stretch
    for value, start in enumerate([-9, *np.sort(random.normal(0, 0.2, random.integers(3)))], 2):
        canvas.lay((depth < 1) & (along > start), 1, value, window)


def one_of_many(canvas):
    """One cell, or a few, of a tissue of look-alikes."""
    random, count = canvas.random, int(canvas.between(6, 60))
    nearest, gap = canvas.cells(count, 0.08)
    values = np.ones(count, int)
    for value in range(3, 3 + random.integers(3) * canvas.chance(0.4)):
        values[random.integers(count)] = value
    values[nearest[*(canvas.point(0.3) / canvas.spacing).astype(int)]] = 2
    canvas.lay_each(nearest, gap > canvas.between(1.5, 6), 1, values)


def layers(canvas):
    """Strata, of which some look alike."""
    random = canvas.random
    normal = canvas.direction() * ([0.2] * (len(canvas.shape) - 2) + [1, 1])
    height = np.tensordot(normal / np.linalg.norm(normal), canvas.places, 1)
    height += canvas.noise(canvas.side) * canvas.side * canvas.between(0.01, 0.06)
    count = random.integers(2, 8)
    shares = random.dirichlet([outer := canvas.between(3, 25), *[3] * (count - 1), outer])
    for index, level in enumerate(np.quantile(height, np.cumsum(shares)[:-1])):
        is_last = index == count - 1 and canvas.chance(0.6)
        above = height + canvas.noise(canvas.side / 4) * canvas.side / 200 > level
        material = 1 + index % 2 + 2 * canvas.chance(0.4)
        canvas.lay(above, *((0, 1) if is_last else (material, index + 2)))


def regions(canvas):
    """A few large regions, each of one material or several, and things that stand before them."""
    random = canvas.random
    count, classes = random.integers(3, 14), random.integers(2, 7)
    nearest, gap = canvas.cells(count, canvas.between(0.02, 0.15))
    values = np.arange(count) % classes
    canvas.lay_each(nearest, gap >= 0, values + classes * (random.random(count) < 0.3), values + 1)
    places = canvas.warped(canvas.side / 10, canvas.side / 80)
    for value in random.integers(classes, size=random.integers(25) * canvas.chance(0.6)):
        radius = canvas.side * canvas.between(0.01, 0.12)
        stretch = canvas.between(1, 0.2 * canvas.side / radius)
        window, depth = canvas.ellipsoid(places, canvas.point(), radius, stretch)
        if canvas.chance(0.5):
            canvas.lay(depth < 1, value + classes * canvas.chance(0.3), value + 1, window)
        else:
            canvas.cover(depth < 1, random.integers(2 * classes), window)


THINGS = (one_object,) * 8 + (organ, regions) * 3 + (capsule, lesion) * 2
THINGS += in_a_row, one_of_many, layers
