"""Strokes that were drawn in ImageJ or QuPath."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import settled_by
from ..outputs import StrPath
from ..segmentation.axes import ROLES, shape_text
from ..segmentation.marks import Marks
from ..segmentation.stack import Stack
from .legend import Legend
from .shapes import Figure, Shape, rasterise

_READERS = {".roi": "imagej_rois", ".zip": "imagej_rois", ".geojson": "geojson", ".json": "geojson"}
DRAWING_SUFFIXES = tuple(_READERS)

NUMBERED = re.compile(r"(?:class )?(\d{1,9})", re.IGNORECASE)
BACKGROUND = re.compile(r"background|bg|ignore\*?", re.IGNORECASE)
_OPTIONS = {"T": "frame", "Z": "slice"}


@dataclass(frozen=True)
class Drawing:
    """The strokes on an image's `label_axes`, and the names and colours of their classes."""

    marks: Marks
    legend: Legend
    notes: Sequence[str] = ()


def is_drawing(path: StrPath) -> bool:
    return Path(path).suffix.lower() in _READERS


def read_drawing(path: StrPath, image: Stack, position: dict[str, int] | None = None) -> Drawing:
    """ImageJ's selections or QuPath's GeoJSON, on an image or on any level or crop of it.

    `position` gives the time point ("T") and slice ("Z") of shapes that state none.
    """
    path = Path(path)
    if not is_drawing(path):
        raise ValueError(f"{path} is not a drawing: those end in {', '.join(_READERS)}.")
    reader = import_module(f".formats.{_READERS[path.suffix.lower()]}", __package__)
    try:
        figures = [figure for figure in reader.read_figures(path) if figure.parts]
    except (MemoryError, OSError):
        raise
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
    names, notes = _class_names(figures), []
    if not any(names):
        raise ValueError(f"{path} holds no points, lines or areas.")
    if left_out := names.count(""):
        notes.append(f"{left_out} of the shapes in {path.name} have no class, and were left out.")
    values = number_classes([name for name in dict.fromkeys(names) if name])
    classed = [(figure, values[name]) for figure, name in zip(figures, names, strict=True) if name]
    # QuPath leaves out the plane of what lies on the first.
    first = dict.fromkeys("TZ", 0) if reader.__name__.endswith("geojson") else {}
    try:
        shapes = [_placed(*one, image, first | (position or {})) for one in classed]
        marks = rasterise(shapes, image.label_shape)
    except ValueError as error:
        error.args = (f"Cannot use {path} as scribbles: {error}",)
        raise
    if lost := [name for name, value in values.items() if value not in marks.values]:
        raise ValueError(
            f"The shapes of {', '.join(lost)} in {path} cover no pixel of {image.name} "
            f"({shape_text(image.label_shape)}). Their coordinates must be in its pixels."
        )
    colours = {value: figure.colour for figure, value in classed if figure.colour}
    return Drawing(marks, Legend({value: name for name, value in values.items()}, colours), notes)


def _class_names(figures: Sequence[Figure]) -> list[str]:
    """The first of the figures' kinds of name that tells classes apart. Case does not."""
    kinds = []
    for names in zip_longest(*(figure.names for figure in figures), fillvalue=""):
        spelling = {name.casefold(): name for name in reversed(names)}
        kinds.append([spelling[name.casefold()] for name in names])
    telling = (names for names in kinds if len(set(names) - {""}) > 1)
    return next(telling, None) or next(filter(any, kinds), ["class 1"] * len(figures))


def number_classes(names: Sequence[str]) -> dict[str, int]:
    """Classes keep numbers of their own. Others go by the alphabet, after the background."""
    own = [int(match[1]) for name in names if (match := NUMBERED.fullmatch(name))]
    if len(set(own)) == len(names):
        return {name: value + (0 in own) for name, value in zip(names, own, strict=True)}
    order = sorted(names, key=lambda name: (not BACKGROUND.fullmatch(name), name.casefold()))
    return {name: value for value, name in enumerate(order, 1)}


def _placed(figure: Figure, value: int, image: Stack, default: dict[str, int]) -> Shape:
    plane = default | dict(figure.plane)
    leading = [role for role in "TZ" if role in image.axes]
    if "?" in figure.plane and not figure.plane.keys() & {"T", "Z"}:
        # ImageJ counts all the planes of a stack: channels fastest, then slices.
        rest = figure.plane["?"] // (1 if image.rgb else image.length("C"))
        plane |= dict(zip("TZ", divmod(rest, image.length("Z")), strict=True))
        plane |= {leading[0]: rest} if len(leading) == 1 else {}
    elif len(leading) == 1 and any(figure.plane.get(role) for role in "TZ"):
        # Programs disagree on whether the one axis of a plain stack is time or depth.
        plane[leading[0]] = figure.plane.get(leading[0]) or max(plane.get(r, 0) for r in "TZ")
    if lacking := [role for role in leading if role not in plane]:
        unsure = ValueError(f"A shape does not say at which {ROLES[lacking[0]]} it was drawn.")
        raise settled_by(unsure, *(_OPTIONS[role] for role in lacking))
    steps, shifts = np.transpose([image.grid_in_file(role) for role in image.label_axes])

    def on_image(part: Any) -> Any:
        by_role = plane | {"X": part[:, 0] - 0.5, "Y": part[:, 1] - 0.5}
        columns = np.broadcast_arrays(*(by_role[role] for role in image.label_axes))
        return (np.stack(columns, axis=1) - shifts) / steps

    rim, *holes = map(on_image, figure.parts)
    return Shape(figure.kind, rim, value, figure.width / image.grid_in_file("X")[0], holes)
