"""GCO (the `bkgco` package) as the peer for expansion and for clique encoding."""

import numpy as np
from bkgco import GCO


def gco_expansion(unary, edges, metric=None):
    """Labels for `unary` (n, L) and `edges` as (first ends, second ends, weights) of its dtype."""
    first, second, weights = edges
    potts = 1 - np.eye(unary.shape[1], dtype=unary.dtype)
    with GCO(*unary.shape, unary.dtype) as solver:
        solver.set_data_cost(unary).set_neighbors((first, second), weights)
        solver.set_smooth_cost(potts if metric is None else metric)
        solver.expansion()
        return solver.get_labeling()


def gco_clique(unary, edges, m, diversity, k):
    """The paper's CE_K with Hamming diversity, on explicit tables of all the tuples."""
    unary, found = unary.copy(), []
    while len(found) < m:
        size = min(k, m - len(found))
        tuples = np.indices((unary.shape[1],) * size).reshape(size, -1).T
        equal_pairs = ((tuples[:, :, None] == tuples[:, None]).sum(axis=(1, 2)) - size) // 2
        costs = (unary[:, tuples].sum(axis=2) + diversity * equal_pairs).astype(np.int32)
        distances = (tuples[:, None] != tuples).sum(axis=2, dtype=np.int32)
        for labels in tuples[gco_expansion(costs, edges, distances)].T:
            unary[np.arange(len(unary)), labels] += diversity
            found.append(labels)
    return np.stack(found)
