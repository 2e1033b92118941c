"""Size, shape, position and brightness of labelled objects."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import pi
from threading import Event
from typing import Any

import numpy as np
from skimage.measure import moments, perimeter, regionprops

from ..arrays import Array, Window
from ..cancellation import check_cancelled

Table = dict[str, Array]  # columns of one length, with a row for each object and time point

_STATISTICS = ("mean", "std", "min", "max", "total")
_LENGTHS = ("z", "y", "x", "diameter", "length", "width", "perimeter")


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
        only where there are labels. Pixels that are not finite are left out.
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
    steps = np.linalg.norm(to_world[:-1, :-1], axis=0)
    frames = []
    for time in np.ndindex(labels.shape[:-ndim]):
        regions = regionprops(labels[time], spacing=steps, cache=False)
        table = {"label": np.array([region.label for region in regions], np.int64)}
        if time:
            table["time"] = np.full(len(regions), time[0])
        table |= _geometry(regions, labels.shape[-ndim:], to_world, cancel)
        table |= {name: np.array([one[name] for one in regions], float) for name in properties}
        if read:
            table |= _brightness(regions, read, time, channels)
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


def _geometry(
    regions: Sequence[Any], shape: Sequence[int], to_world: Array, cancel: Event | None
) -> Table:
    ndim, linear = len(shape), to_world[:-1, :-1]
    # Moments are taken in pixels and then moved, since regionprops knows no flip, turn or shear.
    raw = np.empty((len(regions), *[3] * ndim))
    for row, region in enumerate(regions):
        check_cancelled(cancel)
        raw[row] = moments(region.image.view(np.uint8), 2)
    boxes = np.array([region.bbox for region in regions], int).reshape(-1, 2, ndim)
    powers = np.eye(ndim, dtype=int)
    counts = raw.reshape(-1, 3**ndim)[:, 0]
    means = raw[:, *powers] / counts[:, None]
    squares = raw[:, *(powers[:, :, None] + powers[:, None])] / counts[:, None, None]
    spread = linear @ (squares - means[:, :, None] * means[:, None]) @ linear.T
    axes = 2 * np.sqrt((ndim + 2) * np.linalg.eigvalsh(spread).clip(0))
    sizes = counts * abs(np.linalg.det(linear))
    centroids = (boxes[:, 0] + means) @ linear.T + to_world[:-1, -1]
    table = {"size": sizes, **dict(zip("zyx"[-ndim:], centroids.T, strict=True))}
    table["diameter"] = (2 * ndim * sizes / pi) ** (1 / ndim)
    table["length"], table["width"] = axes[:, -1], axes[:, 0]
    if ndim == 2:
        table["perimeter"] = perimeters = _perimeters(regions, linear, cancel)
        table["roundness"] = 4 * pi * sizes / np.where(perimeters, perimeters, np.nan) ** 2
    touching = (boxes[:, 0] == 0) | (boxes[:, 1] == shape)
    table["on edge"] = touching[:, np.greater(shape, 1)].any(axis=1)
    return table


def _perimeters(regions: Sequence[Any], linear: Array, cancel: Event | None) -> Array:
    lengths = np.full(len(regions), np.nan)
    metric = linear.T @ linear
    if np.allclose(metric / metric[0, 0], np.eye(2), atol=1e-3):
        for row, region in enumerate(regions):
            check_cancelled(cancel)
            lengths[row] = perimeter(region.image) * np.sqrt(metric[0, 0])
    return lengths


def _brightness(
    regions: Sequence[Any],
    read: Callable[[Window], Array],
    time: Iterable[int],
    channels: Sequence[str],
) -> Table:
    columns = np.empty((len(channels), len(_STATISTICS), len(regions)))
    if regions:
        boxes = np.array([region.bbox for region in regions]).reshape(len(regions), 2, -1)
        corner, end = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        box = (*(slice(point, point + 1) for point in time), *map(slice, corner, end))
        image = read(box).reshape(*end - corner, len(channels))
        parts = [
            image[*map(slice, *sides)][region.image]
            for region, sides in zip(regions, (boxes - corner).tolist(), strict=True)
        ]
        counts = np.array([len(part) for part in parts])
        for channel, values in enumerate(np.concatenate(parts).T):
            columns[channel] = _statistics(values.astype(float), counts)
    names = (f"{statistic} {name}" for name, statistic in product(_apart(channels), _STATISTICS))
    return dict(zip(names, (column for channel in columns for column in channel), strict=True))


def _statistics(values: Array, counts: Array) -> list[Array]:
    """`_STATISTICS` of consecutive runs of `counts` values."""
    starts, finite = np.cumsum(counts) - counts, np.isfinite(values)
    values[~finite] = np.nan
    known = np.add.reduceat(finite, starts, dtype=float)
    known[known == 0] = np.nan
    means = np.add.reduceat(np.nan_to_num(values), starts) / known
    squares = np.add.reduceat(np.nan_to_num(values - means.repeat(counts)) ** 2, starts)
    lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return [means, np.sqrt(squares / known), lowest, highest, means * known]


def _apart(names: Sequence[str]) -> list[str]:
    """Channels of one name must not share their columns."""
    return [
        name if names.count(name) == 1 else f"{name} [{index}]"
        for index, name in enumerate(names, 1)
    ]
