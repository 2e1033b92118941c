"""How labelings differ."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..arrays import Array, Floats, block_means
from ..evidence.filters import blur


def areas(labels: Array, class_count: int) -> Array:
    # Several times as fast as `bincount`, which first widens every label.
    return np.array([np.count_nonzero(labels == index) for index in range(class_count)])


def unlikeness(first: Array, second: Array, class_count: int) -> float:
    """1 - IoU, of the class on which two labelings agree least."""
    differing = first != second
    alone = areas(first[differing], class_count), areas(second[differing], class_count)
    unions = areas(first, class_count) + alone[1]
    return float(((alone[0] + alone[1]) / np.maximum(unions, 1)).max())


def disagreement(labelings: Sequence[Array]) -> Floats:
    differing = np.zeros(labelings[0].shape, np.uint16)
    pairs = list(combinations(labelings, 2))
    for first, second in pairs:
        differing += first != second
    return differing * np.float32(1 / max(len(pairs), 1))


def most_disputed(disputes: Floats, spacing: Sequence[float]) -> tuple[int, ...] | None:
    """A disputed pixel in the midst of the most dispute."""
    if not disputes.any():
        return None
    cell = max(np.multiply(disputes.shape, spacing)) / 128
    factors = [max(1, int(cell / step)) for step in spacing]
    cells = block_means(disputes, factors)
    nearby = np.pad(cells, 1)  # The blur repeats the border, which must not count as dispute.
    scales = [scale * max(cell, 1) for scale in (1, 2, 4)]
    nearby = blur(nearby, scales, np.multiply(factors, spacing).tolist())
    nearby = nearby[(slice(1, -1),) * cells.ndim]
    corner = np.multiply(np.unravel_index(np.argmax(cells * nearby), cells.shape), factors)
    block = disputes[tuple(map(slice, corner, corner + factors))]
    return tuple((corner + np.unravel_index(np.argmax(block), block.shape)).tolist())
