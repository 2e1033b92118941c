"""Size, position and brightness of labelled objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..arrays import Array, Window
from ..cancellation import check_cancelled


@dataclass(frozen=True)
class Measurement:
    label: int
    time: tuple[int, ...]
    size: float
    centroid: tuple[float, ...]
    means: tuple[float, ...]


def measure(
    labels: Array,
    read: Callable[[Window], Array],
    spacing: Sequence[float],
    origin: Sequence[float],
    cancel: Event | None = None,
) -> list[Measurement]:
    """Measure each non-zero label, in the units of `spacing` and with pixel 0 at `origin`.

    Leading axes that `spacing` does not cover are time points, measured apart. `read(box)`
    gives the image under `labels[box]` with channels last; it is asked for one plane at a
    time, and only where there are labels. Pixels that are not finite are left out of means.
    """
    ndim = len(spacing)
    measurements = []
    for time in np.ndindex(labels.shape[:-ndim]):
        totals: dict[int, Array] = {}
        for depth in np.ndindex(labels.shape[-ndim:-2]):
            check_cancelled(cancel)
            for label, sums in _sum_plane(labels, read, time, depth):
                totals[label] = totals.get(label, 0) + sums
        for label, sums in sorted(totals.items()):
            count, position = sums[0], sums[1 : 1 + ndim]
            brightness, finite = np.split(sums[1 + ndim :], 2)
            means = brightness / np.where(finite, finite, np.nan)
            centroid = position / count * spacing + origin
            size = float(count * np.prod(spacing))
            measurements.append(
                Measurement(label, time, size, tuple(centroid.tolist()), tuple(means.tolist()))
            )
    return measurements


def _sum_plane(
    labels: Array, read: Callable[[Window], Array], time: tuple[int, ...], depth: tuple[int, ...]
) -> list[tuple[int, Array]]:
    """Each label's sums of 1, coordinates, channel values and finite channel values."""
    plane = labels[(*time, *depth)]
    rows, columns = np.nonzero(plane)
    if not len(rows):
        return []
    top, left = int(rows.min()), int(columns.min())
    box = [slice(index, index + 1) for index in (*time, *depth)]
    image = read((*box, slice(top, int(rows.max()) + 1), slice(left, int(columns.max()) + 1)))
    channels = image.reshape(image.shape[-3:])[rows - top, columns - left].T
    finite = np.isfinite(channels)
    present, members = np.unique(plane[rows, columns], return_inverse=True)
    counts = np.bincount(members)
    terms = [rows, columns, *np.where(finite, channels, 0), *finite]
    sums = [counts, *(counts * z for z in depth), *(np.bincount(members, term) for term in terms)]
    return list(zip(present.tolist(), np.transpose(sums), strict=True))
