"""Size, shape, position and brightness of labelled objects."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from math import pi
from threading import Event

import numpy as np

from ..arrays import Array, Window
from ..cancellation import check_cancelled
from ..evidence.colours import has_value
from .runs import Runs, counting_from

Table = dict[str, Array]  # columns of one length, with a row for each object and time point

_STATISTICS = ("mean", "std", "min", "max", "total")
_LENGTHS = ("z", "y", "x", "diameter", "length", "width", "perimeter")
# scikit-image's rule (Benkrid and Crookes): a rim pixel's share of the perimeter, by how many of
# its (side, corner) neighbours lie on the rim too.
_RIM_LENGTHS = np.zeros((5, 5))
_RIM_LENGTHS[2:4, :3] = 1
_RIM_LENGTHS[[0, 1], [2, 3]] = 2**0.5
_RIM_LENGTHS[1, 1:3] = (1 + 2**0.5) / 2


def grid_to_world(spacing: Sequence[float], origin: Sequence[float] | float = 0) -> Array:
    """The `to_world` of an upright grid whose first pixel lies at `origin`."""
    matrix = np.diag([*spacing, 1.0])
    matrix[:-1, -1] = origin
    return matrix


def measure(
    labels: Array,
    to_world: Array,
    read: Callable[[Window], Array] | None = None,
    channels: Sequence[str] = (),
    *,
    properties: Sequence[str] = (),
    cancel: Event | None = None,
) -> Table:
    """Measure each non-zero label, in world units.

    Parameters
    ----------
    labels
        2D or 3D. An axis before those that `to_world` covers is time.
    to_world
        The homogeneous matrix that takes a pixel's indices to the world, in one unit.
    read, channels
        `read(box)` gives the image under `labels[box]`, with these channels last. It is asked
        only where there are labels. Pixels that are not finite are left out, and those
        with no value in any channel also out of "size".
    properties
        Further one-number properties of scikit-image's `regionprops`, such as "solidity".

    Returns
    -------
    The columns "label", "time" (of a series), "size" (area or volume), "z", "y", "x" (the
    centroid), "diameter" (of a ball of that size), "length" and "width" (of the ellipsoid with
    the same moments), "perimeter" and "roundness" (2D; NaN unless pixels are square), "on edge",
    `properties`, and "mean NAME", "std NAME", "min NAME", "max NAME", "total NAME" of each channel.

    >>> measure(np.array([[0, 7, 7]]), grid_to_world((2, 2)))["size"]
    array([8.])
    """
    ndim = len(to_world) - 1
    if labels.ndim - ndim not in (0, 1):
        raise ValueError(f"labels of shape {labels.shape} do not fit a {ndim}D transform")
    frames = []
    for time in np.ndindex(labels.shape[:-ndim]):
        check_cancelled(cancel)
        regions = _Regions(labels[time])
        table: Table = {"label": regions.numbers.astype(np.int64)}
        if time:
            table["time"] = np.full(len(regions.numbers), time[0])
        table |= _geometry(regions, to_world)
        if properties:
            from skimage.measure import regionprops

            each = regionprops(labels[time], spacing=np.linalg.norm(to_world[:-1, :-1], axis=0))
            table |= {name: np.array([one[name] for one in each], float) for name in properties}
        if read:
            check_cancelled(cancel)
            pixels = regions.pixels(read, time, len(channels))
            if pixels.dtype.kind == "f":
                valued = has_value(pixels).any(axis=1)
                table["size"] *= np.add.reduceat(valued, regions.offsets) / regions.counts
            table |= _brightness(regions, pixels, channels)
        frames.append(table)
    return concatenate(frames)


def concatenate(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def heading(column: str, unit: str, ndim: int) -> str:
    """A column's name for people, with its unit."""
    if column == "size":
        return f"volume ({unit}³)" if ndim == 3 else f"area ({unit}²)"
    if column in _LENGTHS:
        return f"{column} ({unit})"
    return "time point" if column == "time" else column


def length_power(column: str, ndim: int) -> int:
    """The power of the unit of length that a column is in."""
    return ndim if column == "size" else int(column in _LENGTHS)


class _Regions:
    """The objects of one time point. Arrays have a row for each, or for each of their runs."""

    def __init__(self, labels: Array) -> None:
        self.labels, self.runs = labels, Runs.of(labels).by_value()
        self.numbers, self._firsts, self.owners = np.unique(
            self.runs.values, return_index=True, return_inverse=True
        )
        self.places = np.transpose(np.unravel_index(self.runs.starts, labels.shape))
        self.along = np.eye(labels.ndim, dtype=int)[-1]  # the way that runs go
        self.counts = self.total(self.runs.lengths)
        self.offsets = np.cumsum(self.counts) - self.counts

    def total(self, values: Array) -> Array:
        """Each object's sum of values of its runs."""
        return np.add.reduceat(values, self._firsts)

    @cached_property
    def boxes(self) -> tuple[Array, Array]:
        """The lowest and the highest index along each axis."""
        ends = self.places + np.outer(self.runs.lengths - 1, self.along)
        firsts = self._firsts
        return np.minimum.reduceat(self.places, firsts), np.maximum.reduceat(ends, firsts)

    def pixels(self, read: Callable[[Window], Array], time: Sequence[int], channels: int) -> Array:
        """(pixels, channels), object after object."""
        if not len(self.numbers):
            return np.empty((0, channels))
        corner, end = self.boxes[0].min(axis=0), self.boxes[1].max(axis=0) + 1
        box = (*(slice(point, point + 1) for point in time), *map(slice, corner, end))
        starts = np.ravel_multi_index(tuple((self.places - corner).T), end - corner)
        return read(box).reshape(-1, channels).take(counting_from(starts, self.runs.lengths), 0)


def _geometry(regions: _Regions, to_world: Array) -> Table:
    shape, linear, along = regions.labels.shape, to_world[:-1, :-1], regions.along
    ndim, counts, lengths = len(shape), regions.counts, regions.runs.lengths[:, None].astype(float)
    # Moments are taken in pixels and then moved, which allows for any flip, turn or shear.
    middles = regions.places + (lengths - 1) / 2 * along
    means = regions.total(lengths * middles) / counts[:, None]
    middles -= means[regions.owners]
    squares = regions.total((lengths * middles)[:, :, None] * middles[:, None])
    squares[:, -1, -1:] += regions.total((lengths**3 - lengths) / 12)
    spread = linear @ (squares / counts[:, None, None]) @ linear.T
    axes = 2 * np.sqrt((ndim + 2) * np.linalg.eigvalsh(spread).clip(0))
    sizes = counts * abs(np.linalg.det(linear))
    centroids = means @ linear.T + to_world[:-1, -1]
    table = {"size": sizes, **dict(zip("zyx"[-ndim:], centroids.T, strict=True))}
    table["diameter"] = (2 * ndim * sizes / pi) ** (1 / ndim)
    table["length"], table["width"] = axes[:, -1], axes[:, 0]
    if ndim == 2:
        metric = linear.T @ linear
        is_square = np.allclose(metric / metric[0, 0], np.eye(2), atol=1e-3)
        perimeters = _perimeters(regions) * (np.sqrt(metric[0, 0]) if is_square else np.nan)
        table["perimeter"] = perimeters
        table["roundness"] = 4 * pi * sizes / np.where(perimeters, perimeters, np.nan) ** 2
    touching = (regions.boxes[0] == 0) | (regions.boxes[1] + 1 == shape)
    table["on edge"] = touching[:, np.greater(shape, 1)].any(axis=1)
    return table


def _perimeters(regions: _Regions) -> Array:
    """In pixels."""
    padded = np.pad(regions.labels, 1)
    inner, is_rim = padded[1:-1, 1:-1], np.zeros(padded.shape, bool)
    for beside in padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]:
        is_rim[1:-1, 1:-1] |= inner != beside
    rim, row = np.flatnonzero(is_rim & (padded != 0)), padded.shape[1]
    own = padded.take(rim)
    sides, corners = (
        sum(is_rim.take(rim + step) & (padded.take(rim + step) == own) for step in steps)
        for steps in ((-row, -1, 1, row), (-row - 1, 1 - row, row - 1, row + 1))
    )
    owners = np.searchsorted(regions.numbers, own)
    return np.bincount(owners, _RIM_LENGTHS[sides, corners], len(regions.numbers))


def _brightness(regions: _Regions, pixels: Array, channels: Sequence[str]) -> Table:
    columns = (column for values in pixels.T for column in _statistics(values, regions))
    names = (f"{statistic} {name}" for name, statistic in product(_apart(channels), _STATISTICS))
    return dict(zip(names, columns, strict=True))


def _statistics(values: Array, regions: _Regions) -> list[Array]:
    """`_STATISTICS` of one channel of `pixels`."""
    starts, counts = regions.offsets, regions.counts
    gaps = np.flatnonzero(~has_value(values))
    known = counts - np.diff(np.searchsorted(gaps, starts), append=len(gaps))
    known, values = np.where(known, known, np.nan), values.astype(float)
    values[gaps] = np.nan
    lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    values[gaps] = 0
    means = np.add.reduceat(values, starts) / known
    values -= means.repeat(counts)
    values[gaps] = 0
    squares = np.add.reduceat(np.square(values, out=values), starts)
    return [means, np.sqrt(squares / known), lowest, highest, means * known]


def _apart(names: Sequence[str]) -> list[str]:
    """Channels of one name must not share their columns."""
    return [
        name if names.count(name) == 1 else f"{name} [{index}]"
        for index, name in enumerate(names, 1)
    ]
