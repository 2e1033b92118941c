"""One picture of all the candidates, side by side over the image."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..outputs import Output
from ..segmentation.marks import Marks
from ..segmentation.stack import Stack
from .overlays import as_colours, class_colours, fitted, overlaid, resized, rims

_PANEL, _CAPTION, _GAP, _COLUMNS = 400, 28, 8, 3
_TINTS = 7  # that objects take in turn
_PAPER, _INK = (38, 41, 48), (240, 241, 242)


def write_contact_sheet(
    output: Output,
    image: Stack,
    labels: Stack,
    classes: Mapping[int, str | None],
    marks: Marks,
    *,
    are_objects: bool = False,
) -> None:
    """Draw each of the candidates in `labels`, on the plane that has the most scribbles.

    `classes` gives each class's colour, if it was painted in one.
    """
    colours = class_colours(classes, classes)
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
    size = fitted(image, _PANEL)
    backdrop = as_colours(resized(image, size))
    strokes = marks.dense(size) if len(marks.values) else np.zeros(size, int)
    title = " ".join(["scribbles" if len(marks.values) else "image", *place])
    panels = {title: overlaid(backdrop, strokes, colours, 1.0)}
    panels[title][rims(strokes) & (strokes == 0)] = 0  # A stroke may lie on its own colour.
    candidates = np.moveaxis(resized(labels, size), -1, 0)
    for name, candidate in zip(labels.channel_names, candidates, strict=True):
        if are_objects:
            tints = class_colours(range(1, _TINTS + 1))
            tinted = (candidate > 0) * (1 + candidate % _TINTS)
            panels[name] = overlaid(backdrop, tinted, tints, 0.35, candidate)
        else:
            panels[name] = overlaid(backdrop, candidate, colours, 0.35)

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
