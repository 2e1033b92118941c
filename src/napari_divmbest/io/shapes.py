"""Points, lines and polygons as strokes. The work grows with what is drawn, not with the image."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..objects.runs import counting_from
from ..segmentation.axes import shape_text
from ..segmentation.marks import MOST_MARKS, Marks

_FURTHEST = 10  # times the image's size
_AREAS = ("polygon", "rectangle", "ellipse")
_KINDS = ("point", "line", "path", *_AREAS)


@dataclass(frozen=True)
class Shape:
    """A shape of the class `value`, as napari's Shapes and Points layers hold it.

    `kind` is "point", "line", "path", "polygon", "rectangle" or "ellipse". `vertices` is (n, axes),
    in pixels, with the first pixel's centre at 0; an ellipse has the corners of its box. Areas
    are filled, but for their `holes`. `width` is that of a line or a point.
    """

    kind: str
    vertices: ArrayLike
    value: int
    width: float = 1
    holes: Sequence[ArrayLike] = ()


@dataclass(frozen=True)
class Figure:
    """A shape as a file holds it, before it has a class or an image.

    `parts` are lists of (x, y) from the image's corner. `names` are whatever may tell its class,
    the likeliest first. `plane` is by role, with "?" for a plain stack's slice.
    """

    kind: str
    parts: Sequence[Array]
    names: Sequence[str]
    colour: str | None = None
    plane: Mapping[str, int] = field(default_factory=dict)
    width: float = 1


def rasterise(shapes: Iterable[Shape], shape: Sequence[int]) -> Marks:
    """The pixels of an image of that `shape` whose centres the shapes cover. Later ones win.

    >>> square = Shape("rectangle", [(0.5, 0.5), (0.5, 2.5), (2.5, 2.5), (2.5, 0.5)], value=2)
    >>> rasterise([square, Shape("point", [(0, 3)], value=1)], (3, 4)).dense((3, 4)).tolist()
    [[0, 0, 0, 1], [0, 2, 2, 0], [0, 2, 2, 0]]
    """
    indices, values, count = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    for one in shapes:
        for places in _pixels(one, np.array(shape)):
            inside = places[((places >= 0) & (places < shape)).all(axis=1)]
            indices.append(np.ravel_multi_index(tuple(inside.T), shape))
            values.append(np.full(len(inside), one.value))
            _check_count(count := count + len(inside))
    flat, last = np.unique(np.concatenate(indices)[::-1], return_index=True)
    return Marks.listed(shape, flat, np.concatenate(values)[::-1][last])


def _pixels(one: Shape, shape: Array) -> Iterator[Array]:
    """Lists (n, axes) of pixels, which may overlap and lie outside the image."""
    vertices = np.atleast_2d(np.asarray(one.vertices, float))
    if one.kind not in _KINDS or vertices.shape[1] != len(shape):
        raise ValueError(
            f"A shape is one of {', '.join(_KINDS)}, with {len(shape)} coordinates for an image of "
            f"{shape_text(shape.tolist())}; this {one.kind} has {vertices.shape[1]}."
        )
    if not np.isfinite(vertices).all():
        raise ValueError(f"A {one.kind} has a coordinate that is not a number.")
    if not (np.abs(vertices) < _FURTHEST * shape.max() + 1000).all():
        raise ValueError(f"A {one.kind} lies far outside the image ({shape_text(shape.tolist())}).")
    # It was drawn in the plane of the axes along which it extends: by default the last two.
    extends = np.ptp(_nearest(vertices), axis=0) > 0
    plane = np.sort(np.argsort(extends, kind="stable")[-2:])

    def filled(rings: Sequence[Array], through: Array) -> Array:
        inside = _fill(rings, shape[plane])
        places = np.tile(_nearest(through), (len(inside), 1))
        places[:, plane] = inside
        return places

    flat = vertices[:, plane]
    if one.kind in _AREAS:
        if extends.sum() > 2:
            raise ValueError(f"A {one.kind} must lie within one plane of the image.")
        rim = flat
        if one.kind == "ellipse":
            rim = _ellipse(flat.mean(axis=0), (flat[1] - flat[0]) / 2, (flat[3] - flat[0]) / 2)
        holes = [np.asarray(hole, float)[:, plane] for hole in one.holes]
        yield filled([rim, *holes], vertices[0])
        return
    yield _nearest(vertices)
    if (radius := one.width / 2) > 0.5:
        disc = _ellipse(np.zeros(2), *np.diag([radius, radius]))
        yield from (filled([vertex[plane] + disc], vertex) for vertex in vertices)
    for start, end in pairwise(vertices if one.kind != "point" else ()):
        yield _nearest(np.linspace(start, end, int(np.ceil(np.abs(end - start).max())) + 1))
        ends = np.array([start[plane], end[plane]])
        down, across = ends[1] - ends[0]
        if radius > 0.5 and (down or across) and extends.sum() <= 2:
            aside = np.array([across, -down]) * radius / np.hypot(down, across)
            yield filled([np.vstack([ends + aside, ends[::-1] - aside])], start)


def _nearest(positions: Array) -> Array:
    return np.asarray(np.floor(positions + 0.5), np.int64)


def _ellipse(centre: Array, first: Array, second: Array) -> Array:
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)[:, None]
    return np.asarray(centre + np.cos(angles) * first + np.sin(angles) * second)


def _fill(rings: Sequence[Array], shape: Array) -> Array:
    """The pixels (n, 2) that an odd number of rings enclose.

    It goes row by row, where scikit-image's `polygon` tries every pixel against every edge.
    """
    starts = np.concatenate(rings)
    ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
    first, stop = np.sort(np.ceil([starts[:, 0], ends[:, 0]]).clip(0, shape[0]), axis=0)
    edges, rows = _ranges(first, stop)
    start, step = starts[edges], (ends - starts)[edges]
    crossings = start[:, 1] + (rows - start[:, 0]) * step[:, 1] / step[:, 0]
    order = np.lexsort((crossings, rows))
    columns = np.ceil(crossings[order]).clip(0, shape[1])
    runs, columns = _ranges(columns[::2], columns[1::2])
    return np.stack([rows[order][::2][runs], columns], axis=1)


def _ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """The members of all these ranges, after the number of the range that each belongs to."""
    lengths = (stops - starts).astype(np.int64)
    _check_count(lengths.sum())
    return np.arange(len(lengths)).repeat(lengths), counting_from(starts.astype(np.int64), lengths)


def _check_count(count: int) -> None:
    if count > MOST_MARKS:
        raise ValueError(f"The shapes cover more than {MOST_MARKS:,} pixels: draw smaller ones.")
