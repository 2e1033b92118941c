"""What the readers of all formats hand over.

A reader is a module with one function, the context manager `open_images(path)`, which gives a
`StoredImage` for each image in the file. Their `read` is called before it exits.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from ..segmentation.axes import ROLES
from ..segmentation.stack import Stack


@dataclass(frozen=True)
class StoredImage:
    """How to read an image, its name in the file, and the files that hold it if there are more."""

    read: Callable[[], Stack]
    name: str = ""
    files: tuple[Path, ...] = ()


@dataclass
class Description:
    """What a file states. By role, `sizes` has a pixel's size and unit, the unit of `origins`."""

    sizes: dict[str, tuple[Any, str | None]] = field(default_factory=dict)
    channel_names: Sequence[str] = ()
    origins: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def positions(
    letters: Sequence[str], shape: Sequence[int], apart: Sequence[str]
) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """A name and an index for each image of an array whose axes `apart` hold separate images."""
    along = [
        range(length) if letter in apart else [slice(None)]
        for letter, length in zip(letters, shape, strict=True)
    ]
    for index in product(*along):
        numbers = [
            at + 1 for at, n in zip(index, shape, strict=True) if isinstance(at, int) and n > 1
        ]
        yield "position " * bool(numbers) + "-".join(map(str, numbers)), index


def stack_of(levels: Sequence[Any], letters: str, stated: Description, rgb: bool = True) -> Stack:
    """An image whose axes have these letters: a role, S for a pixel's colours, or any other."""
    if "S" in letters and "C" in letters:  # Each colour of each channel becomes a channel.
        both = letters.index("C"), letters.index("S")
        levels = [np.moveaxis(level, both, (-2, -1)) for level in levels]
        rgb = rgb and levels[0].shape[-2] == 1
        levels = [level.reshape(*level.shape[:-2], -1) for level in levels]
        letters = letters.replace("C", "").replace("S", "") + "S"
    rgb = rgb and "S" in letters and levels[0].shape[letters.index("S")] in (3, 4)
    axes = "".join(role if role in ROLES else "?" for role in letters.replace("S", "C"))
    # The first axis without a name is most often depth.
    sized = axes if "Z" in axes else axes.replace("?", "Z", 1)
    sizes = {
        role: (float(size), unit)
        for role, (size, unit) in stated.sizes.items()
        if size and isfinite(float(size)) and float(size)
    }
    scale, units = zip(*(sizes.get(role, (1.0, None)) for role in sized), strict=True)
    translate = [stated.origins.get(role, 0.0) if role in sizes else 0.0 for role in sized]
    names = () if rgb else stated.channel_names
    return Stack(
        levels, axes, scale, units, translate, rgb, channel_names=names, notes=stated.notes
    )
