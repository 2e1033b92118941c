"""Giving a scene's materials their looks, and spoiling the picture as an instrument would."""

from functools import cache

import numpy as np
from scipy import ndimage
from skimage import data

# scikit-image's own, which are CC0 or in the public domain. None is of a kind that we score.
_PHOTOS = "astronaut brick camera chelsea coffee coins grass gravel hubble_deep_field rocket"


def _texture(canvas):
    scale = canvas.between(0.7, 14)
    stretch = canvas.between(1, 6) if canvas.chance(0.3) else 1
    field = canvas.noise(scale, stretch, canvas.random.uniform(1.3, 5))
    shapes = (field, field, np.tanh(3 * field), 2 * np.maximum(field - 0.8, 0), abs(field) - 0.8)
    return shapes[canvas.random.integers(len(shapes))] * canvas.random.choice([-1, 1])


@cache
def _photo(name):
    return np.atleast_3d(getattr(data, name)()) / np.float32(255)


def _from_photo(canvas, where, channels):
    """Some part of a photograph, turned and zoomed, at the pixels `where`, less its mean."""
    photo = _photo(canvas.random.choice(_PHOTOS.split()))
    turn = np.linalg.qr(canvas.random.normal(size=(2, 2)))[0] * canvas.between(0.3, 1.5)
    places = np.argwhere(where) @ turn + canvas.random.uniform(0, 1000, 2)
    last = np.subtract(photo.shape[:2], 1)
    values = photo[*abs((places + last) % (2 * last) - last).astype(int).T]
    values = values[:, canvas.random.integers(photo.shape[2], size=channels)]
    return values - values.mean(axis=0)


def render(canvas, glows, is_shaded, has_photos):
    """An image of the canvas, with its channels first. What `glows` is bright on black.

    In one that `is_shaded`, the light varies far more than the materials do.
    """
    random, pieces = canvas.random, canvas.pieces
    channels = random.choice([1, 1, 1, 1, 3, 3, 3, 2])
    saturation = canvas.between(0.15, 1.2) * (channels > 1)

    def hues(count):
        return random.normal(size=(count, 1)) + saturation * random.normal(size=(count, channels))

    materials = np.array(canvas.materials)
    looks = 0.2 * hues(materials.max() + 1)
    if canvas.chance(0.5):  # The materials of one class have something in common.
        owners = np.ones(len(looks), int)
        owners[materials] = canvas.classes
        looks = looks * random.uniform(0.3, 0.9) + 0.17 * hues(max(canvas.classes) + 1)[owners]
    spread = canvas.between(0.03, 0.35)
    if glows:
        looks, spread = abs(looks) - 0.4, canvas.between(0.1, 0.7)
        looks[0], looks[4:] = -0.45, -0.4 + 0.15 * looks[4:]
    elif canvas.chance(0.2):  # Little but the texture or the outline tells the objects apart.
        looks[1:3] = looks[0] + 0.2 * (looks[1:3] - looks[0])
    colours = looks[0] + (looks[materials] - looks[0]) * np.exp(
        spread * random.normal(size=(len(materials), 1))
    )
    colours += 0.1 * spread * hues(len(colours))
    image = (0.5 + colours).astype(np.float32)[pieces]
    material_map, busy = materials[pieces], canvas.between(0.015, 0.12)
    textures = [_texture(canvas) for _ in range(4)]
    for material in np.flatnonzero(np.bincount(material_map.ravel())):
        where = material_map == material
        if has_photos and canvas.chance(0.7):
            image[where] += _from_photo(canvas, where, channels) * canvas.between(0.2, 1.1)
        for texture in random.choice(4, 2, replace=False):
            amount = busy * canvas.between(0.15, 1.5) * np.sign(hues(1) + 2 * random.normal())
            image[where] += (
                textures[texture][where][:, None] * amount * (2 * image[where] if glows else 1)
            )
    image = np.ascontiguousarray(np.moveaxis(image, -1, 0))

    def blurred(array, deviation):
        return ndimage.gaussian_filter(
            array, deviation / canvas.spacing, axes=range(-pieces.ndim, 0)
        )

    if canvas.chance(0.25):  # Each piece is lit in its own way.
        gains = random.normal(0, canvas.between(0.03, 0.12), len(materials)).astype(np.float32)
        image += gains[pieces] * canvas.noise(canvas.side * canvas.between(0.1, 0.5))
    if canvas.chance(0.7 if glows else 0.15):  # Things fade towards their edge.
        fullness = blurred((pieces > 0).astype(np.float32), canvas.between(1, 5))
        fading = (pieces > 0) * np.minimum((1 - fullness) * random.uniform(0.8, 2), 0.85)
        image += (0.5 + looks[0].reshape(-1, *[1] * pieces.ndim) - image) * fading
    if not glows and canvas.chance(0.45):  # a rim, broken in places
        is_rim = pieces != ndimage.maximum_filter(pieces, [1] * (pieces.ndim - 2) + [2, 2])
        rim = blurred(is_rim.astype(np.float32), canvas.between(0.6, 2.5))
        image += rim * (1 + 0.5 * canvas.noise(15)) * random.normal(-0.2, 0.4)
    if canvas.chance(0.2):  # the halo of phase contrast, or the glow of what is out of focus
        image += random.uniform(-0.9 * (not glows), 0.9) * (
            blurred(image, canvas.between(2, 8)) - image.mean()
        )
    if not glows and canvas.chance(0.07):  # relief
        image = 0.5 + 0.15 * image + 2 * np.gradient(blurred(image, 1), axis=-1)
    image = blurred(image, canvas.between(0.4, 1.2 if has_photos else 2.2))
    if is_shaded:
        mean = image.mean(axis=tuple(range(1, image.ndim)), keepdims=True)
        image = mean + (image - mean) * canvas.between(0.2, 0.6)
        for scale in 1, 0.25:
            tint = (0.15 * scale**0.5 * (1 + 0.3 * hues(1)[0])).reshape(mean.shape)
            image *= np.exp(tint * canvas.noise(canvas.side * scale))
    elif canvas.chance(0.5):  # uneven light
        image *= np.exp(canvas.noise(canvas.side * 0.7) * canvas.between(0.03, 0.35))
    if canvas.chance(0.15):  # speckle
        image *= np.exp(canvas.noise(canvas.between(1, 4), 2) * canvas.between(0.05, 0.35))
    image += random.standard_normal(image.shape, np.float32) * canvas.between(
        0.003, 0.02 if glows or is_shaded else 0.06
    )
    if canvas.chance(0.1):  # spots, dirt or granules, on everything
        specks = np.maximum(canvas.noise(canvas.between(2, 8)) - random.uniform(1.5, 3), 0)
        image += np.minimum(specks, 0.5) * random.normal(0, 0.6)
    if canvas.chance(0.08):  # a round field of view
        offsets = (canvas.places[-2:].T / canvas.extent[-2:] - 0.5).T
        is_outside = np.linalg.norm(offsets, axis=0) > random.uniform(0.45, 0.6)
        image[:, is_outside], pieces[is_outside] = 0, 0
    return np.maximum(image, 0) ** canvas.between(0.7, 1.6)


def render_plainly(canvas):
    """Even materials that differ clearly, under blur and noise, as in a well-made stain."""
    random, materials = canvas.random, np.array(canvas.materials)
    count, channels = materials.max() + 1, random.choice([1, 1, 1, 3])
    levels = [random.permutation(count) + random.uniform(0, 0.5, count) for _ in range(channels)]
    if canvas.chance(0.5):
        levels[0] = np.sort(levels[0]) ** canvas.between(1, 2)
    image = np.array(levels, np.float32)[:, materials[canvas.pieces]]
    softness = canvas.between(0.25, 2.5) / canvas.spacing
    image = ndimage.gaussian_filter(image, softness, axes=range(1, image.ndim))
    return image + random.standard_normal(image.shape, np.float32) * canvas.between(0.01, 0.6)
