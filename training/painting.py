"""Simulated strokes, in the many styles in which people paint."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize


def _pieces_of(curves, random, count, reach, is_connected=True):
    """Up to `count` stretches of a mask of curves."""
    painted, places = np.zeros_like(curves), np.argwhere(curves)
    for centre in random.choice(places, count) if len(places) else ():
        window = tuple(slice(max(at - reach, 0), at + reach + 1) for at in centre)
        numbers = curves[window]
        if is_connected:
            numbers, _ = ndimage.label(numbers, np.ones((3, 3)))
        painted[window] |= numbers == numbers[tuple(np.minimum(centre, reach))]
    return painted


def _inner(region, random):
    """The part of a region that a hand would keep to."""
    depth = ndimage.distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]
    return depth > min(random.uniform(0.1, 0.5) * np.quantile(depth[region], 0.9), 10)


def middles(region, random):
    reach = int(random.uniform(12, 28) if random.random() < 0.85 else random.uniform(30, 90))
    count, is_connected = random.choice([2, 3, 4, 5, 5, 5, 5, 8]), random.random() < 0.5
    return _pieces_of(skeletonize(region), random, count, reach, is_connected or reach > 28)


def dots(region, random):
    painted = np.zeros_like(region)
    painted[*random.choice(np.argwhere(_inner(region, random)), random.integers(2, 12)).T] = True
    return ndimage.binary_dilation(painted) & region


def hasty_lines(region, random, count=None, tries=4):
    """Each is the longest of a few tries, and stops short of the region's edge."""
    inner, painted = _inner(region, random), np.zeros_like(region)
    starts, length = np.argwhere(inner), int(max(region.shape) * random.uniform(0.1, 0.7))
    for _ in range(count or random.integers(2, 7)):
        paths = []
        for start in random.choice(starts, tries):
            angles = random.uniform(0, 7) + random.normal(0, 0.04, length).cumsum()
            moves = np.array([np.sin(angles), np.cos(angles)]).T
            path = np.clip(start + moves.cumsum(axis=0) - moves[0], 0, np.subtract(region.shape, 1))
            path = path.round().astype(int)
            paths.append(path[np.logical_and.accumulate(inner[*path.T])])
        path = max(paths, key=len)  # Its length must not give the region's away.
        cut = int(len(path) * max(random.uniform(-0.1, 0.38), 0))
        painted[*path[cut : len(path) - cut].T] = True
    return painted


def outlines(region, random):
    """Curves that follow the region's edge at some distance."""
    depth = ndimage.distance_transform_edt(region)
    inner = depth > min(random.uniform(3, 25), 0.6 * np.quantile(depth[region], 0.9))
    curves = inner & ~ndimage.binary_erosion(inner, border_value=1)
    return _pieces_of(curves, random, random.integers(2, 6), int(random.uniform(20, 150)))


def _surrounds(region):
    return region[[0, -1]].mean() + region[:, [0, -1]].mean() > 1 and not region.all()


def _ring(region, random):
    """A wavering curve around the things that a background holds, and how large those are."""
    size = np.sqrt(np.count_nonzero(~region))
    depth = ndimage.distance_transform_edt(region)
    wanted = size * random.uniform(0.12, 0.55) + 3
    for axis in 0, 1:
        along = np.arange(region.shape[axis]) / size * random.uniform(1, 4) + random.uniform(0, 7)
        wanted = wanted * np.expand_dims(1 + 0.2 * np.sin(along), 1 - axis)
    beyond = depth > wanted
    beyond[:8] = beyond[-8:] = beyond[:, :8] = beyond[:, -8:] = True
    return beyond & ~ndimage.binary_erosion(beyond, border_value=1) & (depth > 3), size


def pointing(region, random):
    """One line or two along a thing, or a few lines around the things that a background holds."""
    if not _surrounds(region):
        count = min(ndimage.label(region)[1], 4) if random.random() < 0.5 else 1
        return hasty_lines(region, random, count + (random.random() < 0.2), random.integers(2, 6))
    ring, size = _ring(region, random)
    places, count = np.argwhere(ring), random.choice([2, 3, 3, 3, 4, 5])
    angles = np.arctan2(*(places - np.argwhere(~region).mean(axis=0)).T)
    painted = np.zeros_like(region)
    for turn in (np.arange(count) + random.normal(random.random(), 0.15, count))[: len(places)]:
        centre = places[np.cos(angles - turn * 2 * np.pi / count).argmax()]
        offsets = places - centre
        near = offsets[np.linalg.norm(offsets, axis=1) <= size * random.uniform(0.15, 0.45)]
        heading = np.linalg.svd(near, full_matrices=False)[2][0] + random.normal(0, 0.2, 2)
        reach = abs(near).max()
        line = centre + np.linspace(-reach, reach, 4 * reach + 1)[:, None] * heading
        painted[*np.clip(line, 0, np.subtract(region.shape, 1)).astype(int).T] = True
    return painted & ndimage.binary_erosion(region, iterations=3, border_value=1)


def encircling(region, random):
    """Much of each thing's length, and a loop around them all."""
    if _surrounds(region):
        return _ring(region, random)[0]
    return _pieces_of(skeletonize(region), random, random.integers(1, 5), random.integers(20, 60))


STYLES = (middles, pointing, hasty_lines, outlines, dots, encircling)
_SHARES = {  # by whether the image is a field of many objects
    False: (0.44, 0.33, 0.07, 0.04, 0.05, 0.07),
    True: (0.64, 0.1, 0.16, 0.02, 0.08, 0),
}


def _paint_plane(truth, random, style):
    scribbles, brush = np.zeros_like(truth), random.choice([0, 0, *[1] * 10, 2, 2, 3, 6])
    slips = random.random() < 0.08
    for value in np.unique(truth[truth > 0]):
        region = truth == value
        own_style = style if random.random() < 0.93 else random.choice(STYLES[:-1])
        painted = own_style(region, random)
        if not painted.any():
            painted = dots(region, random)
        if brush:
            painted = ndimage.binary_dilation(painted, iterations=brush)
        if slips:
            shifted = ndimage.shift(painted, random.integers(-2, 3, 2), order=0)
            scribbles[shifted & (scribbles == 0)] = value
        scribbles[painted & region] = value
    return scribbles


def paint(truth, random, style=None):
    """Strokes of every class of `truth`, where 0 is none. A volume gets them on a few slices."""
    is_field = ndimage.label(truth > 1)[1] > 5
    style = style or random.choice(STYLES, p=_SHARES[is_field])
    if truth.ndim == 2:
        return _paint_plane(truth, random, style)
    scribbles = np.zeros_like(truth)
    areas = {value: (truth == value).sum(axis=(1, 2)) for value in np.unique(truth[truth > 0])}
    odds = sum((area / area.max()) ** 2 for value, area in areas.items() if value > 1)
    for plane in random.choice(len(truth), random.choice([1, 2, 3, 3]), p=odds / odds.sum()):
        scribbles[plane] = _paint_plane(truth[plane], random, style)
    for value, area in areas.items():
        if value not in scribbles:
            scribbles[area.argmax()] = _paint_plane(truth[area.argmax()], random, style)
    return scribbles
