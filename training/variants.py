"""Labelled cases, varied in scale, field, colour and the meaning of their classes."""

import numpy as np
from scenes import MOST_CLASSES
from scipy import ndimage
from skimage.transform import resize

_MOST_PIXELS = {2: 460**2, 3: 70**3}


def _cropped(image, truth, random):
    share = min(_MOST_PIXELS[truth.ndim] / truth.size, 1) ** 0.5
    centre = random.choice(np.argwhere(truth > 1))
    window = [slice(None)] * (truth.ndim - 2)
    for at, length in zip(centre[-2:], truth.shape[-2:], strict=True):
        side = int(length * share)
        start = np.clip(at - int(side * random.uniform(0.35, 0.65)), 0, length - side)
        window.append(slice(start, start + side))
    return image[:, *window], truth[*window]


def _reinterpreted(truth, random):
    """Another thing that a user might want from the same image."""
    values = np.unique(truth[truth > 0])
    if len(values) > 2 and random.random() < 0.3:
        return (truth > 0) + (truth == random.choice(values[1:])).astype(np.uint8)
    if len(values) == 2 and random.random() < 0.05:
        pieces, _ = ndimage.label(truth == values[1])
        chosen = pieces == random.choice(pieces[pieces > 0])
        if 200 < chosen.sum() < 0.2 * truth.size:
            return (truth > 0) + chosen.astype(np.uint8)
    return truth


def vary(image, truth, spacing, random):
    """An image with its channels first, its truth and its spacing, with two classes or more."""
    while True:
        fitting = (_MOST_PIXELS[truth.ndim] / truth.size) ** 0.5
        zoom = np.exp(
            random.uniform(
                *np.log([np.clip(0.8 * fitting, 0.6, 0.8), np.clip(1.3 * fitting, 1, 1.4)])
            )
        )
        shape = (*truth.shape[:-2], *(int(length * zoom) for length in truth.shape[-2:]))
        planes = image.reshape(-1, *image.shape[-2:]).astype(np.float32)
        varied = np.array([resize(plane, shape[-2:], order=1) for plane in planes])
        labels = resize(truth, shape, order=0, anti_aliasing=False)
        varied, labels = _cropped(varied.reshape(-1, *shape), labels, random)
        labels = _reinterpreted(labels, random)
        if len(varied) > 1 and random.random() < 0.2:
            varied = varied.mean(axis=0, keepdims=True)
        if random.random() < 0.15:
            slopes = [np.linspace(0, random.normal(0, 0.4), n) for n in labels.shape[-2:]]
            varied = varied * np.exp(np.add.outer(*slopes))
        if random.random() < 0.12:
            varied = varied.max() - varied
        sizes = np.bincount(labels.ravel())
        is_kept = (sizes > 30) & (np.arange(len(sizes)) > 0)
        if is_kept.sum() > 1:
            numbers = np.cumsum(is_kept) * is_kept
            labels = np.where(numbers > MOST_CLASSES, 1, numbers).astype(np.uint8)[labels]
            steps = np.array(spacing) / ([1] * (truth.ndim - 2) + [zoom] * 2)
            return varied.astype(np.float32), labels, tuple((steps / steps.min()).tolist())
