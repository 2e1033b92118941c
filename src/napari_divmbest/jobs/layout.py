"""How a large image is cut into overlapping blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, prod

from ..segmentation.memory import estimate_memory
from ..segmentation.model import Model
from ..segmentation.stack import Window, tiles

# Fixed, so that the result does not depend on the machine.
BLOCK_BYTES = 1_100_000_000

# The widest filters have long, faint tails. This share of their reach holds nearly all the weight,
# and the whole of it would make a 3D block mostly margin.
_REACH_SHARE = {2: 1, 3: 1 / 3}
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
        margin = tuple(_even(reach * _REACH_SHARE[len(shape)]) for reach in model.margin(spacing))
        if side is not None:
            return cls(tuple(shape), tuple(min(_even(side), n) for n in shape), margin)
        pieces = [1] * len(shape)
        while True:
            sides = tuple(min(_even(n / count), n) for n, count in zip(shape, pieces, strict=True))
            layout = cls(tuple(shape), sides, margin)
            axis = max(range(len(shape)), key=lambda axis: sides[axis] / (margin[axis] + 4))
            is_smallest = sides[axis] <= max(margin[axis], _SMALLEST_SIDE)
            if is_smallest or layout.memory(model) <= min(memory, BLOCK_BYTES):
                return layout
            pieces[axis] += 1 + pieces[axis] // 16

    @property
    def count(self) -> int:
        return prod(ceil(n / side) for n, side in zip(self.shape, self.side, strict=True))

    def memory(self, model: Model) -> int:
        """The bytes that the largest block takes, its pixels included."""
        padded = [
            min(length, side + margin * min(2, ceil(length / side) - 1))
            for length, side, margin in zip(self.shape, self.side, self.margin, strict=True)
        ]
        solving = estimate_memory(padded, model.channels, len(model.classes), model.settings)
        return solving + prod(padded) * 4 * (model.channels + len(model.classes))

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
