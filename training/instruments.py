"""Spoiling the picture of a generated scene, as an instrument would."""

import numpy as np
from scipy import ndimage


def record(canvas, image, glows, is_shaded, has_photos):
    """In an image that `is_shaded`, the light varies far more than the materials do."""
    random, blurred = canvas.random, canvas.blurred
    if not has_photos and canvas.chance(0.25):  # a halo, or the glow of what is out of focus
        around = blurred(image, canvas.between(2, 8)) - image.mean()
        image += random.uniform(-0.9 * (not glows), 0.9) * around
    if not glows and not has_photos and canvas.chance(0.08):  # relief
        along = sum(random.normal() * np.gradient(blurred(image, 1), axis=k) for k in (-1, -2))
        image = 0.5 + 0.15 * image + 1.5 * along
    if canvas.chance(0.06):  # hairs or scratches, on everything
        paths = [canvas.crossing(0.02) for _ in range(int(canvas.between(1, 15)))]
        image += canvas.near(paths, canvas.between(0.8, 2)) * np.float32(random.normal(-0.1, 0.2))
    image = blurred(image, canvas.between(0.4, 1.1 if has_photos else 2))
    if len(canvas.shape) == 3 and canvas.chance(0.7 if glows else 0.2):  # less sharp along z
        image = ndimage.gaussian_filter1d(image, canvas.between(1, 5) / canvas.spacing[0], axis=1)
    image = _lit(canvas, image, is_shaded)
    if not has_photos and canvas.chance(0.5 if canvas.softness else 0.1):  # speckle
        image = np.maximum(image, 0) ** canvas.between(1, 2)
        image *= np.exp(canvas.noise(canvas.between(1, 5), 2) * canvas.between(0.05, 0.35))
    noise = canvas.between(0.003, 0.02 if glows or is_shaded or has_photos else 0.06)
    image += random.standard_normal(image.shape, np.float32) * noise
    if canvas.chance(0.1):  # spots, dirt or granules
        specks = np.maximum(canvas.noise(canvas.between(2, 8)) - random.uniform(1.5, 3), 0)
        image += np.minimum(specks, 0.5) * random.normal(0, 0.6)
    return np.maximum(_framed(canvas, image, is_shaded), 0) ** canvas.between(0.7, 1.6)


def _lit(canvas, image, is_shaded):
    if is_shaded:
        mean = image.mean(axis=tuple(range(1, image.ndim)), keepdims=True)
        image = mean + (image - mean) * canvas.between(0.2, 0.6)
        for scale in 1, 0.25:
            tint = 0.15 * scale**0.5 * canvas.random.normal(1, 0.3, mean.shape).astype(np.float32)
            image *= np.exp(tint * canvas.noise(canvas.side * scale))
    elif canvas.chance(0.5):
        image *= np.exp(canvas.noise(canvas.side * 0.7) * canvas.between(0.03, 0.35))
    return image


def _framed(canvas, image, is_shaded):
    """Some have a round field of view, or a label in a corner. Both are background."""
    random = canvas.random
    offsets = abs(canvas.places[-2:].T / canvas.extent[-2:] - random.normal(0.5, 0.02, 2)).T
    if canvas.chance(0.4 if is_shaded else 0.07):
        radii = np.linalg.norm(offsets, axis=0) / random.uniform(0.45, 0.62)
        image *= np.float32(1 - random.uniform(0, 0.6) * radii**4).clip(0) * (radii < 1)
        canvas.pieces[radii >= 1] = 0
    elif canvas.chance(0.05):
        box = ..., *(slice(int(n * canvas.between(0.05, 0.3))) for n in canvas.shape[-2:])
        image[box], canvas.pieces[box] = random.choice([0, 1]), 0
    return image
