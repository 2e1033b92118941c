"""Reading the files of `divmbest segment` and laying them on each other."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event

import numpy as np

from ..io.drawings import is_drawing, read_drawing
from ..io.images import as_image, read_stored, upright
from ..io.legend import Legend
from ..io.placing import as_painted, image_under, lay_on
from ..io.scribbles import read_scribbles
from ..jobs.blocks import check_size
from ..segmentation.axes import shape_text, without_ones
from ..segmentation.fingerprints import fingerprint
from ..segmentation.marks import Marks
from ..segmentation.regions import box_window
from ..segmentation.stack import Stack, join_channels


@dataclass(frozen=True)
class Scribbled:
    """The image at the chosen level and region, with the marks and scores that lie on it."""

    image: Stack
    source: str  # the fingerprint of the whole image
    level: int
    scores: Stack | None
    legend: Legend
    notes: list[str]
    scribble_shape: tuple[int, ...]
    scan: Callable[[], Marks]

    @cached_property
    def marks(self) -> Marks:
        """Found on first use, so that a refusal does not wait for large scribbles to be read."""
        return self.scan()

    @property
    def output_like(self) -> Stack:
        """The image, with any axis of length 1 that the scribbles have and reading left out."""
        for axes in ("ZYX", "TYX", "TZYX"):
            lengths = tuple(map(self.image.length, axes))
            if lengths == self.scribble_shape and set(self.image.label_axes) < set(axes):
                blank = np.broadcast_to(np.uint8(0), lengths)
                return self.image.along(axes, [blank])
        return self.image


def read_scribbled(arguments: Namespace, cancel: Event) -> Scribbled:
    if not arguments.scribbles and not arguments.scores:
        raise ValueError("Give scribbles after the image, or class scores with --scores.")
    stored = read_stored(arguments.image, arguments.position)
    is_drawn = arguments.scribbles and is_drawing(arguments.scribbles)
    given = {"T": arguments.frame, "Z": arguments.slice}
    position = {role: index for role, index in given.items() if index is not None}
    scribbles, shape, drawn_on = None, (), 0
    if arguments.scribbles and not is_drawn:
        scribbles = read_scribbles(arguments.scribbles, stored.shape)
        shape = scribbles.labels.shape
        # Colours come from a paint program, and drawings from ImageJ or QuPath.
        usual = "upright" if scribbles.colours else None
        stored = as_painted(stored, shape, arguments.painted_on or usual)
        image, drawn_on = image_under(stored, arguments.axes, shape, "".join(position))
    else:
        if is_drawn:
            stored = as_painted(stored, (), arguments.painted_on or "stored")
        elif stored.orientation != 1:
            stored = as_painted(stored, read_stored(arguments.scores).shape, arguments.painted_on)
        image = as_image(stored, arguments.axes)
    source = fingerprint(image.pixels)
    notes = [*image.notes, *(scribbles.notes if scribbles else ())]
    if image.doubt:
        notes.append(f"{image.doubt} Set them with --axes.")
    if arguments.spacing:
        image = image.with_spacing(arguments.spacing, "micrometer")
    others = [read_stored(path) for path in arguments.channel]
    if stored.orientation == 1:  # Photos of one scene are all turned, or none is.
        others = [replace(other, orientation=1) for other in others]
    others = [as_image(other, scribble_shape=image.label_shape) for other in others]
    image = join_channels([image, *(_with_roles_of(image, other) for other in others)])
    level = drawn_on if arguments.level is None else arguments.level
    if level != 0 and arguments.level is None:
        notes.append(f"The scribbles have the size of pyramid level {level}, which was solved.")

    whole = image.at_level(level)
    region = box_window(image, arguments.region, level) if arguments.region else None
    part = whole.crop(region) if region else whole
    check_size(part)
    scores = _read_scores(arguments.scores, whole) if arguments.scores else None
    if scores and region:
        scores = scores.crop(region)
    canvas = image.at_level(drawn_on)
    labels, start = np.zeros((1,) * len(whole.label_axes), np.uint8), None
    if scribbles:
        labels, start = lay_on(canvas, scribbles.labels, position)

    drawing = read_drawing(arguments.scribbles, whole, position) if is_drawn else None
    legend = Legend(colours=dict(enumerate(scribbles.colours if scribbles else (), 1)))
    if drawing:
        legend = drawing.legend
        classes = ", ".join(f"{value} is {name}" for value, name in sorted(legend.names.items()))
        notes += [*drawing.notes, f"Of the classes in {arguments.scribbles.name}, {classes}."]

    def scan() -> Marks:
        marks = drawing.marks if drawing else Marks.of(labels, canvas.label_shape, start, cancel)
        if not region:
            return marks
        inside = marks.within(whole.label_shape, region)
        if scores is None and len(np.unique(inside.values)) < min(2, len(np.unique(marks.values))):
            raise ValueError("The --region leaves out strokes: it must hold some of two classes.")
        return inside

    return Scribbled(part, source, level, scores, legend, notes, shape, scan)


def _with_roles_of(image: Stack, other: Stack) -> Stack:
    """A stack whose axes were guessed, with the image's roles instead."""
    if not other.doubt or other.label_shape != image.label_shape:
        return other
    roles = iter(image.label_axes)
    return replace(other, axes="".join(role if role == "C" else next(roles) for role in other.axes))


def _read_scores(path: Path, image: Stack) -> Stack:
    """Whichever axis the image lacks holds the classes, whatever the file calls it."""
    stored = upright(read_stored(path))
    if stored.palette is not None:
        raise ValueError(f"{path} is a palette image: give it as scribbles, not as scores.")
    pixels, wanted = stored.pixels, without_ones(image.label_shape)
    if stored.has_alpha:
        pixels = pixels[..., :-1]
    stated = stored.stated_axes.find("C")
    for axis in sorted(range(pixels.ndim), key=lambda axis: axis != stated):
        if without_ones(pixels.shape[:axis] + pixels.shape[axis + 1 :]) == wanted:
            pixels = np.moveaxis(pixels, axis, 0)
            break
    else:
        if without_ones(pixels.shape) != wanted:
            raise ValueError(
                f"The scores are {shape_text(pixels.shape)}, but {image.name} needs "
                f"{shape_text(image.label_shape)} for each class."
            )
    return image.along("C" + image.label_axes, [pixels.reshape(-1, *image.label_shape)])
