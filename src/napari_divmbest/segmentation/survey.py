"""What the blocks of a large image must agree on for a fixed reading, found on a coarse grid.

Each block is first sketched: its pixels and evidence are averaged over the grid's cells. The
sketches together are small enough to solve whole. That answer then holds the rim of every block.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from ..arrays import Array, Window, block_means, interpolate, shrink
from ..candidates.pool import as_values
from ..candidates.recipe import Candidate
from ..evidence.cue import Sources
from ..evidence.cues.weighed import Weigher
from ..evidence.description import Description, halving
from ..evidence.gathering import gather
from .model import Model

Sketch = dict[str, Array]
"""Cell means, (planes, *cells): of the cues' costs, of the "pixels", and the cells' "strokes"."""


def sketch(block: Sources, pixels: Array, core: Window, cell: Sequence[int]) -> Sketch:
    """Of the `core` of a block, whose `pixels` have their channels first."""
    names = (name for name, cue in block.cues.items() if not isinstance(cue, Weigher))
    costs = gather(block, [name for name in names if block.cues[name].needs_detail]).costs
    means = {
        name: block_means(block.image.enlarged(cost)[:, *core], cell).astype(np.uint8)
        for name, cost in costs.items()
    }
    return means | {
        "pixels": block_means(pixels[:, *core], cell),
        "strokes": shrink(block.strokes[core], cell, np.maximum)[np.newaxis],
    }


@dataclass(frozen=True)
class Survey:
    """The far-reaching cues and the candidates on the coarse grid, and where finer pixels lie."""

    costs: dict[str, Array]
    groups: tuple[tuple[Candidate, ...], ...]  # the candidates, in runs that are solved together
    held: tuple[Array, ...]  # each group's labels, numbered like strokes
    places: tuple[Array, ...]  # along each axis, of each pixel, in cells
    rim: tuple[tuple[int, int], ...] = ()  # the axis and the end of each face inside the image

    @classmethod
    def of(
        cls,
        model: Model,
        candidates: Sequence[Candidate],
        whole: Sketch,
        shape: Sequence[int],
        spacing: Sequence[float],
        cell: Sequence[int],
        cancel: Event | None,
    ) -> "Survey":
        """From the sketch of a whole image of that `shape` and `spacing`."""
        known, wide = dict(whole), np.multiply(spacing, cell).tolist()
        image = Description(known.pop("pixels"), model.steps(wide), model.calibration)
        (strokes,), count = known.pop("strokes"), len(model.classes)
        sources = Sources(
            image, strokes, count, model.settings, cancel, None, model.cues, model.outer, known
        )
        pool = model.pool(sources, candidates)
        groups: tuple[tuple[Candidate, ...], ...]
        if candidates[0].alternative is None:
            groups = tuple((candidate,) for candidate in candidates)
            held = [answer.labels + 1 for answer in pool.coarse.solve(candidates, cancel)]
        else:  # The labelings of one diverse solve share their constraints.
            groups = (tuple(candidates),)
            family = [replace(candidates[0], alternative=i) for i in range(model.settings.m)]
            every = np.array([answer.labels for answer in pool.coarse.solve(family, cancel)])
            held = [(every[0] + 1) * (every == every[0]).all(axis=0)]
        places = []
        # A solve in one piece holds these cues for each cell of its coarse grid. So do the blocks.
        pairs = np.minimum(cell, halving(shape, model.steps(spacing)))
        for length, size, pair in zip(shape, cell, pairs, strict=True):
            centres = (np.arange(length) // pair + 0.5) * pair
            places.append(np.clip(centres / size - 0.5, 0, (length - 1) // size))
        costs = pool.evidence.costs
        far = {
            name: image.enlarged(costs[name])
            for name in costs
            if sources.cues[name].reach == math.inf
        }
        return cls(far, groups, tuple(held), tuple(places))

    @property
    def arrays(self) -> list[Array]:
        return [*self.costs.values(), *self.held, *self.places]

    def part(self, window: Window) -> "Survey":
        """No more than `window` needs, to send to a worker."""
        places = [along[side] for along, side in zip(self.places, window, strict=True)]
        cut = [slice(int(along[0]), int(along[-1]) + 2) for along in places]
        return Survey(
            {name: costs[:, *cut] for name, costs in self.costs.items()},
            self.groups,
            tuple(held[*cut] for held in self.held),
            tuple(along - side.start for along, side in zip(places, cut, strict=True)),
            tuple(
                (axis, end)
                for axis, side in enumerate(window)
                for end, is_inside in (
                    (0, side.start > 0),
                    (-1, side.stop < len(self.places[axis])),
                )
                if is_inside
            ),
        )

    def solve(self, model: Model, block: Sources) -> Array:
        """The labels of the block that this part covers, in the classes' own values."""
        for name, costs in self.costs.items():
            spread = [np.rint(interpolate(row, self.places)).astype(np.uint8) for row in costs]
            block.known[name] = np.array(spread)
        pool, answers = model.pool(block, sum(self.groups, ())), []
        for group, held in zip(self.groups, self.held, strict=True):
            rimmed = pool.with_strokes(self._with_rim(block.strokes, held))
            answers += rimmed.solve(group, block.cancel)
        return as_values(answers, model.classes)

    def _with_rim(self, strokes: Array, held: Array) -> Array:
        marks, cells = strokes.copy(), [np.rint(along).astype(np.intp) for along in self.places]
        for axis, end in self.rim:
            others = cells[:axis] + cells[axis + 1 :]
            face = held.take(cells[axis][end], axis)[np.ix_(*others)]
            np.moveaxis(marks, axis, 0)[end] = face
        return np.where(strokes, strokes, marks)
