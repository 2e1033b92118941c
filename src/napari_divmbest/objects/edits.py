"""A correction to objects, as plain data that can be stored and made again on other labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ..arrays import Array, Window

UNTOUCHED = -1


@dataclass(frozen=True, eq=False)
class Edit:
    """What a correction left, in a box. It needs no image, and no particular labels beneath it."""

    kind: str  # "split", "join", "delete", "add" or "take"
    corner: tuple[int, ...]
    patch: Array  # the numbers that it wrote, 0 where it erased, and UNTOUCHED elsewhere
    classes: dict[int, int]  # of those numbers

    @property
    def box(self) -> Window:
        return tuple(slice(at, at + n) for at, n in zip(self.corner, self.patch.shape, strict=True))

    def to_data(self) -> dict[str, Any]:
        """Lists, numbers and strings, fit for JSON. The patch is in runs, row by row."""
        flat = self.patch.ravel()
        starts = np.flatnonzero(np.diff(flat, prepend=UNTOUCHED - 1))
        return {
            "kind": self.kind,
            "corner": list(self.corner),
            "shape": list(self.patch.shape),
            "values": flat[starts].tolist(),
            "runs": np.diff(starts, append=flat.size).tolist(),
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
            return cls(str(data["kind"]), corner, patch, classes)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"a stored edit is damaged ({error})") from error
