"""Fixing the slopes that one labeling chose, to use them again without a search."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..._ext import cooperative
from ...energy import Energy
from ...energy.concave import Concave
from ...energy.cooperative import Cooperation
from ...energy.costs import Array, as_numbers
from .terms import Terms


def slopes_at(energy: Energy, labels: ArrayLike) -> Array:
    """What more boundary would cost in each group: (groups, 1), or (groups, L) above two labels."""
    if energy.cooperation is None:
        raise ValueError("a plain energy has no groups, and so no slopes")
    costs, raveled = energy.cooperation.costs, energy.raveled(labels)
    _, sums = energy.cooperation.cut_weights(
        energy.neighbours, energy.weights, raveled, energy.label_count
    )
    return costs.lines(costs.piece_at(sums))[0]


def freeze(
    energy: Energy, groups: ArrayLike, slopes: ArrayLike, *, rounded: bool = False
) -> Energy:
    """The energy in which each of the `groups` pays its slope for all of its cut weight.

    `slopes` are as `slopes_at` gives them, for this energy or for another with like groups. With
    two labels the result is a plain energy, in floats unless int32 costs may be `rounded`.
    """
    table, count = as_numbers(slopes, "slopes"), energy.label_count
    sides = count if count > 2 else 1
    if table.ndim != 2 or table.shape[1] not in (1, sides):
        raise ValueError(f"slopes must have shape (groups, {sides}), not {table.shape}")
    costs = Concave.linear(table)
    checked = cast(Cooperation, energy.cooperative(groups, np.zeros(len(table)), 1).cooperation)
    if count != 2 or not energy.extent.weight:
        return energy.with_cooperation(Cooperation(checked.groups, costs) if count > 2 else None)
    neighbours, prices = energy.neighbours, np.r_[1.0, table[:, 0]]
    largest = energy.extent.unary + neighbours.degree * (energy.extent.weight * prices.max() + 1)
    is_narrow = rounded and energy.unary.dtype == energy.weights.dtype == np.int32
    dtype = np.int32 if is_narrow and largest < 2**31 else np.float64
    unary, weights = energy.unary.astype(dtype), energy.weights.astype(dtype)
    cooperative.make_undirected(
        neighbours, unary.reshape(-1, 2), weights.reshape(-1), checked.groups, prices
    )
    return Energy(neighbours, unary, weights, None)


def plain_below(energy: Energy) -> tuple[Energy, float]:
    """A plain energy and a constant whose sum is nowhere above a cooperative energy."""
    terms = Terms(energy)
    slopes, intercepts = terms.costs.chords(np.zeros_like(terms.totals), terms.totals)
    return _plain_at(energy, slopes.min(axis=1)), float(intercepts.sum())


def plain_near(energy: Energy, labels: Array) -> Energy:
    """A plain energy that prices boundaries about as a cooperative one does at raveled `labels`."""
    return _plain_at(energy, slopes_at(energy, labels.reshape(energy.shape)).mean(axis=1))


def _plain_at(energy: Energy, slopes: Array) -> Energy:
    """With one slope a group for all labels, an edge costs the mean of its two directions."""
    groups = cast(Cooperation, energy.cooperation).groups.reshape(*energy.weights.shape, 2)
    if energy.label_count == 2:
        return freeze(energy, groups, slopes[:, None])
    halves = np.r_[slopes, 1] / 2
    weights = energy.weights * (halves[groups[..., 0]] + halves[groups[..., 1]])
    return Energy(energy.neighbours, energy.unary, weights, None)
