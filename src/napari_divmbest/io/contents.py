"""What the readers of all formats hand over."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass
class Contents:
    """A file's pixels and what it states about them. Empty fields were not stated.

    `labels` has a letter for each axis: its role, or "?". With a `palette` (RGBA rows of uint8)
    the pixels are indices into it. `has_alpha` says that the last channel is opacity.
    """

    levels: Sequence[Any]
    labels: str
    scale: Sequence[float] = ()
    units: Sequence[str | None] = ()
    translate: Sequence[float] = ()
    rgb: bool = False
    has_alpha: bool = False
    palette: NDArray[Any] | None = None
    channel_names: Sequence[str] = ()
    notes: Sequence[str] = ()
