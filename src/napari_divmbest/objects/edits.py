"""A correction to objects, as plain data that can be stored and made again on other labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from ..arrays import Array, Window, relative_to
from .runs import Runs

UNTOUCHED = -1
MOST_NUMBER = 2**24  # Numbers index arrays.


@dataclass(frozen=True, eq=False)
class Edit:
    """What a correction left, in a box. It needs no image, and no particular labels beneath it."""

    kind: str  # "split", "join", "delete", "add", "take" or "paint"
    corner: tuple[int, ...]
    patch: Array  # the numbers that it wrote, 0 where it erased, and UNTOUCHED elsewhere
    classes: dict[int, int]  # of those numbers

    @property
    def box(self) -> Window:
        return tuple(slice(at, at + n) for at, n in zip(self.corner, self.patch.shape, strict=True))

    def within(self, window: Window) -> "Edit | None":
        """What it does to the array that `window` cuts out, if anything."""
        pairs = zip(self.box, window, strict=True)
        shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs)
        if any(side.start >= side.stop for side in shared):
            return None
        patch = self.patch[relative_to(shared, self.box)]
        corner = tuple(side.start for side in relative_to(shared, window))
        return None if (patch == UNTOUCHED).all() else replace(self, corner=corner, patch=patch)

    def at_its_time(self) -> "Edit":
        """An edit of a series, as one of the time point that it lies on."""
        return replace(self, corner=self.corner[1:], patch=self.patch[0])

    def moved(self, offset: Sequence[int], magnification: Sequence[float]) -> "Edit":
        """The edit on a grid at least as fine, once it is moved by `offset`."""
        patch, corner = self.patch, []
        for axis, (at, factor) in enumerate(zip(self.corner, magnification, strict=True)):
            edges = np.rint((at + offset[axis] + np.arange(patch.shape[axis] + 1)) * factor)
            patch = patch.repeat(np.diff(edges).astype(int), axis)
            corner.append(int(edges[0]))
        return replace(self, corner=tuple(corner), patch=patch)

    def to_data(self) -> dict[str, Any]:
        """Lists, numbers and strings, fit for JSON. The patch is in runs, row by row."""
        runs = Runs.of(self.patch.ravel())
        return {
            "kind": self.kind,
            "corner": list(self.corner),
            "shape": list(self.patch.shape),
            "values": runs.values.tolist(),
            "runs": runs.lengths.tolist(),
            "classes": [list(pair) for pair in self.classes.items()],
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any], shape: tuple[int, ...]) -> "Edit":
        """Undo `to_data`, for labels of this shape."""
        try:
            corner = tuple(map(int, data["corner"]))
            sides = zip(corner, data["shape"], shape, strict=True)
            if not all(0 <= at < at + size <= whole for at, size, whole in sides):
                raise ValueError("it lies outside the image")
            if sum(data["runs"]) != prod(data["shape"]):
                raise ValueError("its runs do not fill its box")
            patch = np.array(data["values"], np.int32).repeat(data["runs"]).reshape(data["shape"])
            classes = {int(number): int(value) for number, value in data["classes"]}
            if set(data["values"]) - {UNTOUCHED, 0} != set(classes):
                raise ValueError("its objects and their classes differ")
            if not all(0 < number <= MOST_NUMBER for number in classes):
                raise ValueError("it has a number that no object can have")
            return cls(str(data["kind"]), corner, patch, classes)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"a stored edit is damaged ({error})") from error
