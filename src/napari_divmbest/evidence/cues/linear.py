"""Linear discriminants. Unlike forests, they tell classes apart beyond what was painted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..._ext.cells import project
from ...arrays import Array, Floats, for_chunks, spread_indices
from ..cue import CoarseCue, Cue, Sources, anywhere, under_strokes
from ..features import REACH
from ..nats import as_costs
from .relative import differences
from .texture import coarse_features, features

_SAMPLES = 400  # of a class
_WHOLE = 0.3  # of the whole image's covariance joins the strokes', which show little of a class
_RIDGE = 0.03  # of the mean variance
_NATS = 2.0  # between the mean of a class and that of the next, and the rest in proportion
_SUREST = 6.0


def _colours(sources: Sources) -> Array:
    return sources.image.fine.colours


@dataclass(frozen=True, eq=False)
class Shade(Cue):
    """Where a colour lies on the way from one class's mean to another's."""

    name = "shade"
    _kinds: ClassVar[tuple[Callable[[Sources], Array], ...]] = (_colours,)  # of its features

    weights: Floats  # (classes, features)
    offsets: Floats  # (classes,)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        parts = zip(*(under_strokes(examples, kind) for kind in cls._kinds), strict=True)
        others = np.concatenate([anywhere(examples, kind) for kind in cls._kinds])
        samples = [one[:, spread_indices(one.shape[1], _SAMPLES)] for one in map(np.vstack, parts)]
        means = np.array([one.mean(axis=1, dtype=np.float64) for one in samples])
        spread = np.mean(list(map(_covariance, samples)), axis=0) + _WHOLE * _covariance(others)
        spread += np.eye(len(spread)) * (_RIDGE * spread.diagonal().mean() + 1e-9)
        weights = np.linalg.solve(spread, means.T).T
        offsets = -0.5 * (weights * means).sum(axis=1)
        at_means = np.sort(means @ weights.T + offsets, axis=1)
        gain = -_NATS / max(np.mean(at_means[:, -1] - at_means[:, -2:][:, 0]), 1e-3)
        return cls(*(np.ascontiguousarray(gain * one, np.float32) for one in (weights, offsets)))

    def costs(self, sources: Sources) -> Array:
        return self._costs(sources.once(self._kinds[0]).reshape(-1, *sources.strokes.shape))

    def _costs(self, planes: Array) -> Array:
        rows = planes.reshape(len(planes), -1)
        if self.weights.shape != (len(self.offsets), len(rows)):
            raise ValueError("the discriminant was fitted to other features")
        costs = np.empty((len(self.offsets), rows.shape[1]), np.uint8)

        def evaluate(run: slice) -> None:
            nats = self.offsets[:, None].repeat(run.stop - run.start, axis=1)
            project(rows, self.weights, run.start, nats)
            costs[:, run] = as_costs(nats, _SUREST)

        for_chunks(evaluate, rows.shape[1])
        return costs.reshape(-1, *planes.shape[1:])


@dataclass(frozen=True, eq=False)
class Linear(Shade, CoarseCue):
    """The same for all features, on the coarse grid."""

    name = "linear"
    reach = REACH
    _kinds = features, differences

    def costs(self, sources: Sources) -> Array:
        return self._costs(sources.once(coarse_features).reshape(-1, *sources.image.coarse.shape))


@dataclass(frozen=True, eq=False)
class Contrast(Shade):
    """The same for differences alone, which finds faint lines and spots under any light."""

    name = "contrast"
    reach = REACH
    _kinds = (differences,)


def _covariance(samples: Array) -> Array:
    """The sums of products are exact, so that they do not depend on how BLAS splits them."""
    unit = 1 if samples.dtype.kind == "i" else 2**-14
    whole = np.rint(samples.astype(np.float64) / unit)
    mean = whole.mean(axis=1)
    spread: Array = (whole @ whole.T / whole.shape[1] - np.outer(mean, mean)) * unit**2
    return spread
