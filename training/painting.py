"""Simulated strokes, in the many styles in which people paint."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize


def _pieces_of(curves, random, count, reach):
    """Up to `count` connected stretches of a mask of curves."""
    painted, places = np.zeros_like(curves), np.argwhere(curves)
    for centre in random.choice(places, count) if len(places) else ():
        window = tuple(slice(max(at - reach, 0), at + reach + 1) for at in centre)
        numbers, _ = ndimage.label(curves[window], np.ones((3, 3)))
        painted[window] |= numbers == numbers[tuple(np.minimum(centre, reach))]
    return painted


def _inner(region, random):
    """The part of a region that a hand would keep to."""
    depth = ndimage.distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]
    return depth > min(random.uniform(0.1, 0.5) * np.quantile(depth[region], 0.9), 10)


def middles(region, random):
    reach = int(random.uniform(12, 28) if random.random() < 0.8 else random.uniform(30, 90))
    return _pieces_of(skeletonize(region), random, random.choice([3, 4, 5, 5, 5, 5, 8]), reach)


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
        cut = int(len(path) * max(random.uniform(-0.15, 0.35), 0))
        painted[*path[cut : len(path) - cut].T] = True
    return painted


def outlines(region, random):
    """Curves that follow the region's edge at some distance."""
    depth = ndimage.distance_transform_edt(region)
    inner = depth > min(random.uniform(3, 25), 0.6 * np.quantile(depth[region], 0.9))
    curves = inner & ~ndimage.binary_erosion(inner, border_value=1)
    return _pieces_of(curves, random, random.integers(2, 6), int(random.uniform(20, 150)))


def pointing(region, random):
    """One line or two along a thing, or a few lines around the things that a background holds."""
    if not region[[0, -1]].mean() + region[:, [0, -1]].mean() > 1 or region.all():
        pieces = ndimage.label(region)[1]
        return hasty_lines(
            region, random, min(pieces, 4) + (random.random() < 0.3), random.integers(2, 8)
        )
    reach = np.sqrt(np.count_nonzero(~region)) * random.uniform(0.15, 1) + 8
    around = region & (ndimage.distance_transform_cdt(region) < reach)
    return hasty_lines(around, random, random.integers(3, 6), tries=2)


STYLES = (middles, pointing, hasty_lines, outlines, dots)
_SHARES = (0.47, 0.35, 0.07, 0.06, 0.05)


def _paint_plane(truth, random, style):
    scribbles, brush = np.zeros_like(truth), random.choice([0, 1, 1, 1, 1, 1, 2, 3])
    slips, corrects = random.random(2) < (0.08, 0.15)
    for value in np.unique(truth[truth > 0]):
        region = truth == value
        own_style = style if random.random() < 0.9 else random.choice(STYLES, p=_SHARES)
        painted = own_style(region, random)
        if corrects and not region.all():  # Later strokes lie near the outlines.
            rim = region & (ndimage.distance_transform_cdt(region) < random.uniform(6, 40))
            painted |= _pieces_of(skeletonize(rim), random, random.integers(4), 20)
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
    style = style or random.choice(STYLES, p=_SHARES)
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
