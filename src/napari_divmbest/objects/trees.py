"""Cutting an outline into fragments, and merging them into a tree of possible objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._ext.fragments import climb, tally
from .._ext.merging import HELD_COLUMN, Merger
from ..arrays import Array, Floats
from ..evidence.filters import blur, derivatives_into
from ..threads import parallel_map
from .clues import BACKGROUND, BORDER, OBJECT, Clues, as_steps, as_volume, depth
from .splitter import Gauge

_SMOOTHING = 1 / 6  # of the objects' radius
# For each outline, the weight of depth and the radii beyond which it fades. Deep in a clump it says
# nothing of where the members meet, yet it alone parts objects that show no seam: so trees differ.
_DEPTHS = (0.7, 0.9), (0.7, 0.9), (1.2, 2.5), (0.7, 0.9)
_TONE_WEIGHT = 0.3
_SLOPE_WEIGHT = 0.5
_LEAST_ODDS = -6.0  # Two regions that are less likely than this to be one object stay two.


@dataclass(frozen=True, eq=False)
class Tree:
    """Regions, from 1: first the fragments, and then what each merge made of two others."""

    fragments: Array  # the image, numbered
    parts: Array  # (regions, 2); 0 for a fragment
    odds: Floats  # (regions, 2): the log odds of the merge that made it, and of its next
    traits: Floats  # (regions, traits)


def grow_trees(
    clues: Clues,
    gauge: Gauge,
    layers: Sequence[Floats],
    lessons: Mapping[int, list[tuple[int, int, bytes]]] | None = None,
) -> list[Tree]:
    """A tree for each outline. `layers` are the network's, and `lessons` are for training it."""
    ndim, steps, marks = len(clues.spacing), as_steps(clues.spacing), clues.marks
    doublings = int(np.log2(max(float(np.median(gauge.radii)) * _SMOOTHING, 1)))
    scales = [2.0**power for power in range(doublings + 1)]
    maps = _maps(clues, gauge, scales[:-1] or scales)
    relief = np.where(marks == BORDER, np.float32(-1), clues.inside)
    relief += _TONE_WEIGHT * maps[2] - _SLOPE_WEIGHT * maps[3]
    paint = (marks == OBJECT).view(np.uint8) + 2 * (marks == BORDER).view(np.uint8)
    paint += 4 * clues.classed[0].view(np.uint8)
    maps_volume, paint = as_volume(maps, ndim), as_volume(paint, ndim)
    pixels, strokes = clues.strokes
    shares = 1 / np.bincount(strokes)[strokes]

    def grow(index: int) -> Tree:
        outline, radius = clues.outlines[index], gauge.radii[index]
        mask = outline.mask
        if gauge.fills and index < 2:
            mask = (depth(~mask, clues.spacing) < radius) & (marks != BACKGROUND)
        weight, deepest = _DEPTHS[index]
        height = np.tanh(outline.depth / np.float32(deepest * radius))
        height *= weight * deepest
        height += relief
        height = blur(height, scales, clues.spacing)
        fragments, count = climb(as_volume(height, ndim), as_volume(mask, ndim), steps)
        depths = as_volume(outline.depth, ndim)
        regions, ends, contacts = tally(fragments, count, maps_volume, depths, paint, steps)
        regions[:, HELD_COLUMN] = np.bincount(fragments.take(pixels), shares, count + 1)
        taken = lessons[index] if lessons else None
        merger = Merger(regions, ends, contacts, ndim, radius, layers, taken)
        parts, odds, traits = merger.run(_LEAST_ODDS)
        traits = np.hstack([traits, merger.edges(len(parts))])
        return Tree(fragments.reshape(marks.shape), parts, odds, traits)

    return parallel_map(grow, range(len(clues.outlines)))


def _maps(clues: Clues, gauge: Gauge, scales: Sequence[float]) -> Floats:
    """Inside, outside, tone, slope, and the high and low curvature: (6, *shape)."""
    maps = np.empty((6, *clues.marks.shape), np.float32)
    maps[0], maps[1] = clues.softened
    tone = np.full(clues.marks.shape, gauge.tone[-1], np.float32)
    for weight, colour in zip(gauge.tone, clues.colours, strict=False):
        tone += np.float32(weight) * colour
    maps[2] = blur(tone, scales, clues.spacing)
    derivatives_into(maps[3:], maps[2], scales[-1], clues.spacing)
    return maps
