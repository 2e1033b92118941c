"""The weigher: a U-Net of 930,000 numbers. `training/network.py` is its twin, and fits them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._ext.convolution import OUTPUT_MULTIPLE, convolve, halve
from ..arrays import Array, Floats, interpolate
from .overview import PLANES, WEIGHED

HEADS = 6
_LEVELS = 5
MASKS = [
    PLANES.index(name) for name in ("inside", "own strokes", "other strokes", "mistake strokes")
]
GROUPS = 4  # of features, each of which is compared by itself


class Verdict(NamedTuple):
    """On one class against the rest. Each head gives its own answer."""

    weights: Floats  # (rows, columns, heads, 1 + cues): a score in nats, then the cues' weights
    shares: Floats  # of each cell, that the class is likely to fill
    merits: Floats  # the first head's likely IoU, then the tenths of IoU that each other may gain


class UNet:
    """Grids are (rows, columns, channels), and each layer's weights (inputs, outputs)."""

    def __init__(self, numbers: Mapping[str, Array]) -> None:
        self._numbers = {name: array.astype(np.float32) for name, array in numbers.items()}
        self._kernels: dict[str, tuple[Floats, Floats]] = {}

    def __call__(self, planes: Array, facts: Floats) -> Verdict:
        _, height, width = planes.shape
        side = 2 ** (_LEVELS - 1)
        x = np.zeros((-(-height // side) * side, -(-width // side) * side, len(planes)), np.float32)
        x[:height, :width] = np.moveaxis(planes, 0, -1)
        masks = [np.ascontiguousarray(x[..., MASKS])]
        facts = _rectified(self._linear("facts", facts))
        stem = self._layer("stem", x, shift=self._linear("shifts.0", facts), least=0)
        x, skips = stem, [self._layer("enter.0", stem)]
        for level in range(1, _LEVELS):
            masks.append(halve(masks[-1]))
            shift = self._linear(f"shifts.{level}", facts)
            x = self._layer(f"enter.{level}", halve(x), shift=shift)
            x = self._residual(f"down.{level - 1}", x)
            if level == 2:
                x = self._compared("to_strokes", x, masks[2][..., 1:])
            if level > 1:
                x = self._residual(f"deeper.{level - 2}", x)
            skips.append(x)
        pooled = [_means(_rectified(skips[k]), masks[k][..., :2]) for k in (2, 4)]
        context = _rectified(self._linear("context", np.concatenate(pooled, None)) + facts)
        for level in reversed(range(_LEVELS)):
            skip, spread = skips.pop(), self._linear(f"spread.{level}", context)
            if level < _LEVELS - 1:
                spread = self._layer(f"narrow.{level}", x, shift=spread).repeat(2, 1)
                skip.reshape(len(spread), 2, -1)[:] += spread.reshape(len(spread), 1, -1)
            else:
                skip += spread
            x = self._residual(f"up.{level}", skip)
            if level == 2:
                guess = _sigmoid(self._linear("guess", _rectified(x)))
                sure = np.dstack([guess, 1 - guess]) ** 2 * masks[2][..., :1]
                x = self._compared("to_guess", x, np.dstack([sure, masks[2][..., 1::2]]))
                x = self._residual("again", x)
                leans = self._layer("lean", _rectified(x))[..., :HEADS]
        features = self._layer("last", x, added=stem, least=0)
        weights = self._layer("weights", features)[:height, :width, : HEADS * (1 + len(WEIGHED))]
        weights = weights.reshape(height, width, HEADS, -1)
        places = [(np.arange(size) - 1.5) / 4 for size in (height, width)]
        weights[..., 0] += np.moveaxis(interpolate(np.moveaxis(leans, -1, 0), places), 0, -1)
        shares = masks[0][..., :1] * _sigmoid(self._linear("share", features))
        merits = self._merits(features[::2, ::2], shares[::2, ::2], context)
        return Verdict(weights, shares[:height, :width, 0], merits)

    def _merits(self, features: Floats, found: Floats, context: Floats) -> Floats:
        seen = _means(features, np.dstack([found, found * (1 - found)]))
        hidden = _rectified(self._linear("judge", np.concatenate([context, seen], None)))
        return self._linear("merits", hidden)

    def _compared(self, name: str, x: Floats, masks: Floats) -> Floats:
        """Add how like the cells under each mask every cell is."""
        looks = self._layer(f"{name}.looks", _rectified(x))
        means = _means(looks, masks)
        spreads = np.maximum(_means(np.square(looks), masks) - np.square(means), 0) + 0.1
        squares = np.square(looks[:, :, None] - means).reshape(*masks.shape, GROUPS, -1)
        gains = (1 / spreads / squares.shape[-1]).reshape(squares.shape[2:])
        likeness = 1 - np.log(np.einsum("ijmgc,mgc->ijmg", squares, gains) + 0.5)
        likeness *= masks.sum(axis=(0, 1))[:, None] > 1e-3
        return self._layer(f"{name}.added", likeness.reshape(*x.shape[:2], -1), added=x)

    def _linear(self, name: str, x: Floats) -> Floats:
        out: Floats = np.einsum("...i,io->...o", x, self._numbers[f"{name}.weight"])
        return out + self._numbers[f"{name}.bias"]

    def _layer(
        self,
        name: str,
        x: Floats,
        shift: Floats | float = 0,
        added: Floats | None = None,
        least: float = -np.inf,
    ) -> Floats:
        weights, bias = self._kernel(name)
        return convolve(x, -np.inf, weights, bias + shift, added, least)

    def _residual(self, name: str, x: Floats) -> Floats:
        return convolve(x, 0, *self._kernel(name), x, -np.inf)

    def _kernel(self, name: str) -> tuple[Floats, Floats]:
        """As `convolve` takes them, with further outputs of 0 if it needs those."""
        if name not in self._kernels:
            weights, bias = self._numbers[f"{name}.weight"], self._numbers[f"{name}.bias"]
            more = 0, -len(bias) % OUTPUT_MULTIPLE
            weights = np.pad(weights, [(0, 0), more]).reshape(len(weights), -1, OUTPUT_MULTIPLE)
            self._kernels[name] = np.ascontiguousarray(weights.swapaxes(0, 1)), np.pad(bias, more)
        return self._kernels[name]


def _rectified(x: Floats) -> Floats:
    return np.maximum(x, 0)


def _sigmoid(x: Floats) -> Floats:
    return np.asarray((1 + np.tanh(x / 2)) / 2)


def _means(x: Floats, masks: Floats) -> Floats:
    """(masks, channels)"""
    sums = [np.einsum("ijc,ij->c", x, mask) for mask in np.moveaxis(masks, -1, 0)]
    means: Floats = np.array(sums) / (masks.sum(axis=(0, 1))[:, None] + 1e-3)
    return means
