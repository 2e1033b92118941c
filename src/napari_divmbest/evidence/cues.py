"""A cue is one kind of evidence: a one-byte cost for each class and pixel, (classes, *shape)."""

import numpy as np

from ..arrays import Array

STEPS_PER_NAT = 32
_SUREST = 4.0  # nats. An unclipped classifier is so sure that smoothing and lambda move nothing.


def as_cue(costs: Array, surest: float = _SUREST) -> Array:
    """Turn costs in nats, with the classes first, into a cue. This overwrites `costs`."""
    costs -= costs.min(axis=0)
    costs *= STEPS_PER_NAT
    costs += 0.5
    cue: Array = np.minimum(costs, surest * STEPS_PER_NAT, out=costs).astype(np.uint8)
    return cue
