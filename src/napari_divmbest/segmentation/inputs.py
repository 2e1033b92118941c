"""Checking what a user hands in, and putting it in the one form that the models take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, spread_indices
from ..evidence.cues import as_cue

MOST_CLASSES = 200
_MOST_SAMPLES = 4000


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


@dataclass(frozen=True, eq=False)
class Strokes:
    """Scribbles with their classes numbered."""

    classes: Array  # the user's values, ascending
    marks: Array  # uint8: 0 where unmarked, and i + 1 on the strokes of classes[i]

    @classmethod
    def read(
        cls, scribbles: ArrayLike | None, shape: tuple[int, ...], classes: Array | None = None
    ) -> "Strokes":
        """The classes are those painted, unless they are given."""
        painted = np.zeros(shape, np.uint8) if scribbles is None else np.asarray(scribbles)
        if painted.shape != shape:
            raise ValueError(_mismatch(painted.shape, shape))
        if painted.dtype.kind not in "biuf":
            raise ValueError(f"the scribbles must hold whole numbers, not {painted.dtype}")
        where = np.flatnonzero(painted != 0)
        values = painted.flat[where]
        if (
            values.dtype.kind == "f"
            and not ((abs(values) < 2**31) & (values == np.rint(values))).all()
        ):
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
            raise ValueError(
                f"the scribbles hold {unknown}, but the classes are {classes.tolist()}"
            )
        marks = np.zeros(shape, np.uint8)
        marks.reshape(-1)[where] = np.searchsorted(classes, values) + 1
        return cls(classes, marks)

    def members(self, missing: Array | None) -> list[Array]:
        """For each class, a sample of its painted pixels that have a value, as flat indices."""
        where = np.flatnonzero(self.marks != 0)
        if missing is not None:
            where = where[~missing.take(where)]
        marks = self.marks.take(where)
        every = (where[marks == index + 1] for index in range(len(self.classes)))
        return [pixels[spread_indices(len(pixels), _MOST_SAMPLES)] for pixels in every]


def _mismatch(given: tuple[int, ...], shape: tuple[int, ...]) -> str:
    problem = f"the scribbles have shape {given}, but the image's axes of space have {shape}"
    for axis in reversed(range(len(shape))):
        if shape[:axis] + shape[axis + 1 :] == given:
            return f"{problem}; if axis {axis} holds channels, pass channel_axis={axis}"
    return problem


def score_cue(scores: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Another model's output, (classes, *shape) or one map of the object, as a cue.

    Values in 0..1, or that sum to about the same at every pixel, are probabilities. Others are
    logits. One map with no negative value is a probability out of 1, 100, 255 or 65535. A pixel
    with a NaN has no evidence.
    """
    given: Any = np.asarray(scores)
    if given.dtype.kind not in "biuf":
        raise ValueError(f"the scores must be real numbers, not {given.dtype}")
    if given.shape == shape:
        given = given[None]
    elif given.shape[1:] != shape and given.shape[:-1] == shape:
        given = np.moveaxis(given, -1, 0)
    if given.shape[1:] != shape or not 1 <= len(given) <= MOST_CLASSES:
        raise ValueError(
            f"the scores must have shape (classes, {', '.join(map(str, shape))}), with at most "
            f"{MOST_CLASSES} classes, not {given.shape}"
        )
    values = (
        given.astype(np.float32)
        if given.itemsize < 8
        else given.clip(-1e30, 1e30).astype(np.float32)
    )
    np.clip(values, -1e30, 1e30, out=values)
    unknown = np.isnan(values).any(axis=0)
    if unknown.all():
        raise ValueError("the scores are NaN at every pixel")
    least, most = np.nanmin(values), np.nanmax(values)
    if len(values) == 1:
        whole = next((top for top in (1, 100, 255, 65535) if most <= top), most)
        other = np.zeros_like(values) if least < 0 else whole - values
        values = np.concatenate([other, values])
    totals = values.sum(axis=0)
    if least >= 0 and (most <= 1 or np.nanmin(totals) >= 0.95 * np.nanmax(totals)):
        values = np.log(np.maximum(values, 1e-30))
    values[:, unknown] = 0
    return as_cue(-values, surest=7.9)
