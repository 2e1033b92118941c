"""Writing labels so that they lie on their image."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..segmentation.axes import shape_text
from ..segmentation.stack import Stack, load
from .atomic import StrPath, atomic_path
from .contents import WRITER
from .images import TIFF_SUFFIXES

LABEL_SUFFIXES = (".tif", ".tiff", ".zarr", ".png", ".npy")


def check_label_path(path: StrPath) -> None:
    """Refuse a path that `write_labels` would refuse whatever the labels."""
    path = Path(path)
    if path.suffix.lower() not in LABEL_SUFFIXES:
        raise ValueError(f"Cannot write {path}: end the name in .tif, .ome.zarr, .png or .npy.")
    if path.suffix.lower() == ".zarr":
        from .ome_zarr import check_replaceable

        check_replaceable(path)
    elif path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")


def writer_of(path: Path) -> str | None:
    """The program that signed this TIFF or picture, "" if none did, or None if it is neither."""
    import tifffile
    from PIL import Image

    try:
        if path.suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as file:
                return file.pages.first.software
        with Image.open(path) as picture:
            return str(picture.info.get("Software", ""))
    except (OSError, ValueError, IndexError):
        return None


def is_earlier_result(path: Path) -> bool:
    """Whether the file is as we left it: other programs sign their own name."""
    if path.is_dir():
        from .ome_zarr import holds_our_labels

        return holds_our_labels(path)
    return writer_of(path) == WRITER


def signature() -> Any:
    """The text that marks a PNG as ours."""
    from PIL.PngImagePlugin import PngInfo

    text = PngInfo()
    text.add_text("Software", WRITER)
    return text


def label_dtype(lowest: int, highest: int) -> np.dtype[Any]:
    """The narrowest type for such labels: ImageJ and PNG know only narrow, unsigned ones."""
    ranges: list[Any] = [np.iinfo(kind) for kind in ("u1", "u2", "u4", "i4", "i8")]
    return next((r.dtype for r in ranges if r.min <= lowest and highest <= r.max), np.dtype("u8"))


def write_labels(
    path: StrPath, labels: Any, like: Stack, names: Sequence[str] = (), notes: Sequence[str] = ()
) -> None:
    """Write labels with the axes and pixel size of the image `like`, completely or not at all.

    With `names`, the first axis of `labels` holds that many candidates. The suffix chooses the
    format; PNG and NumPy files cannot hold a pixel size, and only OME-Zarr holds the `notes`.
    """
    check_label_path(path)
    pixels = load(labels)
    pixels = pixels.astype(label_dtype(int(pixels.min()), int(pixels.max())), copy=False)
    stack = replace(like.labelled(pixels, names), notes=notes)
    with atomic_path(path) as scratch:
        match Path(path).suffix.lower():
            case ".zarr":
                from .ome_zarr import write_zarr

                write_zarr(scratch, stack)
            case ".npy":
                with scratch.open("wb") as file:
                    np.save(file, pixels)
            case ".png":
                _write_png(scratch, stack)
            case _:
                from .tiff import write_tiff

                write_tiff(scratch, stack)


def _write_png(path: Path, labels: Stack) -> None:
    from PIL import Image

    plane = (labels.length("Y"), labels.length("X"))
    if labels.pixels.size != plane[0] * plane[1] or labels.pixels.itemsize > 2:
        raise ValueError(
            f"A PNG holds one plane of labels up to 65535, not {shape_text(labels.shape)} of "
            f"{labels.pixels.dtype}: write a .tif."
        )
    Image.fromarray(labels.pixels.reshape(labels.shape[-2:])).save(path, "PNG", pnginfo=signature())
