"""Hamming balls, by a search over one Hamming multiplier for each earlier labeling.

A ball's cost is convex in the distance, so over mixtures of labelings the problem is convex, and
Frank-Wolfe applies: the slopes at the best mixture of the labelings found so far are the
multipliers, which leave only node costs, whose minimum is the next labeling to mix in.
"""

from collections.abc import Callable

import numpy as np

from ...energy.costs import Array
from .subproblem import Subproblem

_MOST_SOLVES = 12
_GOOD_ENOUGH = 1e-3  # of a ball's height
_MIXING_ROUNDS = 60
_SHARES = np.concatenate([[0], 2.0 ** np.linspace(-24, 0, 97)])


def search_multipliers(
    problem: Subproblem, minimize: Callable[[Array, Array | None], Array]
) -> Array:
    """The best of the earlier labelings and of those that `minimize(node_costs, start)` finds."""
    if not len(problem.earlier):
        return minimize(problem.node_costs, None)
    found = list(problem.earlier)
    costs = np.array([problem.cost(labels, problem.node_costs) for labels in found])
    if not problem.balls:
        return minimize(problem.node_costs, found[costs.argmin()])
    heights = np.array([ball.height for ball in problem.balls])
    distances = np.array([problem.distances(labels) for labels in found])
    nodes = np.arange(problem.energy.neighbours.nodes)
    for _ in range(_MOST_SOLVES):
        multipliers = heights * np.exp(-_best_mixture(costs, distances, heights))
        node_costs = problem.node_costs.copy()
        for ball, multiplier in zip(problem.balls, multipliers, strict=True):
            node_costs[nodes, ball.centre] += multiplier * ball.rates
        known = costs - distances @ multipliers
        found.append(labels := minimize(node_costs, found[known.argmin()]))
        costs = np.append(costs, problem.cost(labels, problem.node_costs))
        distances = np.vstack([distances, problem.distances(labels)])
        if costs[-1] - distances[-1] @ multipliers > known.min() - _GOOD_ENOUGH * heights.min():
            break
    return found[np.argmin(costs + np.exp(-distances) @ heights)]  # type: ignore[no-any-return]


def _best_mixture(costs: Array, distances: Array, heights: Array) -> Array:
    """The distances of the mixture of labelings that costs least, balls included."""
    mixture = np.zeros(len(costs))
    mixture[np.argmin(costs + np.exp(-distances) @ heights)] = 1
    for _ in range(_MIXING_ROUNDS):
        mixed = mixture @ distances
        slopes = costs - distances @ (heights * np.exp(-mixed))
        best, worst = slopes.argmin(), np.where(mixture > 0, slopes, -np.inf).argmax()
        shares = mixture[worst] * _SHARES
        moved = np.maximum(mixed + shares[:, None] * (distances[best] - distances[worst]), 0)
        share = shares[np.argmin(shares * (costs[best] - costs[worst]) + np.exp(-moved) @ heights)]
        if best == worst or not share:
            break
        mixture[[best, worst]] += share, -share
    return mixture @ distances
