"""Checking what a user hands in, and putting it in one form."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..settings import MOST_CLASSES
from .axes import colour_axis


def channels_first(image: ArrayLike, channel_axis: int | None) -> Array:
    """A view of the image as (channels, *shape)."""
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"the image must hold real numbers, not {pixels.dtype}")
    if channel_axis is not None and not -pixels.ndim <= channel_axis < pixels.ndim:
        raise ValueError(f"an image of shape {pixels.shape} has no axis {channel_axis}")
    moved = pixels[None] if channel_axis is None else np.moveaxis(pixels, channel_axis, 0)
    if moved.ndim not in (3, 4) or not moved.size:
        raise ValueError(
            f"the image must be 2D or 3D and not empty, apart from its channel_axis; its shape is "
            f"{pixels.shape} and channel_axis is {channel_axis}"
        )
    return moved


def implied_channel_axis(
    image: ArrayLike, labels: ArrayLike | None, given: int | None
) -> int | None:
    """The `given` one, or a colour axis that the labels, or a stack of scores, lack."""
    shape, whole = (() if labels is None else np.shape(labels)), np.shape(image)
    return colour_axis(whole, shape) or colour_axis(whole, shape[1:]) if given is None else given


def as_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    steps = np.ones(ndim) if spacing is None else np.asarray(spacing, float)
    if steps.shape != (ndim,) or not (np.isfinite(steps) & (steps > 0)).all():
        raise ValueError(
            f"spacing must be {ndim} positive numbers, one for each axis of space, not {spacing}"
        )
    if steps.max() > 1e6 * steps.min():
        raise ValueError(f"give the spacing of every axis in the same unit, not {spacing}")
    return tuple(steps.tolist())


def in_units(spacing: Sequence[float], unit: float) -> tuple[float, ...]:
    """Rounded, so that micrometres and nanometres give the same result."""
    return tuple(float(f"{step / unit:.5g}") for step in spacing)


def number_strokes(
    scribbles: ArrayLike | None, shape: tuple[int, ...], classes: Array | None = None
) -> tuple[Array, Array]:
    """The classes, ascending, and strokes: uint8, 0 where unmarked and i + 1 for `classes[i]`.

    The classes are those painted, unless they are given.
    """
    painted = np.zeros(shape, np.uint8) if scribbles is None else np.asarray(scribbles)
    if painted.shape != shape:
        raise ValueError(_mismatch(painted.shape, shape))
    if painted.dtype.kind not in "biuf":
        raise ValueError(f"the scribbles must hold whole numbers, not {painted.dtype}")
    where = np.flatnonzero(painted != 0)
    values = painted.flat[where]
    if values.dtype.kind == "f" and not ((abs(values) < 2**31) & (values == np.rint(values))).all():
        raise ValueError("the scribbles must hold whole numbers: 0 for unmarked, else a class")
    kind = {"f": np.int32, "b": np.uint8}.get(values.dtype.kind, values.dtype.newbyteorder("="))
    present = np.unique(values).astype(kind)
    if len(present) > MOST_CLASSES:
        raise ValueError(
            f"the scribbles hold {len(present):,} different values, and the limit is "
            f"{MOST_CLASSES} classes; paint each class with one value"
        )
    if classes is None:
        classes = present
    elif unknown := np.setdiff1d(present, classes).tolist():
        raise ValueError(f"the scribbles hold {unknown}, but the classes are {classes.tolist()}")
    strokes = np.zeros(shape, np.uint8)
    strokes.reshape(-1)[where] = np.searchsorted(classes, values) + 1
    return classes, strokes


def number_labels(labels: ArrayLike, shape: tuple[int, ...], classes: Array) -> Array:
    """An earlier labeling, numbered like strokes. A value that is none of the classes is 0."""
    values = np.asarray(labels)
    if values.shape != shape:
        raise ValueError(f"previous has shape {values.shape}, but the scribbles have {shape}")
    numbers = np.zeros(shape, np.uint8)
    for number, value in enumerate(classes.tolist(), 1):
        numbers += (values == value) * np.uint8(number)
    return numbers


def _mismatch(given: tuple[int, ...], shape: tuple[int, ...]) -> str:
    problem = f"the scribbles have shape {given}, but the image's axes of space have {shape}"
    for axis in reversed(range(len(shape))):
        if shape[:axis] + shape[axis + 1 :] == given:
            return f"{problem}; if axis {axis} holds channels, pass channel_axis={axis}"
    return problem
