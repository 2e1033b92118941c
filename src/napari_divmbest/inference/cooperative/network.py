"""Cutting one expansion move again and again, at other slopes, with the flow kept."""

import math
from threading import Event

import numpy as np

from ..._ext import cooperative
from ...energy.costs import Array
from ..cutter import SWEEPS, Cutter, WarmStart
from .terms import Terms, Trial

_SLOPE_STEPS = 200  # slopes in whole percents, halved, are exact in 32 bits
_ARCS_PER_EDGE = 8  # a node's excess and arcs are within this many limits for each of its edges


class PricedNetwork:
    """The network of a move in which each group's function is replaced by a line.

    Parameters
    ----------
    ceiling
        No labeling worth finding costs this much, so no capacity needs to be larger.
    """

    def __init__(
        self, terms: Terms, ceiling: float, cancel: Event | None, warm: WarmStart | None
    ) -> None:
        self.terms, energy = terms, terms.energy
        self._degree = max(energy.neighbours.degree, 1)
        steepest = max(1.0, terms.costs.slopes.max(initial=0).item())
        self.largest = min(energy.extent.weight * steepest, ceiling) or 1.0
        room = 2**30 / (_ARCS_PER_EDGE * self._degree * self.largest)
        self.is_rounded = not (is_whole(terms) and room > _SLOPE_STEPS)
        if self.is_rounded:
            exponent = math.frexp(self.largest)[1] + (_ARCS_PER_EDGE * self._degree).bit_length()
            self.scale = math.ldexp(1, min(61 - exponent, 1000))
        else:
            self.scale = _SLOPE_STEPS * 2.0 ** math.floor(math.log2(room / _SLOPE_STEPS))
        dtype = np.dtype(np.int64 if self.is_rounded else np.int32)
        self._cutter = Cutter(energy.neighbours, dtype, cancel, warm)
        self._prices: Array | None = None

    def offer(self, kept: Array, alpha: int) -> None:
        """From now on each node chooses between its `kept` label and `alpha`."""
        self._kept, self._wide, self._alpha = kept, kept.astype(np.uint16), alpha
        self._prices = None

    def representable(self, slopes: Array) -> Array:
        """The slopes, rounded down to those that `cut` prices exactly."""
        steps = self.scale / 2
        return slopes if self.is_rounded else np.floor(slopes * steps + 1e-6) / steps

    def cut(self, slopes: Array) -> Trial:
        """The best labeling of the move if each group pays these slopes, (groups, 1 or labels)."""
        terms, cutter, limit = self.terms, self._cutter, self.largest * self.scale
        network, prices = cutter.network, self._price(slopes)
        excess = network.excess_view()
        move = terms.weights, terms.cooperation.groups, self._wide, self._alpha
        if self._prices is None:
            units = prices, limit, self.scale, 2 * self._degree * limit * (1 + 1e-9) + 1
            loaded = excess, terms.unary, *move, *units
            side = cutter.solve(cooperative.load_expansion, *loaded, key=("priced", self._alpha))
        else:
            cooperative.reprice(network, excess, *move, self._prices, limit, prices)
            side = cutter.cut(SWEEPS)
        self._prices = prices
        return terms.measure(side if terms.sides == 1 else np.where(side, self._alpha, self._kept))

    def _price(self, slopes: Array) -> Array:
        """What a unit of weight costs by group, with the plain edges first, and by label."""
        sides = self.terms.sides
        prices = np.zeros((len(slopes) + 1, max(sides, 2)))
        prices[0, -sides:], prices[1:, -sides:] = 1, slopes
        with np.errstate(over="ignore"):
            prices = np.minimum(prices * (self.scale / min(sides, 2)), 1e308)
        return prices if self.is_rounded else np.rint(prices)


def is_whole(terms: Terms) -> bool:
    """Whether a small multiple of the energy has whole capacities at every piece."""
    percents = terms.costs.slopes * (_SLOPE_STEPS / 2)
    return (
        terms.weights.dtype.kind == "i"
        and terms.costs.functions is None
        and bool((abs(percents - np.rint(percents)) <= 1e-15 * percents).all())
    )
