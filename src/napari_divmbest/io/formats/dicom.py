"""DICOM, read with pydicom. The slices of a series in one folder are one image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from ...arrays import Window
from ...segmentation.stack import Stack
from ..lazy import in_chunks
from ..stored import CUT_SHORT, Metadata, StoredImage, is_dicom, placed, stack_of

_SAME_PLACE = 3  # decimals of a millimetre
_UNEVEN = 0.05

Frame = tuple[Path, int]  # a file, and the place of a plane within it


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    path = path.resolve()
    folder, header = (path, None) if path.is_dir() else (path.parent, _header(path))
    if header is not None and "Rows" not in header:
        raise ValueError("it holds no pixels, or was cut short")
    beside = sorted(folder.iterdir()) if header is None or _is_slice(header) else [path]
    files = [file for file in beside if file == path or is_dicom(file)]
    series, damaged = _series(tuple((file, file.stat().st_mtime_ns) for file in files))
    yield [
        StoredImage(partial(_read, headers, damaged), _name(headers), tuple(headers))
        for headers in series
        if path == folder or path in headers
    ]


def _header(path: Path) -> Any:
    try:
        return pydicom.dcmread(path, stop_before_pixels=True)
    except InvalidDicomError as error:
        raise ValueError("it does not begin as a DICOM file does") from error


def _is_slice(header: Any) -> bool:
    return "ImagePositionPatient" in header and int(header.get("NumberOfFrames") or 1) == 1


@lru_cache(maxsize=1)  # A batch asks for each file of a folder in turn.
def _series(files: Sequence[tuple[Path, int]]) -> tuple[list[dict[Path, Any]], list[Path]]:
    series: dict[Any, dict[Path, Any]] = defaultdict(dict)
    damaged = []
    for path, _ in files:
        try:
            header = _header(path)
            key: Any = path, header.Rows, header.Columns
            if _is_slice(header):
                turn = np.round(header.ImageOrientationPatient, _SAME_PLACE) + 0.0
                key = header.SeriesInstanceUID, header.get("EchoNumbers"), *key[1:], *turn
            series[repr(key)][path] = header
        except Exception:  # Reports and directories have no pixels either.
            damaged += [path] * (path.name != "DICOMDIR")
    return list(series.values()), damaged


def _name(headers: dict[Path, Any]) -> str:
    first = next(iter(headers.values()))
    return f"series {first.get('SeriesNumber') or ''} {first.get('SeriesDescription') or ''}"


def _stated(header: Any, frame: int, group: str, name: str) -> Any:
    """A value that a file with many frames keeps for each, for all, or as any other file does."""
    own = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for groups in (*own, *header.get("SharedFunctionalGroupsSequence", ())):
        if groups.get(group) and name in groups.get(group)[0]:
            return groups.get(group)[0].get(name)
    return header.get(name)


def _read(headers: dict[Path, Any], damaged: Sequence[Path]) -> Stack:
    files = sorted(headers, key=lambda file: int(headers[file].get("InstanceNumber") or 0))
    first = headers[files[0]]
    frames = [(file, at) for file in files for at in range(int(first.get("NumberOfFrames") or 1))]
    size = _stated(first, 0, "PixelMeasuresSequence", "PixelSpacing")
    down, across = size or first.get("ImagerPixelSpacing") or (0, 0)
    turn = _stated(first, 0, "PlaneOrientationSequence", "ImageOrientationPatient")
    places = [
        _stated(headers[file], at, "PlanePositionSequence", "ImagePositionPatient")
        for file, at in frames
    ]
    stated, to_patient = Metadata({"X": (across, "mm"), "Y": (down, "mm")}), None
    grid, letters = np.arange(len(frames))[:, None], "TZ" if "FrameTime" in first else "?C"
    stated.sizes["T"] = first.get("FrameTime"), "millisecond"
    if size and turn and all(places):
        directions = np.reshape(np.array(turn, float), (2, 3))
        normal, corners = np.cross(*directions), np.array(places, float)
        if offsets := first.get("GridFrameOffsetVector"):
            corners += np.outer(np.subtract(offsets, offsets[0]), normal)
        grid, letters = _by_time_and_depth(corners @ normal), "TZ"
        steps = np.diff(corners[grid[0]], axis=0)
        step = steps.mean(axis=0) if len(steps) else normal * (first.get("SliceThickness") or 1)
        columns = [directions[0] * across, directions[1] * down, step, corners[grid[0, 0]]]
        affine = np.vstack([np.transpose(columns), (0, 0, 0, 1)])
        stated, to_patient = placed(affine, "millimeter", grid.shape[1])
        if (np.linalg.norm(steps - step, axis=1) > _UNEVEN * np.linalg.norm(step)).any():
            stated.notes.append("Its slices are unevenly spaced. Is a file missing?")
    if damaged and _is_slice(first):
        stated.notes.append(f"{damaged[0].name} beside it holds no readable pixels.")
    has_colours = first.SamplesPerPixel > 1 or first.PhotometricInterpretation == "PALETTE COLOR"
    letters += "YX" + "S" * has_colours
    shape = (*grid.shape, first.Rows, first.Columns, 3)[: len(letters)]
    is_rescaled = any(
        _stated(header, 0, "PixelValueTransformationSequence", name) not in (None, neutral)
        for header in headers.values()
        for name, neutral in (("RescaleSlope", 1), ("RescaleIntercept", 0))
    )
    read = partial(_plane, [[frames[at] for at in row] for row in grid], is_rescaled)
    image = stack_of([in_chunks(dict, read, letters, shape)], letters, stated)
    return replace(image, to_patient=to_patient, patient_axes="LPS")


def _by_time_and_depth(depths: Any) -> Any:
    """The planes' numbers. Those at one depth are time points, in the order of the files."""
    _, slices, counts = np.unique(
        depths.round(_SAME_PLACE), return_inverse=True, return_counts=True
    )
    if counts.min() != counts.max():
        raise ValueError(f"a slice is there twice, or {CUT_SHORT}")
    return np.argsort(slices, kind="stable").reshape(len(counts), -1).T


def _plane(grid: list[list[Frame]], is_rescaled: bool, _: Any, window: Window) -> Any:
    path, frame = grid[window[0].start][window[1].start]
    header = _header(path)
    try:
        plane = pixel_array(path, index=frame)
    except Exception as error:  # Each codec has its own exception.
        raise ValueError(f"the pixels of {path.name} cannot be decoded: {error}") from error
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(plane, header)[..., :3]
    if not is_rescaled:
        return plane
    slope, intercept = (
        _stated(header, frame, "PixelValueTransformationSequence", f"Rescale{name}")
        for name in ("Slope", "Intercept")
    )
    return (plane * float(slope or 1) + float(intercept or 0)).astype(np.float32)
