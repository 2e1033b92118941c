"""Two labels: one exact cut, and the cuts of a whole ladder of slopes."""

from dataclasses import replace
from threading import Event

import numpy as np
from numpy.typing import ArrayLike

from .._ext import climbing, loading
from ..energy import Energy
from ..energy.costs import Array, as_numbers
from .cutter import SWEEPS, Cutter, WarmStart
from .integer import IntegerEnergy, to_integers

MOST_SLOPES = 2**15 - 1


def cut(energy: IntegerEnergy, cutter: Cutter, slope: int = 0) -> Array:
    """The minimum of E(y) - slope * sum(y) that has the fewest ones."""
    return cutter.solve(loading.load_cut, energy.unary, energy.weights, slope)


def climb(energy: IntegerEnergy, cutter: Cutter, slopes: Array) -> Array:
    """For each node, the first of the ascending `slopes` at which `cut` would give it label 1.

    `slopes` is (count, 1), or (count, nodes) to give each node its own.

    Those cuts are nested, so this is a binary search at all nodes at once. Each cut splits the
    network, and the parts go on from the flow that they have, each at its own next slope.
    """
    count, columns = slopes.shape
    stride = 1 << (count.bit_length() - 1)
    if columns == 1:
        side = cut(energy, cutter, slopes.item(stride - 1))
    else:
        tilts = np.outer(slopes[stride - 1], np.arange(2, dtype=np.int8))
        side = cut(replace(energy, unary=energy.unary - tilts), cutter)
    rank = np.zeros(len(side), np.uint16)
    while True:
        cutter.in_parts(climbing.halve, rank, side, stride, slopes)
        if not (stride := stride // 2):
            return rank.astype(np.uint8) if count < 256 else rank
        side = cutter.cut(SWEEPS)


def ladder(
    energy: Energy,
    slopes: ArrayLike,
    *,
    cancel: Event | None = None,
    warm: WarmStart | None = None,
) -> Array:
    """Minimise E(y) - slope * sum(y) over two labels for all the ascending `slopes` at once.

    Returns
    -------
    For each node the index of the first slope at which it takes label 1, or `len(slopes)`. So
    `ladder(energy, slopes) <= i` is the labeling at `slopes[i]`.
    Twice the slopes cost one more cut.
    """
    rungs = as_numbers(slopes, "slopes")
    if energy.label_count != 2:
        raise ValueError(f"a ladder needs two labels, not {energy.label_count}")
    if rungs.ndim != 1 or not 1 <= len(rungs) <= MOST_SLOPES:
        raise ValueError(f"slopes must be a list of 1 to {MOST_SLOPES:,} numbers")
    if not np.isfinite(rungs).all() or (rungs[1:] < rungs[:-1]).any():
        raise ValueError("slopes must be finite and ascending")
    steepest = max(-rungs[0].item(), rungs[-1].item())
    integers = to_integers(energy, bias=steepest, whole=bool((rungs == np.rint(rungs)).all()))
    cutter = Cutter(energy.neighbours, integers.unary.dtype, cancel, warm)
    return climb(integers, cutter, integers.scaled(rungs[:, None])).reshape(energy.shape)
