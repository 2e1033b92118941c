"""How far the mistake reaches that a corrective stroke has touched, as the weigher sees it."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, block_means, shrink
from .cue import Sources
from .cues.weighed import overview_of, weighed
from .overview import WEIGHED, Mistake
from .weighing import weigh


def suspects_of(labels: Array, strokes: Array, index: int) -> tuple[Array, Array]:
    """The strokes of a class that contradict the labels, and all pixels with labels like those."""
    is_wrong = (strokes == index + 1) & (labels != index)
    return is_wrong, np.isin(labels, np.unique(labels[is_wrong]), kind="table")


def mistake_of(
    sources: Sources, labels: Array, index: int, suspects: Sequence[Array], cell: Sequence[int]
) -> Mistake:
    """`suspects` are as `suspects_of` gives them."""
    judged = 1 - sources.outer if sources.class_count == 2 else index
    masks = (shrink(one, cell, np.logical_or) for one in suspects)
    return Mistake(judged, judged == index, block_means(labels == judged, cell), *masks)


def odds_of(sources: Sources, labels: Array, index: int, suspects: Sequence[Array]) -> Array:
    """For each pixel: the steps of cost by which that class is likelier than its earlier label."""
    cue, grid = weighed(sources.cues), sources.image.fine
    cell = cue.cell(grid.shape, grid.spacing)
    mistake = mistake_of(sources, labels, index, suspects, cell)
    given = cue.network, cue.signatures, sources.outer, sources.cancel
    found = weigh(overview_of(sources), *given, mistake)
    cues = [sources.fine_costs(name) for name in WEIGHED]
    (costs,) = found.on_pixels(grid.shape, cell).costs(cues, [0])
    odds: Array = np.subtract(costs[index - 1], costs[index], dtype=np.int16)  # Any other will do.
    return odds
