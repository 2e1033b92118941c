"""What the surfaces in a generated scene look like: noise, patterns, and parts of photographs."""

from functools import cache

import numpy as np
from canvas import Canvas
from scipy import ndimage
from skimage import data

# scikit-image's own, which are CC0 or in the public domain. None is among the cases that we score.
_PHOTOS = "astronaut brick camera chelsea coffee coins grass gravel hubble_deep_field rocket"
_TILES, _TILE_SIDE = 96, 384


def _mottled(canvas):
    stretch = canvas.between(1, 6) if canvas.chance(0.3) else 1
    field = canvas.noise(canvas.between(0.7, 14), stretch, canvas.random.uniform(1.3, 5))
    shapes = (field, field, np.tanh(3 * field), 2 * np.maximum(field - 0.8, 0), abs(field) - 0.8)
    return shapes[canvas.random.integers(len(shapes))]


def _dotted(canvas):
    field, radius = np.zeros(canvas.shape, np.float32), canvas.between(2, 7)
    stretch = canvas.between(1, 2.5)
    for _ in range(int(canvas.extent.prod() / radius**2 * canvas.between(0.015, 0.2))):
        size = radius * canvas.between(0.7, 1.3)
        window, depth = canvas.ellipsoid(canvas.places, canvas.point(), size, stretch)
        field[window][depth < 1] = canvas.between(0.5, 1.3)
    return field


def _foamy(canvas):
    nearest, gap = canvas.cells(int(canvas.between(100, 2000)), canvas.between(0.03, 0.2))
    shades = canvas.random.normal(0, canvas.between(0.03, 0.6), nearest.max() + 1)
    return shades[nearest] + np.exp(-gap / canvas.between(1, 4) + 0.4 * canvas.noise(10))


def _striped(canvas):
    period = canvas.between(4, 20)
    phase = canvas.places[0] / period + canvas.noise(5 * period) * canvas.between(0.2, 2)
    return np.sin(2 * np.pi * phase) * np.exp(0.4 * canvas.noise(3 * period))


@cache
def _tile(number):
    canvas = Canvas(np.random.default_rng(number), (_TILE_SIDE,) * 2, (1.0, 1.0))
    pattern = (*[_mottled] * 7, _dotted, _dotted, _foamy, _foamy, _striped)[number % 12]
    field = ndimage.gaussian_filter(pattern(canvas).astype(np.float32), 0.5)
    return (field - field.mean()) / field.std()


@cache
def _photo(name):
    return np.atleast_3d(getattr(data, name)()) / np.float32(255)


def _sampled(canvas, picture, places, zoom):
    """Some part of a picture, turned and mirrored at its edges, at (pixels, 2)."""
    turn = np.linalg.qr(canvas.random.normal(size=(2, 2)))[0] / zoom
    last, shift = len(side := picture[: picture.shape[1]]) - 1, canvas.random.uniform(0, 999, 2)
    places = (places @ turn.astype(np.float32) + np.float32(shift + 2**14)).astype(np.int32)
    return side[*abs(places % (2 * last) - last).T]


def texture(canvas):
    """A function from flat indices of pixels to values of deviation 1."""
    sign = canvas.random.choice([-1, 1])
    if len(canvas.shape) == 3:
        return (_mottled(canvas) * np.float32(sign)).take
    tile, zoom = _tile(canvas.random.integers(_TILES)), canvas.between(0.7, 1.8)
    return lambda pixels: _sampled(canvas, tile, canvas.places_of(pixels), zoom) * np.float32(sign)


def from_photo(canvas, pixels, channels):
    """(pixels, channels), less their mean."""
    photo = _photo(canvas.random.choice(_PHOTOS.split()))
    values = _sampled(canvas, photo, canvas.places_of(pixels), canvas.between(0.6, 3))
    values = values[:, np.resize(canvas.random.permutation(photo.shape[2]), channels)]
    return values - values.mean(axis=0)
