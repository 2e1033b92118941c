"""Writing labels so that they lie on their image, in this program and in others."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..outputs import Output, Record, StrPath, writing
from ..segmentation.axes import shape_text, without_ones
from ..segmentation.fingerprints import fingerprint
from ..segmentation.stack import Stack, load
from .legend import Legend
from .stored import format_module

CUTOUT = ".cutout.png"

# By ending: the module whose `write` does it, and a description for users.
_FORMATS = {
    ".tif": ("tiff", "TIFF for Fiji"),
    ".tiff": ("tiff", "TIFF for Fiji"),
    ".ome.tif": ("tiff", "OME-TIFF"),
    ".ome.zarr": ("ome_zarr", "OME-Zarr"),
    ".zarr": ("ome_zarr", "OME-Zarr"),
    ".zip": ("formats.imagej_rois", "ImageJ RoiSet"),
    ".geojson": ("formats.geojson", "GeoJSON for QuPath"),
    ".nii.gz": ("formats.nifti", "NIfTI, compressed"),
    ".nii": ("formats.nifti", "NIfTI"),
    ".png": ("pictures", "PNG of class values"),
    CUTOUT: ("pictures", "PNG cut-out"),
    ".npy": ("formats.npy", "NumPy array"),
}
LABEL_FORMATS = {key: text for key, (_, text) in _FORMATS.items() if key not in (".tiff", ".zarr")}


def label_format(path: StrPath) -> str:
    """The ending that chooses the format. Any other path, or a missing library, is refused."""
    endings = [ending for ending in _FORMATS if Path(path).name.lower().endswith(ending)]
    if not endings:
        *others, last = LABEL_FORMATS
        raise ValueError(
            f"Cannot write {Path(path)}: end the name in {', '.join(others)} or {last}."
        )
    return max(endings, key=len)


def check_label_path(path: StrPath, like: Stack | None = None, candidates: int = 1) -> None:
    """Refuse, before the work, what `write_labels` would refuse of any labels of that image."""
    ending = label_format(path)
    format_module(_FORMATS[ending][0])
    if like is not None and ending.endswith(".png"):
        shape = (candidates,) * (candidates > 1) + like.label_shape
        if prod(shape) != like.length("Y") * like.length("X"):
            raise ValueError(f"A PNG holds one plane, not {shape_text(shape)}: write a .tif.")
        if ending == CUTOUT and (
            like.pixels.dtype.str[1:] not in ("u1", "u2") or (like.length("C") > 2 and not like.rgb)
        ):
            raise ValueError(f"A cut-out needs a grey or colour picture, and {like.name} is none.")
    if candidates > 1 and holds_one_candidate(path):
        raise ValueError(f"{Path(path)} holds one candidate, not {candidates}: choose one.")


def holds_one_candidate(path: StrPath) -> bool:
    return label_format(path) in (".png", CUTOUT, ".zip", ".geojson")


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
    legend: Legend | None = None,
    overwrite: bool = False,
    curated: bool = False,
) -> None:
    """Write labels with the axes and pixel size of the image `like`, completely or not at all.

    With `names`, the first axis of `labels` holds that many candidates. The path's ending chooses
    among `LABEL_FORMATS`. `legend` names and colours the values; only OME-Zarr holds the `notes`.

    Without `overwrite`, only our own unedited labels of the same image are replaced. `curated`
    labels, which a person has made or checked, are never among those.
    """
    check_label_path(path, like, len(names))
    ending, legend = label_format(path), legend or Legend()
    pixels, shape = load(labels), (len(names),) * bool(names) + like.label_shape
    if without_ones(pixels.shape) != without_ones(shape):
        raise ValueError(
            f"The labels are {shape_text(pixels.shape)}, but {like.name} needs "
            f"{shape_text(shape)}. Candidates come first, with a name for each."
        )
    if pixels.dtype.kind == "f" and not (np.isfinite(pixels) & (pixels == np.rint(pixels))).all():
        raise ValueError("Labels must be whole numbers.")
    pixels = pixels.astype(label_dtype(int(pixels.min()), int(pixels.max())), copy=False)
    stack = replace(like.labelled(pixels, names), notes=notes)
    if ending == CUTOUT:
        stack = _cut_out(like, stack, legend)
    source = path.record.source if isinstance(path, Output) else fingerprint(like.pixels)
    record = Record("curated" if curated else "written", source, {"image": like.name})
    with writing(path, record, overwrite=overwrite, inputs=like.files) as draft:
        format_module(_FORMATS[ending][0]).write(draft, stack, legend)


def _cut_out(photo: Stack, labels: Stack, legend: Legend) -> Stack:
    """The photo, transparent where the labels are 0 or, if none is, of the lowest class."""
    classes = labels.pixels.reshape(labels.length("Y"), labels.length("X"))
    background = 0 if legend.are_objects else min([int(classes.min()), *legend.names])
    if classes.min() == classes.max() and not legend.names:
        background = min(background, 1)
    pixels = photo.read().reshape(*classes.shape, -1)
    has_alpha = pixels.shape[-1] in (2, 4)
    alpha = pixels[..., -1] if has_alpha else np.iinfo(pixels.dtype).max
    colours = pixels[..., :-1] if has_alpha else pixels
    cut = np.dstack([colours, np.where(classes > background, alpha, 0)])
    return Stack([cut.astype(pixels.dtype.str[1:])], "YXC")
