"""Reading any image file as a `Stack`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..outputs import StrPath
from ..segmentation.axes import check_axes, guess_axes
from ..segmentation.stack import Stack
from .contents import Contents

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm")
SUFFIXES = (*TIFF_SUFFIXES, *PICTURE_SUFFIXES, ".npy", ".zarr")


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_image(path: StrPath) -> bool:
    """Whether `read_image` knows this kind of file, judging by its name or folder."""
    path = Path(path)
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in SUFFIXES


def read_image(
    path: StrPath, axes: str | None = None, *, scribble_shape: Sequence[int] | None = None
) -> Stack:
    """Read a TIFF, OME-Zarr, PNG, JPEG or NumPy file. Zarr and large files stay on disk.

    `axes`, such as "ZCYX", corrects the roles. Where the file leaves them open,
    `scribble_shape` may settle them; otherwise the result's `doubt` says what was assumed.
    """
    return as_image(read_contents(path), Path(path).name, axes, scribble_shape)


def read_contents(path: StrPath) -> Contents:
    """The file as it is stored. Whatever goes wrong becomes an error that names the file."""
    path = Path(path)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.is_dir() and not is_zarr(path):
        raise ValueError(f"{path} is a folder, not an image. `divmbest apply` takes folders.")
    try:
        contents = _read_by_kind(path)
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        advice = "" if is_image(path) else " Convert it to TIFF, PNG or OME-Zarr."
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.{advice}") from error
    pixels = contents.levels[0]
    if pixels.dtype.kind not in "biuf" or 0 in pixels.shape:
        raise ValueError(f"{path} holds no image: its array is {pixels.dtype}, {pixels.shape}.")
    return contents


def _read_by_kind(path: Path) -> Contents:
    if path.is_dir():
        from .ome_zarr import read_zarr

        return read_zarr(path)
    if path.suffix.lower() in TIFF_SUFFIXES:
        from .tiff import read_tiff

        return read_tiff(path)
    if path.suffix.lower() == ".npy":
        array = np.load(path, mmap_mode="r")
        return Contents([array], "?" * array.ndim)
    from .pictures import read_picture

    return read_picture(path)


def as_image(
    contents: Contents,
    name: str,
    axes: str | None = None,
    scribble_shape: Sequence[int] | None = None,
) -> Stack:
    """Give the axes their roles, and leave out a palette, blank opacity and axes of length 1."""
    shape, doubt = contents.levels[0].shape, None
    if axes is None:
        axes, doubt = guess_axes(shape, contents.labels, scribble_shape=scribble_shape)
    elif len(axes) < len(shape) and len(axes) == sum(length > 1 for length in shape):
        given, spare = iter(axes), (role for role in "TCZ" if role not in axes.upper())
        axes = "".join(next(given) if length > 1 else next(spare, "?") for length in shape)
    axes = check_axes(axes, shape)
    stated = (contents.scale, contents.units, contents.translate)
    image = Stack(
        contents.levels,
        axes,
        *stated,
        rgb=contents.rgb and axes.endswith("C"),
        name=name,
        channel_names=contents.channel_names,
        doubt=doubt,
        notes=contents.notes,
    )
    has_alpha = contents.has_alpha and axes.endswith("C")
    if contents.palette is not None and "C" not in axes:
        colours = contents.palette[np.asarray(image.pixels)]
        image, has_alpha = replace(image.along(axes + "C", [colours]), rgb=True), True
    if has_alpha and isinstance(image.pixels, np.ndarray):
        alpha = image.pixels[..., -1]
        if alpha.min() == alpha.max():
            image = replace(image, levels=[level[..., :-1] for level in image.levels])
    for role in "TZC":
        if image.length(role) == 1:
            image = image.take(role, 0)
    return image
