"""Expansion moves that are paid for each label that they remove altogether."""

from threading import Event

import numpy as np

from ..._ext import loading
from ..._ext.network import Network
from ...energy.costs import Array
from ...energy.neighbours import Graph
from ..cutter import Cutter
from ..integer import IntegerEnergy
from .subproblem import FAN_IN


def least_removal_costs(energy: IntegerEnergy, labels: Array, offered: Array) -> Array:
    """For each label, the least that any move pays for giving all its nodes the `offered` labels.

    That is the rise in their unary costs, less everything that the label's border costs.
    """
    nodes, count = np.arange(len(labels)), energy.label_count
    rise = energy.unary[nodes, offered] - energy.unary[nodes, labels]
    costs = np.bincount(labels, rise, count)
    edges = energy.neighbours.boundary(labels)
    edges = edges[energy.weights[edges] > 0]
    widest = 1.0 if energy.metric is None else float(energy.metric.max())
    for ends in energy.neighbours.ends(edges):
        costs -= np.bincount(labels[ends], widest * energy.weights[edges], count)
    return costs


def expand_with_label_costs(
    energy: IntegerEnergy,
    labels: Array,
    alpha: int,
    removable: list[int],
    price: int,
    cancel: Event | None,
) -> Array:
    """The best expansion of alpha when each `removable` label that survives it costs `price`.

    Each such label gets a tree of extra nodes over its own. A parent can take alpha for free only
    when all its children do, and the root earns the price by taking it. A single extra node would
    do as well, but the sum of its edges' capacities could overflow.
    """
    weighted = np.flatnonzero(energy.weights)
    edges = [np.stack(energy.neighbours.ends(weighted), axis=1)]
    nodes, roots = len(labels), []
    for label in removable:
        level = np.flatnonzero(labels == label)
        while len(level) > 1:
            parents = nodes + np.arange(len(level)) // FAN_IN
            edges.append(np.stack([level, parents], axis=1))
            level = np.arange(nodes, parents[-1] + 1)
            nodes += len(level)
        roots.append(level[0])
    graph = Graph(nodes, np.concatenate(edges))
    extra = 0, nodes - len(labels)
    unary, kept = np.pad(energy.unary, (extra, (0, 0))), np.pad(labels, extra)
    weights = np.pad(energy.weights[weighted], (0, len(graph.edges) - len(weighted)))
    terms = unary, weights, energy.metric, kept, np.full_like(kept, alpha)

    def load(network: Network, start: int, stop: int) -> None:
        loading.load_move(network, start, stop, *terms)
        network.forward_view()[len(weighted) :] = price
        network.excess_view()[roots] -= price

    taken = Cutter(graph, unary.dtype, cancel).solve(load)[: len(labels)]
    return np.where(taken, alpha, labels)
