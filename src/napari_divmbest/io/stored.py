"""What the modules of all formats share.

A reader is a module with one function, the context manager `open_images(path)`, which gives a
`StoredImage` for each image in the file. Their `read` is called before it exits. A format that
holds labels also has `write(path, labels, legend)`.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import product
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from ..segmentation.axes import ROLES, guess_axes
from ..segmentation.stack import Stack

CUT_SHORT = "some of its planes are missing, as after an unfinished copy"


@dataclass(frozen=True)
class StoredImage:
    """How to read an image, its name in the file, and the files that hold it if there are more."""

    read: Callable[[], Stack]
    name: str = ""
    files: tuple[Path, ...] = ()
    is_field: bool = False  # of a plate, whose name tells its well even if there is no other


@dataclass
class Metadata:
    """What a file states. By role, `sizes` has a pixel's size and unit, the unit of `origins`."""

    sizes: dict[str, tuple[Any, str | None]] = field(default_factory=dict)
    channel_names: Sequence[str] = ()
    origins: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def format_module(name: str) -> Any:
    """The module of a format, such as "tiff" or "formats.czi", with its library."""
    try:
        return import_module(f".{name}", __package__)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'This format needs {error.name}, from the formats extra: pip install ".[formats]" '
            "in the checkout."
        ) from error


def is_dicom(path: Path) -> bool:
    """Scanners give their files any name, or none but a number."""
    if path.name.startswith(".") or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"


def placed(affine: Any, unit: str, slices: int) -> tuple[Metadata, Any]:
    """The sizes and origins in a scanner's matrix from (x, y, z), and the turn that is left."""
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    sizes[np.diag(affine)[:3] < -sizes / 2] *= -1
    own = np.diag([*sizes, 1])
    own[:3, 3] = np.linalg.solve(affine[:3, :3] / sizes, affine[:3, 3])
    if slices == 1:  # That axis is dropped, so the turn keeps what it said.
        own[2] = 0, 0, 1, 0
    stated = Metadata({role: (own[i, i], unit) for i, role in enumerate("XYZ")})
    stated.origins = dict(zip("XYZ", own[:3, 3], strict=True))
    return stated, affine @ np.linalg.inv(own)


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


def stack_of(levels: Sequence[Any], letters: str, stated: Metadata, rgb: bool = True) -> Stack:
    """An image whose axes have these letters: a role, S for a pixel's colours, or any other."""
    if "S" in letters and levels[0].shape[letters.index("S")] == 1:
        levels = [level.squeeze(letters.index("S")) for level in levels]
        letters = letters.replace("S", "")
    if "S" in letters and "C" in letters:  # Each colour of each channel becomes a channel.
        both = letters.index("C"), letters.index("S")
        levels = [np.moveaxis(level, both, (-2, -1)) for level in levels]
        rgb = rgb and levels[0].shape[-2] == 1
        levels = [level.reshape(*level.shape[:-2], -1) for level in levels]
        letters = letters.replace("C", "").replace("S", "") + "S"
    rgb = rgb and "S" in letters and levels[0].shape[letters.index("S")] in (3, 4)
    axes = "".join(role if role in ROLES else "?" for role in letters.replace("S", "C"))
    # Of the axes without a name, the first that is neither Y nor X is most often depth.
    guess = guess_axes(levels[0].shape, axes)[0]
    sized = "".join(role if role in "YX" else own for role, own in zip(guess, axes, strict=True))
    sized = sized if "Z" in sized else sized.replace("?", "Z", 1)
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
