"""The concave functions that turn an edge group's cut weight into its cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._ext.checks import largest_weight
from .costs import Array, as_costs, as_numbers

Function = Callable[[float], float]
Functions = str | Function | Sequence[str | Function]

NAMED_FUNCTIONS: dict[str, Function] = {"sqrt": math.sqrt, "log": math.log1p}
_SAMPLES = 128
_SAMPLING_TOLERANCE = 1e-9
_NONNEGATIVE = "the function must be finite and not negative from 0 on, as 'log', log(1 + S), is"


@dataclass(frozen=True, eq=False)
class Concave:
    """A nonnegative, monotone, concave function for each group, as a table of linear pieces.

    The tables are (groups, 1 or labels, pieces), and arguments are (groups, 1 or labels). Where
    there are `functions` they are the truth, and the pieces join samples of them.
    """

    starts: Array  # ascending from 0; inf for a piece that is never reached
    slopes: Array
    intercepts: Array
    functions: Sequence[Function] | None = None

    @classmethod
    def piecewise(cls, thresholds: ArrayLike, slope: ArrayLike) -> "Concave":
        """Slope 1 at first, and after each of a group's thresholds the matching `slope`."""
        breaks = as_numbers(thresholds, "thresholds").astype(np.float64)
        given = as_numbers(slope, "slope").astype(np.float64)
        if breaks.ndim not in (1, 2):
            raise ValueError(
                f"thresholds must have shape (groups,) or (groups, breakpoints), not {breaks.shape}"
            )
        if given.shape not in ((), breaks.shape, breaks.shape[1:]):
            raise ValueError(
                f"slope must be one number, one for each breakpoint or one for each threshold, "
                f"but it has shape {given.shape} and thresholds has {breaks.shape}"
            )
        starts = np.column_stack([np.zeros(len(breaks)), breaks])
        slopes = np.column_stack([np.ones(len(breaks)), np.broadcast_to(given, breaks.shape)])
        if not (starts[:, 1:] >= starts[:, :-1]).all():
            raise ValueError("thresholds must not be negative or NaN, and a group's must ascend")
        if not (slopes >= 0).all():
            raise ValueError("the function is not monotone: a slope is negative or NaN")
        drops = -np.diff(slopes, prepend=1)
        if (drops < 0).any():
            raise ValueError("the function is not concave: slopes must fall, from at most 1")
        intercepts = np.cumsum(drops * np.where(starts < np.inf, starts, 0), axis=1)
        intercepts[starts == np.inf] = np.inf
        return cls(starts[:, None], slopes[:, None], intercepts[:, None])

    @classmethod
    def linear(cls, slopes: Array) -> "Concave":
        """No discount but a fixed price: `slopes` is (groups, 1 or labels)."""
        largest_weight(as_costs(slopes, "the slopes"), "the slopes")
        zeros = np.zeros((*slopes.shape, 1))
        return cls(zeros, slopes[..., None].astype(np.float64), zeros)

    @classmethod
    def sampled(cls, functions: Sequence[str | Function], least: float, most: float) -> "Concave":
        """Any functions, checked at 0 and from `least` to `most`, which are positive."""
        known = [_look_up(function) for function in functions]
        points = np.r_[0, np.geomspace(least, most, _SAMPLES)]
        checked = np.union1d(points, np.linspace(0, most, 4 * _SAMPLES))
        distinct = {id(function): function for function in known}
        samples = {key: _sample(function, checked) for key, function in distinct.items()}
        heights = np.array([samples[id(function)] for function in known]).reshape(-1, len(checked))
        heights = heights[:, None, checked.searchsorted(points)]
        slopes = np.maximum(np.diff(heights) / np.diff(points), 0)
        starts = np.broadcast_to(points[:-1], slopes.shape)
        return cls(starts, slopes, heights[..., :-1] - slopes * starts, known)

    def __len__(self) -> int:
        return len(self.starts)

    def __call__(self, sums: Array) -> Array:
        if self.functions is None:
            return (self.intercepts + self.slopes * sums[..., None]).min(axis=-1)  # type: ignore[no-any-return]
        rows = zip(self.functions, sums.tolist(), strict=True)
        costs = [function(weight) for function, row in rows for weight in row]
        return np.array(costs, np.float64).reshape(sums.shape)

    def piece_at(self, sums: Array) -> Array:
        """Which piece holds each sum; at a breakpoint, the flatter."""
        return (self.starts <= sums[..., None]).sum(axis=-1) - 1  # type: ignore[no-any-return]

    def lines(self, pieces: Array) -> tuple[Array, Array]:
        """The slopes and the intercepts of one piece of each function."""
        groups, sides = self.slopes.shape[:2]
        chosen = np.arange(groups)[:, None], np.arange(sides), pieces
        return self.slopes[chosen], self.intercepts[chosen]

    def chords(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The slopes and intercepts of the highest lines under the functions from low to high."""
        pieces = self.piece_at(low)
        slopes, intercepts = self.lines(pieces)
        bends = self.piece_at(np.nextafter(high, 0)) > pieces
        if self.functions is None and not bends.any():
            return slopes, intercepts
        bottom = self(low)
        rise = np.maximum(self(high) - bottom, 0) / np.where(high > low, high - low, np.inf)
        slopes = np.where(bends, rise, slopes) if self.functions is None else rise
        return slopes, bottom - slopes * low

    def reach(self, cost: float) -> Array:
        """A sum past which each function exceeds `cost`, or inf."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            crossings = (cost - self.intercepts) / self.slopes
        return np.fmax.reduce(crossings, axis=-1, initial=0)  # type: ignore[no-any-return]


def _look_up(function: str | Function) -> Function:
    if callable(function):
        return function
    if function not in NAMED_FUNCTIONS:
        names = ", ".join(map(repr, NAMED_FUNCTIONS))
        raise ValueError(f"function must be {names} or a callable, not {function!r}")
    return NAMED_FUNCTIONS[function]


def _sample(function: Function, points: Array) -> Array:
    """The function's values, unless they show that it cannot be a group's cost."""
    try:
        with np.errstate(all="ignore"):
            values = np.array([function(point) for point in points.tolist()], np.float64)
    except (ValueError, ZeroDivisionError) as error:
        raise ValueError(f"{_NONNEGATIVE}; this one failed with: {error}") from error
    if values.shape != points.shape:
        raise ValueError("the function must return one number for one number")
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise ValueError(f"{_NONNEGATIVE}; at {points[bad[0]]:g} this one is {values[bad[0]]:g}")
    # Formulas such as log(1 + S) round near zero as coarsely as they do far from it.
    slack = _SAMPLING_TOLERANCE * values + 1e-13 * values.max()
    if len(bad := np.flatnonzero(values[1:] < (values - slack)[:-1])):
        raise ValueError(f"the function is not monotone: it falls after {points[bad[0]]:g}")
    share = np.diff(points[:-1]) / (points[2:] - points[:-2])
    chords = values[:-2] + share * (values[2:] - values[:-2])
    if len(bad := np.flatnonzero((values + slack)[1:-1] < chords)):
        raise ValueError(f"the function is not concave: it steepens near {points[bad[0] + 1]:g}")
    return values
