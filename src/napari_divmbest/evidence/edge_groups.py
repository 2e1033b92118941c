"""Grouping an image's edges by how they look, so that boundaries that look alike cooperate."""

from collections.abc import Sequence

import numpy as np

from .._ext import grouping
from ..energy.costs import Array
from ..energy.neighbours import Grid
from ..threads import parallel_map

Offsets = Sequence[Sequence[int]]

MOST_GROUPS = 127
_SAMPLED_EDGES = 8192
_ROUNDS = 20


def fit_centres(pixels: Array, offsets: Offsets, count: int, seed: int = 0) -> Array:
    """k-means centres, (at most count, channels), of the signed differences along edges.

    `pixels` is (channels, *shape). The centres suit any image that is normalised alike.
    """
    if not 1 <= count <= MOST_GROUPS:
        raise ValueError(f"there can be 1 to {MOST_GROUPS} edge groups, not {count}")
    random = np.random.default_rng(seed)
    differences = _sample_differences(pixels, offsets, random)
    if not differences.size:
        return np.zeros((1, len(pixels)), np.float32)
    # An image of two rows, whose edges between the rows have just those differences.
    pairs = np.stack([differences, np.zeros_like(differences)], axis=1)
    points = np.stack([differences, -differences], axis=2).reshape(len(pixels), -1).astype(float)
    centres = _spread_centres(points, count, random)
    for _ in range(_ROUNDS):
        nearest = assign_groups(pairs, [(1, 0)], centres)[0, 0].ravel().astype(np.intp)
        sizes = np.bincount(nearest)
        sums = np.stack([np.bincount(nearest, channel) for channel in points], axis=1)
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres.astype(np.float32)


def assign_groups(pixels: Array, offsets: Offsets, centres: Array) -> Array:
    """The `groups` of `Energy.cooperative`: int8, (len(offsets), *shape, 2).

    Each direction of an edge joins the centre nearest to the pixel that it leaves less the one
    that it enters. Edges between equal pixels are plain.
    """
    if centres.ndim != 2 or centres.shape[1] != len(pixels) or not 0 < len(centres) <= MOST_GROUPS:
        raise ValueError(
            f"edge groups of shape {centres.shape} do not suit an image of {len(pixels)} channels"
        )
    grid = Grid(pixels.shape[1:], offsets)
    flat = np.ascontiguousarray(pixels, np.float32).reshape(len(pixels), -1)
    table = np.ascontiguousarray(centres, np.float32)
    groups = np.full((len(grid.steps), grid.nodes, 2), -1, np.int8)
    parallel_map(
        lambda k: grouping.assign(flat, grid.steps[k], table, groups[k]), range(len(groups))
    )
    return groups.reshape(*grid.weights_shape, 2)


def group_weights(groups: Array, weights: Array, count: int) -> Array:
    """The total weight of each of `count` groups. Thresholds are a share of this.

    `weights` are an `Energy`'s, in which edges that leave the grid weigh nothing.
    """
    if groups.shape != (*weights.shape, 2) or not (
        groups.min(initial=0) >= -1 and groups.max(initial=-1) < count
    ):
        raise ValueError(f"these are not {count} groups for weights of shape {weights.shape}")
    return grouping.total_weights(groups.reshape(-1, 2), weights.reshape(-1), count)


def _sample_differences(pixels: Array, offsets: Offsets, random: np.random.Generator) -> Array:
    """The differences along random edges, but for those that are zero: (channels, n)."""
    shape = np.array(pixels.shape[1:])
    first = random.integers(shape, size=(_SAMPLED_EDGES, len(shape)))
    second = first + random.choice(np.array(offsets), _SAMPLED_EDGES)
    inside = ((second >= 0) & (second < shape)).all(axis=1)
    ends = [pixels[:, *end[inside].T].astype(np.float32) for end in (first, second)]
    differences: Array = ends[0] - ends[1]
    return differences[:, differences.any(axis=0) & np.isfinite(differences).all(axis=0)]


def _spread_centres(points: Array, count: int, random: np.random.Generator) -> Array:
    """k-means++: each centre is drawn by its squared distance from those before."""
    centres = [random.choice(points.T)]
    squares = np.full(points.shape[1], np.inf)
    while len(centres) < count:
        np.minimum(squares, ((points - centres[-1][:, None]) ** 2).sum(axis=0), out=squares)
        if not squares.any():
            break
        centres.append(random.choice(points.T, p=squares / squares.sum()))
    return np.array(centres)
