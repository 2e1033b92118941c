"""The MRC maps and stacks of electron microscopy, read with mrcfile."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np

from ...arrays import Window
from ...segmentation.stack import Stack
from ..lazy import in_chunks
from ..stored import CUT_SHORT, Metadata, StoredImage, stack_of

_OF_SEPARATE_VIEWS = (".mrcs", ".st", ".ali")  # particles, movies and tilt series

# What matters among its remarks on a header becomes an error here.
warnings.filterwarnings("ignore", category=RuntimeWarning, module="mrcfile")


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    yield [StoredImage(partial(_read, path.resolve()))]


def _read(path: Path) -> Stack:
    # Many programs leave out the format's signature, which only a permissive reading accepts.
    open_file = partial(
        mrcfile.open if path.suffix == ".gz" else mrcfile.mmap, path, permissive=True
    )
    with open_file() as file:
        if file.data is None:
            raise ValueError(f"it is no MRC file, or {CUT_SHORT}")
        header, shape = file.header, file.data.shape
        with np.errstate(all="ignore"):
            sizes, origins = file.voxel_size.tolist(), header.origin.tolist()
        # The header says along which axis of the cell its columns, rows and sections run.
        order = [int(header[name]) - 1 for name in ("mapc", "mapr", "maps")]
        starts = [int(header[f"n{letter}start"]) for letter in "xyz"]
    stated = Metadata()
    for role, axis, start in zip(
        "XYZ", order if min(order) == 0 else range(3), starts, strict=True
    ):
        stated.sizes[role] = sizes[axis], "angstrom"
        stated.origins[role] = origins[axis] if any(origins) else start * sizes[axis]
    letters = "TYX" if path.suffix.lower() in _OF_SEPARATE_VIEWS and len(shape) == 3 else "TZYX"
    letters = letters[-len(shape) :]
    return stack_of([in_chunks(open_file, _chunk, letters, shape)], letters, stated)


def _chunk(file: Any, window: Window) -> Any:
    return file.data[window]
