"""One class's planes of an overview, slice by slice, as the weigher is shown them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..threads import parallel_map
from .outlines import draw_outlines
from .overview import DEEP, FACTS, PLANES, WEIGHED, Mistake, Overview

_BESIDE = 3  # cells
_DEEP_PLANES = [PLANES.index(name) for name in DEEP]
_DEEP_FACTS = [FACTS.index(name) for name in DEEP]


@dataclass(frozen=True, eq=False)
class Sheets:
    planes: Floats  # (slices, `PLANES`, rows, columns)
    facts: Floats  # (slices, `FACTS` and then the class's signature)
    is_painted: Array  # for each slice
    across: int  # the axis of the slices
    step: float  # between slices, in cells

    @classmethod
    def of(
        cls,
        overview: Overview,
        index: int,
        outer: int,
        signatures: Floats,
        mistake: Mistake | None = None,
    ) -> "Sheets":
        planes = overview.planes(index, mistake)
        across = overview.across if planes.ndim == 4 else 0
        planes = np.moveaxis(planes.reshape(len(planes), -1, *planes.shape[-2:]), 1 + across, 0)
        facts = np.r_[overview.facts(index == outer, mistake), signatures[index]]
        is_painted = planes[:, PLANES.index("own strokes") :][:, :2].max(axis=(1, 2, 3)) > 0
        step = overview.spacing[across] / min(overview.spacing)
        sheets = cls(planes, np.tile(facts, (len(planes), 1)), is_painted, across, step)
        outlined = np.flatnonzero(is_painted | (len(planes) == 1))
        parallel_map(draw_outlines, [planes[z] for z in outlined])
        if len(planes) > 1:
            sheets._show_neighbours()
        return sheets

    def plane(self, name: str) -> Floats:
        return self.planes[:, PLANES.index(name)]

    def views(self, z: int) -> list[tuple[Floats, Floats]]:
        """A slice's planes and facts; and if it has deep cues, the same without those."""
        views = [(self.planes[z], self.facts[z])]
        if self.facts[z, _DEEP_FACTS].any():
            planes, facts = (one.copy() for one in views[0])
            planes[_DEEP_PLANES] = facts[_DEEP_FACTS] = 0
            views.append((planes, facts))
        return views

    def show_painted(self, shares_at: Callable[[int], Floats]) -> None:
        """Have the painted slices answered, and show the other slices those answers."""
        slices, painted = np.arange(len(self.planes)), np.flatnonzero(self.is_painted)
        shares = np.array(parallel_map(shares_at, painted.tolist()))
        if 0 < len(painted) < len(slices):
            each = np.eye(len(painted))
            mixes = np.array([np.interp(slices, painted, one) for one in each], np.float32)
            others, colour = ~self.is_painted, self.plane("colour 0")
            answers, colours = (
                np.einsum("pz,p...->z...", mixes[:, others], one)
                for one in (2 * np.tanh(4 * shares - 2), colour[painted])
            )
            self.plane("painted slices")[others] = answers
            self.plane("painted slices' colour")[others] = np.clip(colours - colour[others], -4, 4)
            away = np.abs(slices[:, None] - painted).min(axis=1) * self.step
            self.facts[:, FACTS.index("slices away")] = np.log1p(away)

    def _show_neighbours(self) -> None:
        """How the slices on both sides differ from each."""
        slices, by = np.arange(len(self.planes)), max(round(_BESIDE / self.step), 1)
        likeness = sum(map(self.plane, WEIGHED[:3])) / np.float32(3)
        for name, values in ("colour", self.plane("colour 0")), ("likeness", likeness):
            before, after = (values.take(slices + shift, 0, mode="clip") for shift in (-by, by))
            self.plane(f"{name} beside")[:] = np.clip(before + after - 2 * values, -4, 4)
