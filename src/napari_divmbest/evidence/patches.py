"""A linear classifier of a network's patch features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, spread_indices
from .cues import as_cue

_RIDGE = 0.015
_NATS = 4.0  # between a class and the others on a patch that is fitted perfectly
_GUESSES = 600  # unmarked patches whose guessed class joins the strokes in a second fit


@dataclass(frozen=True, eq=False)
class PatchClassifier:
    """Ridge regression on features that are centred and scaled to length one."""

    centre: Floats  # (features,)
    weights: Floats  # (features + 1, classes)

    @classmethod
    def fit(
        cls, patches: Array, shape: Sequence[int], members: Sequence[Array]
    ) -> "PatchClassifier":
        """`patches` (*grid, features) cover an image of `shape`; `members` are flat indices."""
        grid, rows = patches.shape[:-1], patches.reshape(-1, patches.shape[-1])
        others = rows[spread_indices(len(rows), _GUESSES)]
        centre = others.mean(axis=0, dtype=np.float32)
        places = [
            np.ravel_multi_index(
                [
                    i * n // size
                    for i, n, size in zip(np.unravel_index(pixels, shape), grid, shape, strict=True)
                ],
                grid,
            )
            for pixels in members
        ]
        touched = np.unique(np.concatenate(places))
        shares = np.array(
            [np.bincount(touched.searchsorted(p), minlength=len(touched)) / len(p) for p in places]
        )
        marked, unmarked = _directions(rows[touched], centre), _directions(others, centre)
        scores = (unmarked @ _regress(marked, shares)).T
        margins = np.maximum(scores - np.sort(scores, axis=0)[-2:][0], 0)
        margins /= margins.sum(axis=1, keepdims=True) + 1e-9
        weights = _regress(np.vstack([marked, unmarked]), np.hstack([shares, margins]) / 2)
        return cls(centre, weights)

    def cue(self, patches: Array, shape: Sequence[int]) -> Array:
        cue = np.empty((self.weights.shape[1], *shape), np.uint8)
        for index in np.ndindex(patches.shape[:-3]):
            costs = (
                np.moveaxis(_directions(patches[index], self.centre) @ self.weights, -1, 0) * -_NATS
            )
            cue[(slice(None), *index)] = as_cue(
                _stretch(_stretch(costs, 2, shape[-1]), 1, shape[-2])
            )
        return cue


def _directions(features: Array, centre: Floats) -> Array:
    centred = features - centre
    centred /= np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-6
    return np.concatenate([centred, np.ones_like(centred[..., :1])], axis=-1)


def _regress(rows: Array, shares: Array) -> Floats:
    """`shares` (classes, rows) sum to one for each class, so that long strokes get no more say."""
    gram = (rows.T * shares.mean(axis=0)) @ rows + _RIDGE * np.eye(rows.shape[1])
    return np.linalg.solve(gram, (shares @ rows).T / len(shares)).astype(np.float32)


def _stretch(values: Array, axis: int, size: int) -> Array:
    """Linear interpolation between the centres of patches."""
    count = values.shape[axis]
    places = np.clip((np.arange(size) + 0.5) * count / size - 0.5, 0, count - 1)
    lower, fraction = places.astype(np.intp), (places % 1).astype(np.float32)
    steps = np.diff(values, axis=axis, append=values.take([-1], axis)).take(lower, axis)
    steps *= fraction.reshape(-1, *[1] * (values.ndim - 1 - axis))
    stretched: Array = values.take(lower, axis) + steps
    return stretched
