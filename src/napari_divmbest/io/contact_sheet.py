"""One picture of all the candidates, side by side over the image."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ..outputs import Output
from ..segmentation.marks import Marks
from ..segmentation.stack import Stack, load

_PANEL, _CAPTION, _GAP, _COLUMNS = 400, 28, 8, 3
_PAPER, _INK = (38, 41, 48), (240, 241, 242)
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")


def write_contact_sheet(
    output: Output, image: Stack, labels: Stack, classes: Mapping[int, str | None], marks: Marks
) -> None:
    """Draw each of the candidates in `labels`, on the plane that has the most scribbles.

    `classes` gives each class's colour, if it was painted in one.
    """
    pairs = zip(classes.items(), cycle(_COLOURS))
    colours = {value: pen or default for (value, pen), default in pairs}
    place = []
    for role in "TZ":
        if role in image.axes:
            index = image.length(role) // 2
            if len(marks.values):
                axis = image.label_axes.index(role)
                index = int(np.bincount(marks.on_grid(image.label_shape)[axis]).argmax())
                marks = marks.at(axis, index, image.length(role))
            image, labels = image.take(role, index), labels.take(role, index)
            place.append(f"{role.lower()}={index}")
    height, width = np.multiply(image.label_shape, image.spacing or 1)
    size = [max(1, round(_PANEL * side / max(height, width))) for side in (height, width)]
    backdrop = _as_colours(_resized(image, size))
    strokes = marks.dense(size) if len(marks.values) else np.zeros(size, int)
    title = " ".join(["scribbles" if len(marks.values) else "image", *place])
    panels = {title: _overlaid(backdrop, strokes, colours, 1.0)}
    panels[title][_rims(strokes) & (strokes == 0)] = 0  # A stroke may lie on its own colour.
    candidates = np.moveaxis(_resized(labels, size), -1, 0)
    for name, candidate in zip(labels.channel_names, candidates, strict=True):
        panels[name] = _overlaid(backdrop, candidate, colours, 0.35)

    columns = min(_COLUMNS, len(panels))
    across, down = max(size[1], _PANEL * 2 // 3) + _GAP, size[0] + _CAPTION + _GAP
    rows = -(-len(panels) // columns)
    sheet = Image.new("RGB", (columns * across + _GAP, rows * down + _GAP), _PAPER)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for index, (caption, panel) in enumerate(panels.items()):
        left, top = _GAP + index % columns * across, _GAP + index // columns * down
        draw.text((left, top + 3), caption, _INK, font)
        sheet.paste(Image.fromarray(panel), (left, top + _CAPTION))
    with output.writing() as scratch:
        sheet.save(scratch, "PNG", compress_level=1)


def _resized(plane: Stack, size: Sequence[int]) -> NDArray[Any]:
    """The nearest pixels, channels last, read from the coarsest level that is large enough."""
    levels = [plane.at_level(level) for level in range(len(plane.levels))]
    large = [level for level in levels if level.label_shape[0] >= size[0]]
    plane = (large or levels[:1])[-1]
    steps = [max(1, length // side) for length, side in zip(plane.label_shape, size, strict=True)]
    pixels = load(plane.crop(tuple(slice(step // 2, None, step) for step in steps)).read())
    rows, columns = (np.arange(n) * pixels.shape[axis] // n for axis, n in enumerate(size))
    return np.asarray(pixels[rows[:, None], columns])


def _as_colours(pixels: NDArray[Any]) -> NDArray[Any]:
    """Three channels from 0 to 255. Two are shown as magenta and green."""
    shown = pixels[..., {1: [0, 0, 0], 2: [0, 1, 0]}.get(pixels.shape[-1], [0, 1, 2])]
    if pixels.dtype == np.uint8 and pixels.shape[-1] in (3, 4):
        return shown.astype(np.float32)
    colours = np.zeros(shown.shape, np.float32)
    for channel in range(3):
        values = shown[..., channel].astype(float)
        if (finite := np.isfinite(values)).any():
            low, high = np.percentile(values[finite], (0.5, 99.5))
            scaled = (np.where(finite, values, low) - low) / ((high - low) or 1)
            colours[..., channel] = 255 * scaled.clip(0, 1)
    return colours


def _overlaid(
    backdrop: NDArray[Any], labels: NDArray[Any], colours: dict[int, str], opacity: float
) -> NDArray[np.uint8]:
    """Each class tinted, with a solid rim."""
    is_rim, picture = _rims(labels), backdrop.copy()
    for value, colour in colours.items():
        inside = labels == value
        weight = np.where(is_rim[inside], 1.0, opacity)[:, None]
        picture[inside] += weight * (np.array(ImageColor.getrgb(colour)) - picture[inside])
    return picture.astype(np.uint8)


def _rims(labels: NDArray[Any]) -> NDArray[np.bool_]:
    is_rim = np.zeros(labels.shape, bool)
    for rim, plane in ((is_rim, labels), (is_rim.T, labels.T)):
        differs = plane[1:] != plane[:-1]
        rim[1:] |= differs
        rim[:-1] |= differs
    return is_rim
