"""Keeping the objects whose measurements lie in a range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array


@dataclass(frozen=True)
class Filter:
    """Keeps objects from `low` to `high` in a column of `measure`. None is no limit.

    `Filter("on edge", high=0)` drops the objects that touch the image's edge.
    """

    column: str
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for name in "low", "high":  # NumPy's scalars are not JSON
            if (limit := getattr(self, name)) is not None:
                object.__setattr__(self, name, float(limit))
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f'no "{self.column}" is from {self.low:g} up to {self.high:g}')


def passing(table: Mapping[str, Array], filters: Sequence[Filter]) -> Array:
    """For each row, whether all filters keep it. A value that is NaN is no reason to drop it."""
    kept = np.ones(len(table["label"]), bool)
    for one in filters:
        if one.column not in table:
            raise ValueError(
                f'a filter needs "{one.column}", but only {", ".join(table)} are known'
            )
        if one.low is not None:
            kept &= ~(table[one.column] < one.low)
        if one.high is not None:
            kept &= ~(table[one.column] > one.high)
    return kept


def filtered(labels: Array, table: Mapping[str, Array], filters: Sequence[Filter]) -> Array:
    """A copy of the labels that `table` measures, without the objects that the filters drop."""
    dropped = ~passing(table, filters)
    if "time" not in table:
        return np.where(np.isin(labels, table["label"][dropped]), 0, labels)
    kept = labels.copy()
    for time, frame in enumerate(kept):
        frame[np.isin(frame, table["label"][dropped & (table["time"] == time)])] = 0
    return kept
