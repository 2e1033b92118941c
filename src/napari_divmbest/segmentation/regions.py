"""The part of a large image that a user works in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .marks import Marks, whole
from .stack import Stack, Window, load, sliceable


@dataclass(frozen=True, eq=False)
class Region:
    """A box at one pyramid level, and perhaps a mask of the box's shape.

    `window` has a slice for each of the image's `label_axes`, in that level's pixels. The
    constructors take coordinates in the finest level's pixels, and read no pixels of the image.
    """

    level: int
    window: Window
    mask: NDArray[np.bool_] | None = None

    @classmethod
    def everything(cls, image: Stack, level: int = 0) -> "Region":
        return cls(level, whole(image.at_level(level).label_shape))

    @classmethod
    def from_box(
        cls, image: Stack, bounds: dict[str, tuple[float, float]], level: int = 0
    ) -> "Region":
        """`bounds` gives (start, stop) by role, such as {"Y": (0, 512)}; other axes stay whole."""
        window, coarse = [], image.at_level(level)
        for role in image.label_axes:
            length, ratio = coarse.length(role), coarse.length(role) / image.length(role)
            start, stop = bounds.get(role, (0, image.length(role)))
            first, last = max(0, int(start * ratio)), min(length, int(np.ceil(stop * ratio)))
            if first >= last:
                raise ValueError(
                    f"The region has nothing of {image.name}, "
                    f"whose {role} runs from 0 to {image.length(role)}."
                )
            window.append(slice(first, last))
        return cls(level, tuple(window))

    @classmethod
    def from_outline(
        cls,
        image: Stack,
        vertices: ArrayLike,
        level: int = 0,
        bounds: dict[str, tuple[float, float]] | None = None,
    ) -> "Region":
        """The inside of a polygon of (y, x) vertices, on each slice and time point in `bounds`."""
        from skimage.draw import polygon2mask

        corners = np.asarray(vertices, float) + 0.5  # Pixel 0 reaches from -0.5 to 0.5.
        around = dict(zip("YX", zip(corners.min(0), corners.max(0), strict=True), strict=True))
        box = cls.from_box(image, (bounds or {}) | around, level)
        if image.label_axes.index("X") < image.label_axes.index("Y"):
            corners = corners[:, ::-1]
        plane = [axis for axis, role in enumerate(image.label_axes) if role in "YX"]
        ratios = np.divide(image.at_level(level).label_shape, image.label_shape)[plane]
        start = [box.window[axis].start for axis in plane]
        inside = polygon2mask([box.shape[axis] for axis in plane], corners * ratios - 0.5 - start)
        flat = [length if axis in plane else 1 for axis, length in enumerate(box.shape)]
        return cls(level, box.window, np.broadcast_to(inside.reshape(flat), box.shape))

    @classmethod
    def from_mask(cls, image: Stack, mask: Any, level: int = 0) -> "Region":
        """Where `mask` is not 0. It covers the whole image, at any resolution."""
        shape = image.at_level(level).label_shape
        if mask.ndim != len(shape):
            raise ValueError(f"The mask needs the axes {image.label_axes}.")
        window, sources = [], []
        for axis, length in enumerate(shape):
            others = tuple(other for other in range(mask.ndim) if other != axis)
            source = ((np.arange(length) + 0.5) * (mask.shape[axis] / length)).astype(np.int64)
            used = np.flatnonzero(load(sliceable(mask).any(axis=others))[source])
            if not len(used):
                raise ValueError("The mask is empty: mark the region to work in.")
            window.append(slice(int(used[0]), int(used[-1]) + 1))
            sources.append(source[window[-1]])
        inside = sliceable(mask)
        for axis, source in enumerate(sources):
            inside = inside[(slice(None),) * axis + (source,)]
        return cls(level, tuple(window), load(inside) != 0)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(side.stop - side.start for side in self.window)

    def crop(self, image: Stack) -> Stack:
        """The region's pixels, still lazy, with the scale and position they have in `image`."""
        return image.at_level(self.level).crop(self.window)

    def marks(self, image: Stack, scribbles: NDArray[Any]) -> Marks:
        """Scribbles of the region's shape, placed in the whole image."""
        if self.mask is not None:
            scribbles = scribbles * self.mask
        start = [side.start for side in self.window]
        return Marks.of(scribbles, image.at_level(self.level).label_shape, start)
