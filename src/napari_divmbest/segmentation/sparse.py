"""Sparse labels, for strokes and corrections that touch few of an image's pixels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class SparseLabels:
    """Label `values` at ascending flat `indices` of an array."""

    indices: Array = field(default_factory=lambda: np.empty(0, np.int64))
    values: Array = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, labels: Array, where: Array | None = None) -> Self:
        """The labels `where` a mask is set, or else the non-zero ones."""
        indices = np.flatnonzero(labels != 0 if where is None else where)
        return cls(indices, labels.flat[indices].astype(np.int64))

    def __len__(self) -> int:
        return len(self.indices)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SparseLabels)
            and np.array_equal(self.indices, other.indices)
            and np.array_equal(self.values, other.values)
        )

    def write(self, labels: Array) -> Array:
        """Put the marks into `labels`, and return it."""
        labels.flat[self.indices] = self.values
        return labels

    def without(self, indices: Array) -> "SparseLabels":
        kept = ~np.isin(self.indices, indices, assume_unique=True)
        return SparseLabels(self.indices[kept], self.values[kept])

    def within(self, indices: Array) -> "SparseLabels":
        kept = np.isin(self.indices, indices, assume_unique=True)
        return SparseLabels(self.indices[kept], self.values[kept])

    def at(self, indices: Array) -> "SparseLabels":
        """A mark at each of the ascending `indices`: 0 where there was none."""
        return SparseLabels(indices, np.zeros_like(indices)).updated(self.within(indices))

    def updated(self, newer: "SparseLabels") -> "SparseLabels":
        """Both sets of marks, with `newer` winning where they meet."""
        older = self.without(newer.indices)
        indices = np.concatenate([older.indices, newer.indices])
        order = np.argsort(indices, kind="stable")
        return SparseLabels(indices[order], np.concatenate([older.values, newer.values])[order])

    def changed_since(self, older: "SparseLabels") -> Array:
        """The indices of the marks that `older` lacks, or has with another value."""
        if not older:
            return self.indices
        at = np.searchsorted(older.indices, self.indices).clip(max=len(older) - 1)
        changed = (older.indices[at] != self.indices) | (older.values[at] != self.values)
        return self.indices[np.flatnonzero(changed)]

    def count_strokes(self, shape: tuple[int, ...]) -> dict[int, int]:
        """For each value, its connected pieces within the planes of the last two axes.

        It joins runs of pixels, so that the time does not grow with the image.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if not self:
            return {}
        # An empty column and an empty row keep rows and planes from touching.
        rows, columns = np.divmod(self.indices, shape[-1])
        width = shape[-1] + 1
        places = (rows + rows // shape[-2]) * width + columns
        breaks = (np.diff(places) != 1) | (np.diff(self.values) != 0)
        starts, ends = places[np.r_[True, breaks]], places[np.r_[breaks, True]]
        values = self.values[np.r_[True, breaks]]

        first = np.searchsorted(ends, starts + width - 1)
        touched = np.searchsorted(starts, ends + width + 1, side="right") - first
        above = np.repeat(np.arange(len(starts)), touched)
        below = np.arange(len(above)) + np.repeat(first - touched.cumsum() + touched, touched)
        alike = values[above] == values[below]
        links = coo_array((alike[alike], (above[alike], below[alike])), shape=(len(starts),) * 2)
        _, pieces = connected_components(links, directed=False)
        return Counter(values[np.unique(pieces, return_index=True)[1]].tolist())
