"""Giving a scene's materials their looks."""

import numpy as np
from scipy import ndimage
from textures import from_photo, texture


def render(canvas, glows, has_photos):
    """An image of the canvas, with its channels first. What `glows` is bright on black."""
    random, pieces = canvas.random, canvas.pieces
    channels = random.choice([1, 3, 3, 3, 3] if has_photos else [1, 1, 1, 1, 1, 3, 3, 3, 2])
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
    gains = np.exp(spread * random.normal(size=(len(materials), 1)))
    gains[list(canvas.strengths), 0] *= list(canvas.strengths.values())
    colours = looks[0] + (looks[materials] - looks[0]) * gains + 0.1 * spread * hues(len(gains))
    image = (0.5 + colours).astype(np.float32).T.copy().take(pieces, axis=1)
    if canvas.softness:
        image = canvas.blurred(image, canvas.softness)
    rows, material_map = image.reshape(channels, -1), materials.astype(np.uint8)[pieces]
    textures, busy = [texture(canvas) for _ in range(4)], canvas.between(0.015, 0.12)
    for material in np.flatnonzero(np.bincount(material_map.ravel())):
        pixels = np.flatnonzero(material_map == material)
        values = rows.take(pixels, axis=1)
        if has_photos and canvas.chance(0.7):
            values += from_photo(canvas, pixels, channels).T * canvas.between(0.2, 1.1)
        for index in random.choice(4, 2, replace=False):
            amount = busy * canvas.between(0.15, 1.5) * np.sign(hues(1) + 2 * random.normal()).T
            values += textures[index](pixels) * np.float32(amount) * (2 * values if glows else 1)
        rows[:, pixels] = values
    return _shaped(canvas, image, glows, has_photos, np.float32(0.5 + looks[0]))


def _shaped(canvas, image, glows, has_photos, background):
    """With what shows that the pieces are not flat."""
    random, pieces, blurred = canvas.random, canvas.pieces, canvas.blurred
    if canvas.chance(0.6 if has_photos else 0.25):  # Each piece is lit in its own way.
        gains = random.normal(0, canvas.between(0.03, 0.12), len(canvas.classes)).astype(np.float32)
        image += gains[pieces] * canvas.noise(canvas.side * canvas.between(0.1, 0.5))
    is_object = canvas.labels() > 1
    if canvas.chance(0.7 if glows else 0.15):  # Things fade towards their edge.
        fullness = blurred(is_object.astype(np.float32), canvas.between(1, 6))
        fading = is_object * np.minimum((1 - fullness) * random.uniform(0.8, 2), 0.85)
        image += (background.reshape(-1, *[1] * pieces.ndim) - image) * fading
    if not glows and not canvas.softness and canvas.chance(0.4):  # a rim, broken in places
        outlined = pieces if canvas.chance(0.6) else canvas.labels()
        is_rim = outlined != ndimage.maximum_filter(outlined, 2, axes=(-2, -1))
        rim = blurred(is_rim.astype(np.float32), canvas.between(0.6, 2.5))
        image += rim * (1 + 0.5 * canvas.noise(15)) * random.normal(-0.2, 0.4)
    if has_photos and canvas.chance(0.35):  # The background is out of focus.
        behind = (~is_object).astype(np.float32)
        soft = blurred(np.array([behind, *image * behind]), canvas.between(1, 5))
        image = np.where(is_object, image, soft[1:] / (soft[0] + 1e-6))
    if not glows and canvas.chance(0.12):  # Objects cast shadows.
        cast = np.roll(is_object, random.integers(-12, 13, 2), (-2, -1)).astype(np.float32)
        image *= 1 - blurred(cast, canvas.between(1, 5)) * ~is_object * random.uniform(0.2, 0.6)
    return image


def render_plainly(canvas):
    """Even materials that differ clearly, under blur and noise, as in a well-made stain."""
    random, materials = canvas.random, np.array(canvas.materials)
    count, channels = materials.max() + 1, random.choice([1, 1, 1, 3])
    levels = [random.permutation(count) + random.uniform(0, 0.5, count) for _ in range(channels)]
    if canvas.chance(0.5):
        levels[0] = np.sort(levels[0]) ** canvas.between(1, 2)
    image = np.array(levels, np.float32)[:, materials[canvas.pieces]]
    image = canvas.blurred(image, canvas.between(0.25, 2.5))
    return image + random.standard_normal(image.shape, np.float32) * canvas.between(0.01, 0.6)
