"""The small networks that merge fragments and judge regions. training/objects.py fits them."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Floats

WEIGHTS = Path(__file__).with_name("networks.npz")


@dataclass(frozen=True, eq=False)
class Networks:
    """Each is three layers of (inputs + 1, outputs), whose last rows are the biases."""

    merging: list[Floats]
    alone: list[Floats]
    in_context: list[Floats]


@cache
def shipped() -> Networks:
    with np.load(WEIGHTS) as arrays:
        return Networks(*([arrays[f"{one.name}{i}"] for i in range(3)] for one in fields(Networks)))
