"""The image model of Kohli, Osokin and Jegelka (section 3 of their supplement)."""

from functools import reduce

import numpy as np

from ..arrays import Array, Floats, for_chunks
from ..energy import Energy
from ..evidence.contrast import OFFSETS, ends, squared_differences
from ..evidence.cues.colour import Colour

_FLOOR, _CONTRAST = 2.5, 47.5
_SUREST = 200.0  # nats, which only keeps the costs in range


def paper_energy(
    colours: Floats, mixtures: Colour, strokes: Array, sigma: float, smoothness: float, nat: int
) -> Energy:
    """The paper's energy before its edges cooperate, in integers of 1 / `nat` nats.

    A class costs minus the log-likelihood of its mixture, and an edge with the squared difference
    d weighs lambda (2.5 + 47.5 exp(-d / (2 sigma))), whatever its length.

    Parameters
    ----------
    colours : (components, *shape)
    strokes : (*shape)
        0, or 1 + the class that a pixel must take.
    sigma
        The mean of d over the image.
    smoothness
        The paper's lambda.
    """
    offsets, price = OFFSETS[strokes.ndim], nat * smoothness
    weights = np.zeros((len(offsets), *strokes.shape), np.int32)
    for plane, offset in zip(weights, offsets, strict=True):
        inside, _ = ends(offset)
        alike = np.exp(squared_differences(colours, [offset])[0][inside] * (-0.5 / sigma))
        plane[inside] = np.rint(price * (_FLOOR + _CONTRAST * alike))
    unary = _mixture_costs(colours.reshape(len(colours), -1), mixtures, nat)
    hard = round(1000 * nat + 2 * len(offsets) * price * (_FLOOR + _CONTRAST))
    painted = np.flatnonzero(strokes)
    unary[painted] = hard * (strokes.take(painted)[:, None] != np.arange(1, unary.shape[1] + 1))
    return Energy.grid(unary.reshape(*strokes.shape, -1), weights, offsets)


def _mixture_costs(colours: Floats, mixtures: Colour, nat: int) -> Array:
    """Minus the log-likelihood of each class, less each pixel's least: (pixels, classes)."""
    unary = np.empty((colours.shape[1], len(mixtures.offsets)), np.int32)

    def evaluate(run: slice) -> None:
        white = np.einsum("cgij,jn->gcin", mixtures.whitening[..., :-1], colours[:, run])
        white += mixtures.whitening[..., -1:].swapaxes(0, 1)
        gaussians = np.square(white, out=white).sum(axis=2) + mixtures.offsets.T[..., None]
        costs = -reduce(np.logaddexp, -gaussians)
        unary[run] = np.rint(nat * np.minimum(costs - costs.min(axis=0), _SUREST)).T

    for_chunks(evaluate, len(unary))
    return unary
