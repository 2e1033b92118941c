"""The arrays in an HDF5 file, with the axes that ilastik tags them with, read with h5py."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py

from ...segmentation.stack import Stack
from .. import lazy
from ..stored import Metadata, StoredImage, stack_of


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    found = []

    def note(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and 2 <= node.ndim <= 5 and node.dtype.kind in "biuf":
            found.append(StoredImage(partial(_read, path.resolve(), node), name))

    with h5py.File(path) as file:
        file.visititems(note)
        yield found


def _read(path: Path, dataset: Any) -> Stack:
    keys = [dimension.label for dimension in dataset.dims]
    stated = Metadata()
    if "axistags" in dataset.attrs:
        tags = json.loads(dataset.attrs["axistags"])["axes"]
        keys = [tag["key"] for tag in tags] if len(tags) == dataset.ndim else keys
        stated.sizes = {tag["key"].upper(): (tag.get("resolution"), None) for tag in tags}
    sizes = dataset.attrs.get("element_size_um", ())  # as Fiji's HDF5 plugin writes it
    stated.sizes |= {role: (size, "um") for role, size in zip("XYZ", sizes[::-1], strict=False)}
    is_large = dataset.nbytes > lazy.LAZY_BYTES
    pixels = lazy.on_disk(partial(_dataset, path, dataset.name)) if is_large else dataset[()]
    return stack_of(
        [pixels], "".join(key.upper() if len(key) == 1 else "?" for key in keys), stated
    )


def _dataset(path: Path, name: str) -> Any:
    return h5py.File(path)[name]
