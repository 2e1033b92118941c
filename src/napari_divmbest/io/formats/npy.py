"""NumPy arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ...segmentation.stack import Stack
from ..legend import Legend
from ..stored import StoredImage


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    array = np.load(path, mmap_mode="r")
    yield [StoredImage(lambda: Stack([array], "?" * array.ndim))]


def write(path: Path, labels: Stack, legend: Legend) -> None:
    with path.open("wb") as file:
        np.save(file, labels.pixels)
