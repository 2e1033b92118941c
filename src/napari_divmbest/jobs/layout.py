"""How a large image is cut into overlapping blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, prod

from ..segmentation.memory import estimate_memory
from ..segmentation.model import Model
from ..segmentation.stack import Window, tiles

# Fixed, so that the result does not depend on the machine.
BLOCK_BYTES = 1_100_000_000

# The widest filters have long, faint tails, whose whole reach can make a 3D block mostly margin.
# The margin is the first of these shares of the reach that does not cost too much, or the last.
_REACH_SHARES = (1, 1 / 2, 1 / 3)
_MOST_OVERHEAD = 2
_SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Layout:
    """Blocks of `side` cover `shape`. Each is solved with `margin` more pixels on every face."""

    shape: tuple[int, ...]
    side: tuple[int, ...]
    margin: tuple[int, ...]

    @classmethod
    def plan(
        cls,
        model: Model,
        shape: Sequence[int],
        spacing: Sequence[float],
        side: int | None = None,
        memory: float = BLOCK_BYTES,
    ) -> "Layout":
        """Blocks with that side, or else the fewest that can each be solved in `memory` bytes."""
        for share in _REACH_SHARES:
            margin = tuple(_even(reach * share) for reach in model.margin(spacing))
            if side is None:
                layout = cls._fitting(model, tuple(shape), margin, memory)
            else:
                layout = cls(tuple(shape), tuple(min(_even(side), n) for n in shape), margin)
            if prod(layout.padded) <= _MOST_OVERHEAD * prod(layout.side):
                break
        return layout

    @classmethod
    def _fitting(
        cls, model: Model, shape: tuple[int, ...], margin: tuple[int, ...], memory: float
    ) -> "Layout":
        pieces = [1] * len(shape)
        while True:
            sides = tuple(min(_even(n / count), n) for n, count in zip(shape, pieces, strict=True))
            layout = cls(shape, sides, margin)
            axis = max(range(len(shape)), key=lambda axis: sides[axis] / (margin[axis] + 4))
            is_smallest = sides[axis] <= max(margin[axis], _SMALLEST_SIDE)
            if is_smallest or layout.memory(model) <= min(memory, BLOCK_BYTES):
                return layout
            pieces[axis] += 1 + pieces[axis] // 16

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


def _even(length: float) -> int:
    """Rounded up, so that every block lies on the half-resolution grid of the whole."""
    return 2 * ceil(length / 2)
