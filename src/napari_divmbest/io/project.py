"""The project file: a zip of NumPy arrays, one of which is a JSON header. It holds no pickle."""

import json
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from ..memory import require_memory
from ..outputs import atomic_path

SUFFIX = ".divmbest"
VERSION = 1
_LAZY_SAMPLE = 256


@dataclass(frozen=True)
class ScribbleClass:
    value: int
    name: str
    colour: str


@dataclass(frozen=True)
class AcceptedObject:
    """The class that an object came from, and whether it was split off automatically."""

    value: int
    split: bool


@dataclass(frozen=True)
class Placement:
    """Where an array lies in the world. The fields are those of a napari layer."""

    scale: list[float]
    translate: list[float]
    rotate: list[list[float]]
    shear: list[float]
    affine: list[list[float]]
    units: list[str]
    axis_labels: list[str]


@dataclass(frozen=True)
class ImageEntry:
    """One of the layers that `reader` makes of the file at `path`, relative to the project.

    With no path, the pixels are the project's array `image_N`, where N is the entry's place
    in the header. `scores` is the class whose probabilities it holds, or 0 for all classes.
    `channel` is its index and the number of channels, if the file was split into layers.
    """

    name: str
    path: str | None
    reader: str | None
    shape: list[int]
    fingerprint: int
    rgb: bool
    placement: Placement
    colormap: str
    contrast_limits: tuple[float, float]
    blending: str
    scores: int | None = None
    channel: tuple[int, int] | None = None


@dataclass(frozen=True)
class OtherResult:
    """Accepted labels of another level or region, or of an image that has been closed.

    They are the project's array `other_N`, where N is the entry's place in the header.
    """

    name: str
    kind: Literal["accepted classes", "accepted objects"]
    placement: Placement
    objects: dict[int, AcceptedObject]
    same_image: bool


@dataclass(frozen=True)
class Header:
    images: list[ImageEntry]
    placement: Placement
    shape: list[int]
    classes: list[ScribbleClass]
    background: int
    settings: dict[str, Any]
    box: list[tuple[int, int]] | None = None
    candidate: str | None = None
    objects: dict[int, AcceptedObject] = field(default_factory=dict)
    others: list[OtherResult] = field(default_factory=list)
    version: int = VERSION


@dataclass(frozen=True)
class Project:
    """`arrays` has "scribbles", "choices" and "edits"; docs/project-file.md lists the rest."""

    header: Header
    arrays: dict[str, NDArray[Any]]


def write_project(path: Path, project: Project) -> None:
    header = np.frombuffer(TypeAdapter(Header).dump_json(project.header), np.uint8)
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=header, **project.arrays)


def read_project(path: Path) -> Project:
    """Raises ValueError, naming the cause, for anything but a whole project of this version."""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                assert archive.zip is not None
                require_memory(sum(member.file_size for member in archive.zip.infolist()), "it")
                arrays = {name: np.asarray(archive[name]) for name in archive.files}
            fields = json.loads(arrays.pop("header").tobytes())
            if fields["version"] != VERSION:
                raise ValueError(
                    f"it has format version {fields['version']}, and this napari-divmbest "
                    f"reads version {VERSION}; update napari-divmbest"
                )
            project = Project(TypeAdapter(Header).validate_python(fields), arrays)
            _check(project)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise ValueError(f"Cannot open {path.name}: its {where} is damaged.") from error
        except (ValueError, MemoryError) as error:
            raise ValueError(f"Cannot open {path.name}: {error}.") from error
        except Exception as error:  # zipfile, zlib and NumPy each fail in ways of their own
            raise ValueError(f"Cannot open {path.name}: it is damaged or not a project.") from error
    return project


def _check(project: Project) -> None:
    header, arrays = project.header, project.arrays
    scribbles = arrays["scribbles"]
    box = header.box or [(0, size) for size in header.shape]
    sound = {
        "scribbles": scribbles.dtype.kind in "iu"
        and 2 <= len(header.shape) <= scribbles.ndim == len(header.placement.scale)
        and min(header.shape) > 0
        and scribbles.size == np.prod(header.shape),
        "classes": header.background in [known.value for known in header.classes],
        "region": len(box) == len(header.shape)
        and all(0 <= a < b <= size for (a, b), size in zip(box, header.shape, strict=True))
        and ("mask" not in arrays or arrays["mask"].shape == tuple(b - a for a, b in box)),
    }
    for name in ("choices", "edits"):
        marks = arrays[name]
        sound[name] = (
            marks.dtype == np.int64
            and marks.ndim == len(marks) == 2
            and bool((np.diff(marks[0], prepend=-1, append=scribbles.size) > 0).all())
        )
    for name in arrays.keys() & {"accepted classes", "accepted objects"}:
        sound[name] = arrays[name].dtype.kind in "iu" and arrays[name].shape == scribbles.shape
    sound["images"] = all(array.dtype.kind in "buif" for array in arrays.values())
    for name, is_sound in sound.items():
        if not is_sound:
            raise ValueError(f"the part that holds its {name} is damaged")


def relative_path(image: Path, project: Path) -> str:
    """The way from a project's folder to an image; on Windows, another drive has none."""
    image, folder = image.resolve(), project.resolve().parent
    return Path(os.path.relpath(image, folder) if image.drive == folder.drive else image).as_posix()


def fingerprint(pixels: Any) -> int:
    """A checksum of an array in memory, or of a block in the middle of a lazy one."""
    if type(pixels) is not np.ndarray:
        sides = [2] * (pixels.ndim - 3) + [8, _LAZY_SAMPLE, _LAZY_SAMPLE][-pixels.ndim :]
        starts = [max(size - side, 0) // 2 for size, side in zip(pixels.shape, sides, strict=True)]
        pixels = pixels[tuple(slice(a, a + n) for a, n in zip(starts, sides, strict=True))]
    return zlib.crc32(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data)
