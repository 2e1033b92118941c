"""A label image as runs of one value along its rows, which are far fewer than its pixels."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class Runs:
    shape: tuple[int, ...]
    starts: Array  # flat indices
    lengths: Array
    values: Array

    @classmethod
    def of(cls, labels: Array) -> "Runs":
        """All of them, also those of 0, in the order of the pixels."""
        starts = starts_of_runs(labels)
        return cls(labels.shape, starts, np.diff(starts, append=labels.size), labels.take(starts))

    def by_value(self) -> "Runs":
        """Those that are not 0, with each value's together."""
        kept = np.flatnonzero(self.values)
        kept = kept[np.argsort(self.values[kept], kind="stable")]
        return Runs(self.shape, self.starts[kept], self.lengths[kept], self.values[kept])

    def parts(self) -> Array:
        """For each run, its connected part of one value, diagonals included: from 1, or 0 for 0.

        >>> Runs.of(np.array([[5, 0, 5], [0, 5, 2]])).parts()
        array([1, 0, 1, 0, 1, 2], dtype=int32)
        """
        from scipy.sparse import coo_array  # SciPy is slow to import
        from scipy.sparse.csgraph import connected_components

        own = np.flatnonzero(self.values)
        *rows, left = np.unravel_index(self.starts[own], self.shape)
        ends = np.clip([left - 1, left + self.lengths[own]], 0, self.shape[-1] - 1)
        links = [np.empty((2, 0), np.intp)]
        for step in (one for one in product((-1, 0, 1), repeat=len(rows)) if one < (0,) * len(one)):
            # Past the image's side this gives a row that touches too, or the run's own.
            beside = [row + by for row, by in zip(rows, step, strict=True)]
            places = np.ravel_multi_index((*beside, ends), self.shape, "clip")
            first, last = np.searchsorted(self.starts, places, "right") - 1
            pairs = np.array([own.repeat(last - first + 1), counting_from(first, last - first + 1)])
            links.append(pairs[:, np.equal(*self.values[pairs])])
        pairs = (np.cumsum(self.values != 0) - 1)[np.concatenate(links, axis=1)]
        graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(own),) * 2)
        parts = np.zeros(len(self.values), np.int32)
        parts[own] = connected_components(graph, directed=False)[1] + 1
        return parts

    def painted(self, values: Array) -> Array:
        """The image with these values in place of the runs' own."""
        return values.repeat(self.lengths).reshape(self.shape)


def starts_of_runs(*images: Array) -> Array:
    """The flat indices at which a row begins, or any of these images changes its value."""
    begins = np.zeros(images[0].shape, bool)
    begins[..., :1] = True
    for image in images:
        begins[..., 1:] |= image[..., 1:] != image[..., :-1]
    return np.flatnonzero(begins)


def counting_from(starts: Array, lengths: Array) -> Array:
    """The ranges with these starts and lengths, end to end."""
    numbers: Array = (starts - (np.cumsum(lengths) - lengths)).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers
