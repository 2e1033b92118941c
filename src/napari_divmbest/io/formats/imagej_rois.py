"""ImageJ's selections, one in a .roi file or a set in a .zip, read and written with roifile."""

import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from ...segmentation.stack import Stack
from ..legend import Legend
from ..outlines import Tracing, outlines
from ..shapes import Figure

_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite selection's path
_LARGEST_PLAIN = 2**15 - 1  # A plain polygon has 16 bits for its corners and their number.


def write(path: Path, labels: Stack, legend: Legend) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for number, outline in enumerate(outlines(labels, legend.are_objects), 1):
            roi, value = _selection(outline), outline.value
            name = f"{legend.name(value)}-{value if legend.are_objects else number:04d}"
            roi.name = re.sub("[^\x00-\uffff]", "_", name)  # roifile miscounts other characters.
            roi.stroke_color = bytes([255, *legend.rgb(value)])
            roi.group = value if 0 < value < 256 and not legend.are_objects else 0
            roi.z_position, roi.t_position = (outline.plane.get(role, -1) + 1 for role in "ZT")
            if len(outline.plane) == 1:
                roi.position = roi.z_position + roi.t_position
            # The ROI Manager lists the entries' names, which must also do as names of files.
            entry = re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", roi.name)
            if legend.are_objects:
                entry += "".join(f"-{role.lower()}{at + 1}" for role, at in outline.plane.items())
            archive.writestr(f"{entry}.roi", roi.tobytes())


def _selection(outline: Tracing) -> ImagejRoi:
    rings = [ring[:-1] for polygon in outline.polygons for ring in polygon]
    corners = np.concatenate(rings)
    roi = ImagejRoi(roitype=ROI_TYPE.TRACED, version=228)
    roi.left, roi.top = map(int, np.floor(corners.min(axis=0)))
    roi.right, roi.bottom = map(int, np.ceil(corners.max(axis=0)))
    is_small = max(len(corners), roi.right, roi.bottom) <= _LARGEST_PLAIN
    if len(rings) == 1 and is_small and not (corners % 1).any():
        roi.integer_coordinates = (corners - (roi.left, roi.top)).astype(np.int32)
        roi.n_coordinates = len(corners)
        return roi
    steps = [np.r_[_MOVE, np.insert(ring, 0, _LINE, axis=1).ravel()[1:], _CLOSE] for ring in rings]
    roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate(steps).astype(np.float32)
    roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def read_figures(path: Path) -> Iterator[Figure]:
    for entry, data in _entries(path):
        roi = ImagejRoi.frombytes(data)
        if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE, ROI_SUBTYPE.ARROW):
            continue
        kind = "path" if roi.roitype in _LINES else "polygon"
        kind = "point" if roi.roitype == ROI_TYPE.POINT else kind
        # Lines and points go through the centres of pixels, and areas around their edges.
        parts = [part + 0.5 * (kind != "polygon") for part in roi.coordinates(multi=True)]
        colour = roi.hexcolor(roi.stroke_color) or roi.hexcolor(roi.fill_color)
        # ImageJ's own name is a place, and ours ends in a serial number. Neither tells a class.
        name = re.sub(r"^\d{4,}(-\d+)+$|-\d{4,}$", "", roi.name or entry)
        stem = re.sub(r"[ _-]\d+(-\d+)*$", "", name)
        names = stem, f"class {roi.group}", name, colour or "yellow"
        stated = {"Z": roi.z_position, "T": roi.t_position, "?": roi.position}
        plane = {role: at - 1 for role, at in stated.items() if at}
        width = roi.float_stroke_width or roi.stroke_width or 1
        if kind != "point":
            yield Figure(kind, parts, names, colour, plane, width)
            continue
        # The multi-point tool has a counter for each class, and keeps each point's slice.
        for at, point in enumerate(parts[0]):
            counter = () if roi.counters is None else (f"class {roi.counters[at] + 1}",)
            slice_ = 0 if roi.counter_positions is None else int(roi.counter_positions[at])
            where = {"?": slice_ - 1} if slice_ else plane
            yield Figure(kind, [point[None]], (*names, *counter), colour, where)


def _entries(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() == ".roi":
        yield path.stem, path.read_bytes()
        return
    with ZipFile(path) as archive:
        for entry in archive.namelist():
            name = Path(entry)
            if name.suffix.lower() == ".roi" and not name.name.startswith("._"):  # from macOS
                yield name.stem, archive.read(entry)
