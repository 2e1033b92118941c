"""Examples in batches, varied anew each time."""

import numpy as np
import torch
from examples import PIXELS, STEPS
from lessons import GENERATED
from scipy import ndimage

from napari_divmbest.evidence.overview import DEEP, FACTS, MISTAKE_PLANES, PLANES, STROKE_PLANES

_BATCH, _BATCH_PIXELS = 12, 1024
_OF_STROKES = [PLANES.index(name) for name in STROKE_PLANES]
_OF_MISTAKES = [PLANES.index(name) for name in MISTAKE_PLANES]
_OF_PIXELS = "places", "details", "truth", "worth", "areas"
ADDS, TAKES = FACTS.index("adds"), FACTS.index("takes")


def _varied(example, random):
    """Turned and mirrored. Some lose their strokes or mistake, and some get made-up deep cues."""
    planes, shares, facts = example["planes"], example["shares"], example["facts"].copy()
    run = slice(start := random.integers(PIXELS - _BATCH_PIXELS), start + _BATCH_PIXELS)
    pixels = {name: example[name][run] for name in _OF_PIXELS}
    places = pixels["places"].copy()
    for axis in np.flatnonzero(random.random(2) < 0.5):
        planes, shares = np.flip(planes, axis), np.flip(shares, axis)
        places[:, axis] = shares.shape[axis] - 1 - places[:, axis]
    planes = planes.copy()
    planes[..., PLANES.index(f"colour {random.integers(1, 3)}")] *= -1
    if random.random() < 0.15:
        planes[..., _OF_MISTAKES] = facts[[ADDS, TAKES]] = 0
    # Without strokes an image means its look-alikes, so mostly those that mean them lose theirs.
    if (chance := random.random()) < 0.02 or (chance < 0.08 and _has_untouched(planes, shares)):
        planes[..., _OF_STROKES] = 0
        facts[[FACTS.index("strokes"), FACTS.index("slices away")]] = 0
    if not facts[FACTS.index("strokes")]:
        facts[FACTS.index("prompted")] = planes[..., PLANES.index("prompted")] = 0
    if example["kind"] == GENERATED and random.random() < 0.1:
        is_prompted = facts[FACTS.index("strokes")] and not facts[FACTS.index("volume")]
        for name in DEEP[: 1 + bool(is_prompted)]:
            planes[..., PLANES.index(name)] = _like_deep(shares / 255, name, random)
            facts[FACTS.index(name)] = 1
    return example | pixels | {"planes": planes, "shares": shares, "facts": facts, "places": places}


def _has_untouched(planes, shares):
    pieces, _ = ndimage.label(shares > 60)
    is_touched = np.isin(pieces, pieces[planes[..., PLANES.index("own strokes")] > 0]) & (
        pieces > 0
    )
    return shares[is_touched].sum() < 0.7 * shares.sum()


def _like_deep(shares, name, random):
    noise = ndimage.gaussian_filter(random.normal(size=shares.shape), random.uniform(2, 12))
    noise *= np.exp(random.uniform(-2, 0.3)) / noise.std()
    blur, gain = (random.uniform(1.5, 4), 1.2) if name == "deep" else (random.uniform(0.5, 2), 2)
    signal = ndimage.gaussian_filter(shares, blur) - 0.5 + noise + random.normal(0, 0.15)
    return STEPS * gain * np.tanh(gain * signal)


def _turned(example, is_wide):
    if (example["shares"].shape[0] < example["shares"].shape[1]) == is_wide:
        return example
    turned = {name: example[name].swapaxes(0, 1) for name in ("planes", "shares")}
    return example | turned | {"places": example["places"][:, ::-1]}


def batch_of(examples):
    shape = -(-np.max([one["shares"].shape for one in examples], axis=0) // 16) * 16
    planes = np.zeros((len(examples), *shape, len(PLANES)), np.int8)
    shares = np.zeros(planes.shape[:-1], np.uint8)
    for index, one in enumerate(examples):
        window = index, *map(slice, one["shares"].shape)
        planes[window], shares[window] = one["planes"], one["shares"]
    names = "facts", "slack", "error", *_OF_PIXELS
    batch = {
        name: torch.tensor(np.array([one[name] for one in examples])).float() for name in names
    }
    planes = torch.from_numpy(planes).movedim(-1, 1).bfloat16().mul_(1 / STEPS)
    return batch | {"planes": planes, "shares": torch.from_numpy(shares) / 255}


def _odds(examples, generated):
    """Generated scenes get that share of the turns. Kinds with few cases get more than theirs."""
    kinds, numbers, sizes = np.unique(
        [one["kind"] for one in examples], return_inverse=True, return_counts=True
    )
    odds = (kinds != GENERATED) * sizes**0.5
    odds = (1 - generated) * odds / max(odds.sum(), 1) + generated * (kinds == GENERATED)
    odds = (odds / sizes)[numbers]
    return odds / odds.sum()


def batches(examples, generated, random):
    """Each of about one size, so that little is padding."""
    odds = _odds(examples, generated)
    while True:
        drawn = [examples[index] for index in random.choice(len(odds), 24 * _BATCH, p=odds)]
        drawn.sort(key=lambda one: tuple(-(-np.sort(one["shares"].shape) // 16)))
        for start in random.permutation(24) * _BATCH:
            is_wide = random.random() < 0.5
            some = drawn[start : start + _BATCH]
            yield batch_of([_turned(_varied(one, random), is_wide) for one in some])
