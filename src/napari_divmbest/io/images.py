"""Reading any image file as a `Stack`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..outputs import StrPath
from ..segmentation.axes import MICROMETERS
from ..segmentation.stack import Stack
from .stored import StoredImage, format_module, is_dicom

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm")

# Each reader's module, with the endings of its files' names.
_READERS = {
    "tiff": TIFF_SUFFIXES,
    "pictures": PICTURE_SUFFIXES,
    "ome_zarr": (".zarr",),
    "formats.npy": (".npy",),
    "formats.czi": (".czi",),
    "formats.nd2": (".nd2",),
    "formats.lif": (".lif",),
    "formats.mrc": (".mrc", ".map", ".rec", ".mrcs", ".st", ".ali", ".mrc.gz", ".map.gz"),
    "formats.nifti": (".nii", ".nii.gz"),
    "formats.dicom": (".dcm", ".dicom", ".ima"),
    "formats.hdf5": (".h5", ".hdf5", ".hdf"),
}
SUFFIXES = tuple(suffix for suffixes in _READERS.values() for suffix in suffixes)
_MOST_NAMES_SHOWN = 6


@dataclass(frozen=True)
class ImageEntry:
    """One of a file's images. Its `name` is "" if it is the only one, unless on a plate.

    `files` are all the files that hold its pixels, so each of them gives an equal entry.
    """

    name: str
    files: tuple[Path, ...]


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_image(path: StrPath) -> bool:
    """Whether `read_image` knows this kind of file or folder."""
    return _reader_of(Path(path)) is not None


def _reader_of(path: Path) -> str | None:
    if path.is_dir() and is_zarr(path):
        return "ome_zarr"
    if path.is_dir():
        return "formats.dicom" if any(map(is_dicom, path.iterdir())) else None
    known = (reader for reader, ends in _READERS.items() if path.name.lower().endswith(ends))
    return next(known, None) or ("formats.dicom" if is_dicom(path) else None)


def list_images(path: StrPath) -> list[ImageEntry]:
    """The positions, scenes, series or wells in a file, without reading their pixels."""
    path = Path(path)
    with _named_errors(path), _images_of(path) as found:
        entries = zip(_names_of(found), found, strict=True)
        return [ImageEntry(name, image.files or (path.resolve(),)) for name, image in entries]


def read_image(
    path: StrPath,
    axes: str | None = None,
    *,
    image: str | int | None = None,
    scribble_shape: Sequence[int] | None = None,
) -> Stack:
    """Read an image file. Zarr and large files stay on disk.

    `image` chooses among a file's images, by a name from `list_images` or by its place from 0.
    `axes`, such as "ZCYX", corrects the roles. Where the file leaves them open,
    `scribble_shape` may settle them; otherwise the result's `doubt` says what was assumed.
    """
    return as_image(read_stored(path, image), axes, scribble_shape)


def read_stored(path: StrPath, image: str | int | None = None) -> Stack:
    """An image as it is stored. Whatever goes wrong becomes an error that names the file."""
    path = Path(path)
    with _named_errors(path), _images_of(path) as found:
        names = _names_of(found)
        place = _place_of(image, names, must_choose=path.is_dir())
        stack = found[place].read()
    if stack.pixels.dtype.kind not in "biuf" or 0 in stack.shape:
        raise ValueError(
            f"{path} holds no image: its array is {stack.pixels.dtype}, {stack.shape}."
        )
    notes = [f"{path.name}: {note}" for note in stack.notes]
    if image is None and len(names) > 1:
        notes.append(f"{path.name} holds {_listed(names)}; the first was read.")
    channels = stack.channel_names
    return replace(
        stack,
        name=f"{path.name} [{names[place]}]" if names[place] else path.name,
        notes=notes,
        files=found[place].files or (path.resolve(),),
        channel_names=channels if all(channels) and len(channels) == stack.length("C") else (),
    )


@contextmanager
def _images_of(path: Path) -> Iterator[list[StoredImage]]:
    with format_module(_reader_of(path) or "pictures").open_images(path) as found:
        if not found:
            raise ValueError("it holds no images")
        yield found


@contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.is_dir() and not is_image(path):
        raise ValueError(f"{path} is a folder, not an image.")
    if path.is_file() and not path.stat().st_size:
        raise ValueError(f"Cannot read {path}: it is empty.")
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except ImportError as error:
        raise ImportError(f"Cannot read {path}. {error}") from error
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        reason = " ".join(str(error).split()).rstrip(".") or "it is damaged"
        advice = "" if is_image(path) else " Convert it to TIFF, PNG or OME-Zarr."
        raise ValueError(f"Cannot read {path}: {reason}.{advice}") from error


def _names_of(images: Sequence[StoredImage]) -> list[str]:
    """A name for each that no other has, even if case is ignored."""
    if len(images) == 1 and not images[0].is_field:
        return [""]
    names = [" ".join(image.name.split()) for image in images]
    if all(names) and max(Counter(map(str.lower, names)).values()) == 1:
        return names
    return [f"{name or 'image'} {number}" for number, name in enumerate(names, 1)]


def _place_of(image: str | int | None, names: Sequence[str], must_choose: bool) -> int:
    if image is None and must_choose and len(names) > 1:
        raise ValueError(f"it holds {_listed(names)}. Name one")
    if image is None or image in names:
        return names.index(image) if image else 0
    if isinstance(image, int) and 0 <= image < len(names):
        return image
    raise ValueError(f"it has no image {image!r}, but {_listed(names)}")


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMES_SHOWN]) + ", ..." * (len(names) > _MOST_NAMES_SHOWN)
    return f"{len(names)} images ({shown})" if any(names) else "one without a name"


def as_image(
    stored: Stack, axes: str | None = None, scribble_shape: Sequence[int] | None = None
) -> Stack:
    """Settle the roles, turn it upright, and drop a palette, blank opacity and axes of length 1."""
    image = upright(stored).with_roles(axes, scribble_shape)
    if image.palette is not None and "C" not in image.axes:
        colours = image.palette[np.asarray(image.pixels)]
        image = replace(image.along(image.axes + "C", [colours]), rgb=True, has_alpha=True)
    if image.has_alpha and isinstance(image.pixels, np.ndarray):
        alpha = image.pixels[..., -1]
        if alpha.min() == alpha.max():
            image = replace(image, levels=[level[..., :-1] for level in image.levels])
    for role in "TZC":
        if image.length(role) == 1:
            image = image.take(role, 0)
    return _with_slice_spacing(replace(image, palette=None, has_alpha=False))


def upright(stored: Stack) -> Stack:
    """A picture as photo viewers show it, given its EXIF or TIFF orientation."""
    if stored.orientation not in range(2, 9):
        return stored
    rows = -1 if stored.orientation in (3, 4, 7, 8) else 1
    columns = -1 if stored.orientation in (2, 3, 6, 7) else 1
    image = stored.transposed("XY" + stored.axes[2:]) if stored.orientation >= 5 else stored
    levels: list[Any] = [np.ascontiguousarray(level[::rows, ::columns]) for level in image.levels]
    note = (
        f"{stored.name} was turned upright by its EXIF orientation, and so are its labels. "
        "ImageJ and napari's own reader show the photo unturned."
    )
    return replace(
        image, levels=levels, axes=stored.axes, orientation=1, notes=[*image.notes, note]
    )


def _with_slice_spacing(image: Stack) -> Stack:
    """Slices whose distance has no unit take that of the width, and 1 stands for no distance."""
    if "Z" not in image.axes:
        return image
    depth, width = image.axes.index("Z"), image.axes.index("X")
    if image.units[depth] in MICROMETERS or image.units[width] not in MICROMETERS:
        return image
    scale, units = list(image.scale), list(image.units)
    if scale[depth] == 1 or units[depth]:
        scale[depth], units[depth] = abs(scale[width]), None
        note = f"{image.name} gives no slice spacing; the default is its pixel width."
    else:
        note = f"{image.name} gives its slice spacing no unit; the default is {units[width]}s."
    return replace(image, scale=scale, units=units, notes=[*image.notes, note])
