"""Writing labels so that they lie on their image."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..outputs import Output, Record, StrPath, writing
from ..segmentation.axes import shape_text
from ..segmentation.fingerprints import fingerprint
from ..segmentation.stack import Stack, load

LABEL_SUFFIXES = (".tif", ".tiff", ".zarr", ".png", ".npy")


def check_label_path(path: StrPath) -> None:
    """Refuse a path that `write_labels` would refuse whatever the labels."""
    path = Path(path)
    if path.suffix.lower() not in LABEL_SUFFIXES:
        raise ValueError(f"Cannot write {path}: end the name in .tif, .ome.zarr, .png or .npy.")


def label_dtype(lowest: int, highest: int) -> np.dtype[Any]:
    """The narrowest type for such labels: ImageJ and PNG know only narrow, unsigned ones."""
    ranges: list[Any] = [np.iinfo(kind) for kind in ("u1", "u2", "u4", "i4", "i8")]
    return next((r.dtype for r in ranges if r.min <= lowest and highest <= r.max), np.dtype("u8"))


def write_labels(
    path: StrPath,
    labels: Any,
    like: Stack,
    names: Sequence[str] = (),
    notes: Sequence[str] = (),
    *,
    overwrite: bool = False,
    curated: bool = False,
) -> None:
    """Write labels with the axes and pixel size of the image `like`, completely or not at all.

    With `names`, the first axis of `labels` holds that many candidates. The suffix chooses the
    format; PNG and NumPy files cannot hold a pixel size, and only OME-Zarr holds the `notes`.

    Without `overwrite`, only our own unedited labels of the same image are replaced. `curated`
    labels, which a person has made or checked, are never among those.
    """
    check_label_path(path)
    pixels = load(labels)
    pixels = pixels.astype(label_dtype(int(pixels.min()), int(pixels.max())), copy=False)
    stack = replace(like.labelled(pixels, names), notes=notes)
    if Path(path).suffix.lower() == ".png":
        _check_fits_png(stack)
    source = path.record.source if isinstance(path, Output) else fingerprint(like.pixels)
    record = Record("curated" if curated else "written", source, {"image": like.name})
    with writing(path, record, overwrite=overwrite, inputs=like.files) as scratch:
        match Path(path).suffix.lower():
            case ".zarr":
                from .ome_zarr import write_zarr

                write_zarr(scratch, stack)
            case ".npy":
                with scratch.open("wb") as file:
                    np.save(file, pixels)
            case ".png":
                from PIL import Image

                Image.fromarray(pixels.reshape(stack.shape[-2:])).save(scratch, "PNG")
            case _:
                from .tiff import write_tiff

                write_tiff(scratch, stack)


def _check_fits_png(labels: Stack) -> None:
    plane = (labels.length("Y"), labels.length("X"))
    if labels.pixels.size != plane[0] * plane[1] or labels.pixels.itemsize > 2:
        raise ValueError(
            f"A PNG holds one plane of labels up to 65535, not {shape_text(labels.shape)} of "
            f"{labels.pixels.dtype}: write a .tif."
        )
