"""Another model's output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...settings import MOST_CLASSES
from ..cue import Cue, Sources
from ..nats import as_costs


@dataclass(frozen=True)
class Scores(Cue):
    name = "scores"
    weight = 1.0
    is_appearance = False

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self | None:
        return None if examples[0].scores is None else cls()

    def costs(self, sources: Sources) -> Array:
        assert sources.scores is not None
        return sources.scores


def read_scores(scores: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Another model's output, (classes, *shape) or one map of the object, as a cue's costs.

    Values in 0..1, or that sum to about the same at every pixel, are probabilities. Others are
    logits. One map with no negative value is a probability out of 1, 100, 255 or 65535. A pixel
    with a NaN has no evidence.
    """
    given: Any = np.asarray(scores)
    if given.dtype.kind not in "biuf":
        raise ValueError(f"the scores must be real numbers, not {given.dtype}")
    if given.shape == shape:
        given = given[None]
    elif given.shape[1:] != shape and given.shape[:-1] == shape:
        given = np.moveaxis(given, -1, 0)
    if given.shape[1:] != shape or not 1 <= len(given) <= MOST_CLASSES:
        raise ValueError(
            f"the scores must have shape (classes, {', '.join(map(str, shape))}), with at most "
            f"{MOST_CLASSES} classes, not {given.shape}"
        )
    values = (
        given.astype(np.float32)
        if given.itemsize < 8
        else given.clip(-1e30, 1e30).astype(np.float32)
    )
    np.clip(values, -1e30, 1e30, out=values)
    unknown = np.isnan(values).any(axis=0)
    if unknown.all():
        raise ValueError("the scores are NaN at every pixel")
    least, most = np.nanmin(values), np.nanmax(values)
    if len(values) == 1:
        whole = next((top for top in (1, 100, 255, 65535) if most <= top), most)
        other = np.zeros_like(values) if least < 0 else whole - values
        values = np.concatenate([other, values])
    totals = values.sum(axis=0)
    if least >= 0 and (most <= 1 or np.nanmin(totals) >= 0.95 * np.nanmax(totals)):
        values = np.log(np.maximum(values, 1e-30))
    values[:, unknown] = 0
    return as_costs(-values, surest=7.9)
