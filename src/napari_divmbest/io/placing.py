"""Laying scribbles on their image, whose axes and pyramid level they help to settle."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..errors import settled_by
from ..segmentation.axes import ROLES, possible_axes, shape_text, without_ones
from ..segmentation.stack import Stack
from .images import as_image


def image_under(
    stored: Stack, axes: str | None, shape: Sequence[int], lacking: str = ""
) -> tuple[Stack, int]:
    """The image, with the roles that suit scribbles of `shape`, and the level they were drawn on.

    `lacking` names the roles that the image has and the scribbles do not, channels aside. The
    level is 0 when no level has their size.
    """
    if lacking and axes is None:
        options = possible_axes(stored.shape, stored.stated_axes)
        count = len(shape) + len(lacking)
        fitting = [a for a in options if set(lacking) <= set(a) and len(set(a) - {"C"}) == count]
        axes = fitting[0] if len(fitting) == 1 else None
    for level in range(1, len(stored.levels)):
        coarse = stored.at_level(level).with_roles(axes, shape)
        drawn_on = as_image(coarse, coarse.axes)
        plane = drawn_on.length("Y"), drawn_on.length("X")
        is_smaller = coarse.pixels.size < stored.levels[level - 1].size
        if is_smaller and without_ones(shape) in (without_ones(drawn_on.label_shape), plane):
            return replace(as_image(stored, coarse.axes), doubt=coarse.doubt), level
    image = as_image(stored, axes, shape)
    if "C" in image.guessed and not image.doubt:
        doubt = (
            f"The image ({shape_text(image.shape)}) does not say what its axes are. They were "
            f"taken as {image.axes}: the one that the scribbles lack holds channels."
        )
        image = replace(image, doubt=doubt)
    return image, 0


def as_painted(stored: Stack, shape: Sequence[int], painted_on: str | None = None) -> Stack:
    """A photo that is to be turned upright only if the scribbles were painted on it upright.

    Photo viewers and paint programs obey an EXIF orientation, but napari, ImageJ and QuPath show
    the pixels as stored. `painted_on` is "upright" or "stored"; it is needed unless the
    `shape` of the scribbles, or of scores, tells.
    """
    if stored.orientation not in range(2, 9):
        return stored
    plane = stored.length("Y"), stored.length("X")
    if stored.orientation >= 5 and plane != plane[::-1] and shape:
        painted_on = "stored" if plane in pairwise(shape) else "upright"
    if painted_on is None:
        unsure = ValueError(
            f"{stored.name} has the EXIF orientation {stored.orientation}, so programs show it in "
            "two ways. Say whether the scribbles were painted on it as stored (napari's File menu, "
            "ImageJ, QuPath) or upright (photo viewers, this plugin's own reader)."
        )
        raise settled_by(unsure, "painted_on")
    if painted_on != "stored":
        return stored
    note = (
        f"The EXIF orientation of {stored.name} was not applied, as the scribbles were painted "
        "without it. The labels lie as the scribbles do."
    )
    return replace(stored, orientation=1, notes=[*stored.notes, note])


def lay_on(
    image: Stack, scribbles: Any, position: dict[str, int] | None = None
) -> tuple[Any, tuple[int, ...]]:
    """The scribbles with the image's `label_axes`, and where their first pixel lies in it.

    `position` gives the time point ("T") and slice ("Z") of scribbles that lack those axes.
    """
    position = position or {}
    for role, index in position.items():
        if not 0 <= index < image.length(role):
            last = image.length(role) - 1
            raise ValueError(f"{image.name} has no {ROLES[role]} {index}: it has 0 to {last}.")
    shape = [1 if role in position else image.length(role) for role in image.label_axes]
    start = tuple(position.get(role, 0) for role in image.label_axes)
    given = without_ones(scribbles.shape)
    if given == without_ones(shape):
        return scribbles.reshape(shape), start
    if given == without_ones(image.shape) and not image.rgb and not position:
        # Painted in napari on an image whose channels are an axis with a slider.
        return scribbles.reshape(image.shape).max(axis=image.axes.index("C")), start
    plane = (image.length("Y"), image.length("X"))
    parameters = ["axes"]
    if given == plane[::-1] != plane:
        advice, parameters = "They are turned by 90 degrees: paint on the image as it is.", []
    elif given[-2:] == plane and len(given) < len(without_ones(image.label_shape)):
        places = [name for role, name in (("T", "frame"), ("Z", "slice")) if role in image.axes]
        advice = f"Say on which {' and '.join(places)} they were drawn, or correct the axes' roles."
        parameters = [*places, "axes"]
    elif given[-2:] == plane and len(given) > len(without_ones(image.shape)):
        advice, parameters = "Is that the image? Scribbles come after the image.", []
    else:
        advice = "Paint on a layer of the image's size, or correct the axes' roles."
    mismatch = ValueError(
        f"The scribbles are {shape_text(scribbles.shape)}, but {image.name} ({image.axes}) needs "
        f"{shape_text(shape)}. {advice}"
    )
    raise settled_by(mismatch, *parameters)
