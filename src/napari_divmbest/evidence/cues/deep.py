"""A linear classifier of a network's patch features."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Self

import numpy as np

from ...arrays import Array, Floats, interpolate, spread_indices
from ...settings import Settings
from ..cue import Cue, Sources, painted
from ..description import Description
from ..nats import as_costs

_RIDGE = 0.015
_NATS = 4.0  # between a class and the others on a patch that is fitted perfectly
_GUESSES = 600  # unmarked patches whose guessed class joins the strokes in a second fit


@dataclass(frozen=True, eq=False)
class Deep(Cue):
    """Ridge regression on features that are centred and scaled to length one."""

    name = "deep"

    centre: Floats  # (features,)
    weights: Floats  # (features + 1, classes)

    @classmethod
    def memory(cls, classes: int, settings: Settings) -> int:
        # The smallest patches, and the network's input.
        return classes + 48 + 12 if settings.features == "deep" else 0

    @classmethod
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        if settings.features == "deep":
            image.patches(settings.network, cancel)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self | None:
        if examples[0].settings.features != "deep":
            return None
        parts = zip(
            *(_samples(one, -(-_GUESSES // len(examples))) for one in examples), strict=True
        )
        touched, counts, others = map(np.concatenate, parts)
        centre = others.mean(axis=0, dtype=np.float32)
        shares = (counts / counts.sum(axis=0)).T
        marked, unmarked = _directions(touched, centre), _directions(others, centre)
        scores = (unmarked @ _regress(marked, shares)).T
        margins = np.maximum(scores - np.sort(scores, axis=0)[-2:][0], 0)
        margins /= margins.sum(axis=1, keepdims=True) + 1e-9
        weights = _regress(np.vstack([marked, unmarked]), np.hstack([shares, margins]) / 2)
        return cls(centre, weights)

    def costs(self, sources: Sources) -> Array:
        patches, shape = _patches(sources), sources.strokes.shape
        costs = np.empty((self.weights.shape[1], *shape), np.uint8)
        places = [
            (np.arange(size) + 0.5) * count / size - 0.5
            for size, count in zip(shape[-2:], patches.shape[-3:-1], strict=True)
        ]
        for index in np.ndindex(patches.shape[:-3]):
            nats = _directions(patches[index], self.centre) @ self.weights * -_NATS
            costs[:, *index] = as_costs(interpolate(np.moveaxis(nats, -1, 0), places))
        return costs


def _patches(sources: Sources) -> Array:
    return sources.image.patches(sources.settings.network, sources.cancel)


def _samples(example: Sources, guesses: int) -> tuple[Array, Array, Array]:
    """The patches that hold strokes, how many pixels of each class they hold, and some others."""
    patches, shape = _patches(example), example.strokes.shape
    grid, rows = patches.shape[:-1], patches.reshape(-1, patches.shape[-1])
    places = [
        np.ravel_multi_index(
            np.transpose(np.transpose(np.unravel_index(pixels, shape)) * grid // shape), grid
        )
        for pixels in example.once(painted)
    ]
    touched = np.unique(np.concatenate(places))
    counts = [np.bincount(touched.searchsorted(at), minlength=len(touched)) for at in places]
    return rows[touched], np.transpose(counts), rows[spread_indices(len(rows), guesses)]


def _directions(features: Array, centre: Floats) -> Array:
    centred = features - centre
    centred /= np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-6
    return np.concatenate([centred, np.ones_like(centred[..., :1])], axis=-1)


def _regress(rows: Array, shares: Array) -> Floats:
    """`shares` (classes, rows) sum to one for each class, so that long strokes get no more say."""
    gram = (rows.T * shares.mean(axis=0)) @ rows + _RIDGE * np.eye(rows.shape[1])
    return np.linalg.solve(gram, (shares @ rows).T / len(shares)).astype(np.float32)
