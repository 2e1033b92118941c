"""Laying scribbles on their image, whose axes and pyramid level they help to settle."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..segmentation.axes import ROLES, possible_axes, shape_text, without_ones
from ..segmentation.stack import Stack
from .contents import Contents
from .images import as_image


def image_under(
    contents: Contents, name: str, axes: str | None, shape: Sequence[int], lacking: str = ""
) -> tuple[Stack, int]:
    """The image, with the roles that suit scribbles of `shape`, and the level they were drawn on.

    `lacking` names the roles that the image has and the scribbles do not, channels aside. The
    level is 0 when no level has their size.
    """
    if lacking and axes is None:
        options = possible_axes(contents.levels[0].shape, contents.labels)
        count = len(shape) + len(lacking)
        fitting = [a for a in options if set(lacking) <= set(a) and len(set(a) - {"C"}) == count]
        axes = fitting[0] if len(fitting) == 1 else None
    for level in range(1, len(contents.levels)):
        drawn_on = as_image(replace(contents, levels=contents.levels[level:]), name, axes, shape)
        plane = drawn_on.length("Y"), drawn_on.length("X")
        is_smaller = drawn_on.pixels.size < contents.levels[level - 1].size
        if is_smaller and without_ones(shape) in (without_ones(drawn_on.label_shape), plane):
            return replace(as_image(contents, name, drawn_on.axes), doubt=drawn_on.doubt), level
    image = as_image(contents, name, axes, shape)
    is_inferred = "?" in contents.labels and "C" not in contents.labels and "C" in image.axes
    if axes is None and is_inferred and not image.doubt:
        doubt = (
            f"The image ({shape_text(image.shape)}) does not say what its axes are. They were "
            f"taken as {image.axes}: the one that the scribbles lack holds channels."
        )
        image = replace(image, doubt=doubt)
    return image, 0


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
    if given == plane[::-1] != plane:
        advice = "They are turned by 90 degrees: paint on the image as viewers show it."
    elif given[-2:] == plane and len(given) < len(without_ones(image.label_shape)):
        options = {"T": "--frame", "Z": "--slice"}
        wanted = " and ".join(option for role, option in options.items() if role in image.axes)
        advice = f"Say where they were drawn with {wanted}, or correct the roles with --axes."
    elif given[-2:] == plane and len(given) > len(without_ones(image.shape)):
        advice = "Is that the image? Scribbles come after the image."
    else:
        advice = "Paint on a layer of the image's size, or correct the roles with --axes."
    raise ValueError(
        f"The scribbles are {shape_text(scribbles.shape)}, but {image.name} ({image.axes}) needs "
        f"{shape_text(shape)}. {advice}"
    )
