"""A Gaussian mixture of colours for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...arrays import Array, Floats, for_chunks, spread_indices
from ..cue import Cue, Sources, under_strokes
from ..nats import as_costs

_GAUSSIANS = 5
_SAMPLES = 1000
_LEAST_DEVIATION = 0.015  # of a channel's range: a flat or one-pixel stroke is still a Gaussian


@dataclass(frozen=True, eq=False)
class Colour(Cue):
    """Gaussian g of class c costs |whitening[c, g] @ (colour, 1)|^2 + offsets[c, g] nats."""

    name = "colour"

    whitening: Floats  # (classes, gaussians, components, components + 1)
    offsets: Floats  # (classes, gaussians)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        return cls.fit(under_strokes(examples, lambda one: one.image.fine.colours))

    @classmethod
    def fit(cls, samples: Sequence[Array]) -> Self:
        """From each class's colours, (components, samples)."""
        fitted = [
            _fit(colours[:, spread_indices(colours.shape[1], _SAMPLES)].astype(np.float64))
            for colours in samples
        ]
        return cls(*(np.array(part, np.float32) for part in zip(*fitted, strict=True)))

    def costs(self, sources: Sources) -> Array:
        """That of each class's nearest Gaussian."""
        colours = sources.image.fine.colours.reshape(-1, sources.strokes.size)
        costs = np.empty((len(self.offsets), colours.shape[1]), np.uint8)

        def evaluate(run: slice) -> None:
            nats = [
                _costs(colours[:, run], *gaussians).min(axis=0)
                for gaussians in zip(self.whitening, self.offsets, strict=True)
            ]
            costs[:, run] = as_costs(np.array(nats))

        for_chunks(evaluate, colours.shape[1])
        return costs.reshape(-1, *sources.strokes.shape)


def _costs(colours: Array, whitening: Array, offsets: Array) -> Array:
    white = np.einsum("gij,jn->gin", whitening[..., :-1], colours) + whitening[..., -1:]
    costs: Array = np.einsum("gin,gin->gn", white, white) + offsets[:, None]
    return costs


def _fit(colours: Array) -> tuple[Array, Array]:
    """Expectation-maximisation, from bands of equal size along the first component.

    Not scikit-learn's GaussianMixture: importing that alone takes longer than a whole solve.
    """
    components, count = colours.shape
    shares = np.zeros((_GAUSSIANS, count))
    shares[np.arange(count) * _GAUSSIANS // count, np.argsort(colours[0], kind="stable")] = 1
    for _ in range(6):
        sizes = shares.sum(axis=1) + 1e-30
        means = np.einsum("gn,in->gi", shares, colours) / sizes[:, None]
        centred = colours - means[..., None]
        spread = np.einsum("gin,gjn->gij", centred * shares[:, None], centred)
        roots = np.linalg.cholesky(
            spread / sizes[:, None, None] + _LEAST_DEVIATION**2 * np.eye(components)
        )
        inverses = np.linalg.inv(roots) / np.sqrt(2)
        whitening = np.concatenate([inverses, -inverses @ means[..., None]], axis=2)
        offsets = np.log(np.einsum("gii->gi", roots)).sum(axis=1) - np.log(sizes / count)
        offsets[sizes < 1e-6] = 1e30
        costs = _costs(colours, whitening, offsets)
        shares = np.exp(costs.min(axis=0) - costs)
        shares /= shares.sum(axis=0)
    return whitening, offsets
