"""Evidence as one byte for each class and pixel."""

import numpy as np

from ..arrays import Array

STEPS_PER_NAT = 32
_SUREST = 4.0  # nats. An unclipped classifier is so sure that smoothing and lambda move nothing.


def as_costs(nats: Array, surest: float = _SUREST) -> Array:
    """Turn costs in nats, with the classes first, into a cue's bytes. This overwrites `nats`."""
    nats -= nats.min(axis=0)
    nats *= STEPS_PER_NAT
    nats += 0.5
    costs: Array = np.minimum(nats, surest * STEPS_PER_NAT, out=nats).astype(np.uint8)
    return costs
