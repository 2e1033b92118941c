"""Labels as outlines along their pixels' edges, for programs that work with polygons."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import measure

from ..arrays import Array
from ..segmentation.stack import Stack


@dataclass(frozen=True)
class Tracing:
    """An object, or a connected piece of a class, within one plane.

    Each of `polygons` is a list of closed rings of (x, y): its rim, then its holes. The image's
    corner is at (0, 0). These and `plane`, by role, are in pixels of the file's finest level.
    """

    value: int
    plane: dict[str, int]
    polygons: list[list[Array]]


def outlines(labels: Stack, are_objects: bool) -> Iterator[Tracing]:
    """The outlines of every value but 0."""
    leading = "".join(role for role in "CTZ" if role in labels.axes)
    pixels = labels.transposed(leading + "YX").pixels
    steps, shifts = np.transpose([labels.grid_in_file(role) for role in "XY"])
    for index in np.ndindex(pixels.shape[:-2]):
        plane = {
            role: round(at * labels.grid_in_file(role)[0] + labels.grid_in_file(role)[1])
            for role, at in zip(leading, index, strict=True)
            if role != "C"
        }
        found: dict[tuple[int, int], Tracing] = {}
        pieces = measure.label(pixels[index], connectivity=1)
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            inside = pieces[box] == number
            value = int(pixels[index][box][0, inside[0].argmax()])
            corner = np.array([box[1].start, box[0].start])
            rings = [(ring + corner) * steps + shifts + 0.5 for ring in _rings(inside)]
            key = value, 0 if are_objects else number
            found.setdefault(key, Tracing(value, plane, [])).polygons.append(rings)
        yield from (found[key] for key in sorted(found))


def _rings(inside: Array) -> Iterator[Array]:
    """The corners (x, y) of a piece's rim and holes, with the first pixel's centre at (0, 0)."""
    # Where the piece meets itself at a corner, two rings touch, but no ring touches itself.
    for contour in measure.find_contours(np.pad(inside, 1), 0.5, fully_connected="high"):
        # A contour joins the middles of pixel edges, and cuts each corner by a diagonal step.
        before, after = contour[:-1], contour[1:]
        corners = np.where(before % 1 > 0, before, after)[(before != after).all(axis=1)]
        yield np.vstack([corners, corners[:1]])[:, ::-1] - 1
