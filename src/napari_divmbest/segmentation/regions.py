"""Parts of a large image: the region that a user works in, and tiles."""

from collections.abc import Iterator, Sequence
from itertools import product

from .stack import Window


def tiles(shape: Sequence[int], tile: Sequence[int]) -> Iterator[Window]:
    """Windows of at most `tile` that cover `shape`, in C order."""
    along = [
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape, tile, strict=True)
    ]
    return product(*along)
