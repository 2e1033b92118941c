"""How a large image is cut into overlapping blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, prod

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Window
from ..evidence.description import halving
from ..segmentation.footprint import estimate_memory
from ..segmentation.model import Model
from ..segmentation.stack import tiles

# Fixed, so that the result does not depend on the machine.
BLOCK_BYTES = 1_100_000_000

# The widest filters have long, faint tails, whose whole reach can make a 3D block mostly margin.
# The margin is the first of these shares of the reach that does not cost too much, or the last.
_REACH_SHARES = (1, 1 / 2, 1 / 3)
_MOST_OVERHEAD = 2
_OBJECT_RADII = 4  # An object on a seam is judged whole, and so is its neighbour.
_SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Tiling:
    """Blocks of `side` cover `shape`. Each is solved with `margin` more pixels on every face.

    A block is made of whole cells of the coarse grid on which the image is surveyed.
    """

    shape: tuple[int, ...]
    side: tuple[int, ...]
    margin: tuple[int, ...]
    cell: tuple[int, ...]

    @classmethod
    def plan(
        cls,
        model: Model,
        shape: Sequence[int],
        spacing: Sequence[float],
        side: int | None = None,
        memory: float = BLOCK_BYTES,
    ) -> "Tiling":
        """Blocks with that side, or else the fewest that can each be solved in `memory` bytes."""
        memory = min(memory, BLOCK_BYTES)
        cell = _survey_cell(model, shape, spacing, memory)
        gauges = model.splitter.gauges if model.splitter else ()
        radius = max((float(np.median(gauge.radii)) for gauge in gauges), default=0)
        least = [_OBJECT_RADII * radius / step for step in model.steps(spacing)]
        for share in _REACH_SHARES:
            pairs = zip(model.margin(spacing), least, strict=True)
            margin = tuple(_multiple(max(reach * share, min(reach, n)), 2) for reach, n in pairs)
            whole = cls(tuple(shape), tuple(shape), margin, cell)
            layout = whole._split_to_fit(model, memory) if side is None else whole._with([side])
            if prod(layout.padded) <= _MOST_OVERHEAD * prod(layout.side):
                break
        return layout

    def _with(self, sides: ArrayLike) -> "Tiling":
        """Rounded up, so that every block lies on the survey's grid and the half-resolution one."""
        wanted = zip(np.broadcast_to(sides, len(self.shape)), self.cell, self.shape, strict=True)
        return replace(self, side=tuple(min(_multiple(w, max(c, 2)), n) for w, c, n in wanted))

    def _split_to_fit(self, model: Model, memory: float) -> "Tiling":
        pieces = np.ones(len(self.shape), int)
        smallest = np.maximum(np.maximum(self.margin, self.cell), _SMALLEST_SIDE)
        while True:
            layout = self._with(self.shape / pieces)
            room = np.divide(layout.side, np.add(self.margin, 4)) * (layout.side > smallest)
            if not room.any() or layout.memory(model) <= memory:
                return layout
            pieces[room.argmax()] += 1 + pieces[room.argmax()] // 16

    @property
    def count(self) -> int:
        return prod(ceil(n / side) for n, side in zip(self.shape, self.side, strict=True))

    @property
    def padded(self) -> list[int]:
        """The shape of the largest block with its margin."""
        return [
            min(length, side + margin * min(2, ceil(length / side) - 1))
            for length, side, margin in zip(self.shape, self.side, self.margin, strict=True)
        ]

    def memory(self, model: Model) -> int:
        """The bytes that the largest block takes, its pixels included."""
        solving = estimate_memory(self.padded, model.channels, len(model.classes), model.settings)
        return solving + prod(self.padded) * 4 * (model.channels + len(model.classes))

    def windows(self) -> Iterator[tuple[Window, Window]]:
        """Each block, and the same with its margin."""
        for core in tiles(self.shape, self.side):
            yield (
                core,
                tuple(
                    slice(max(0, part.start - margin), min(length, part.stop + margin))
                    for part, margin, length in zip(core, self.margin, self.shape, strict=True)
                ),
            )


def _survey_cell(
    model: Model, shape: Sequence[int], spacing: Sequence[float], memory: float
) -> tuple[int, ...]:
    """Powers of two: half the model's resolution, or else as fine as can be solved in `memory`."""
    steps, cell = np.array(model.steps(spacing)), np.ones(len(shape), int)
    while max(factors := halving((shape / cell).tolist(), (steps * cell).tolist())) > 1:
        cell *= factors
    while (cell < shape).any():
        cells = (-(-np.array(shape) // cell)).tolist()
        need = estimate_memory(cells, model.channels, len(model.classes), model.settings)
        if need + 4 * model.channels * prod(cells) <= memory:
            break
        sizes = np.where(cell < shape, steps * cell, np.inf)
        cell[sizes < 2 * sizes.min()] *= 2
    return tuple(cell.tolist())


def _multiple(length: float, unit: int) -> int:
    return unit * ceil(length / unit)
