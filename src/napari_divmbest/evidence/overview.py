"""An image and its strokes on a grid of cells, as the weigher sees them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._ext.cells import add_up
from ..arrays import Array, Floats, Window
from .contrast import OFFSETS, gains_for, usual_squares
from .geodesics import barrier_lengths, frame, geodesic, path_lengths, plain_lengths
from .nats import STEPS_PER_NAT

# The cues that are weighed pixel by pixel, and those that are only seen from afar.
WEIGHED = "coarse texture", "detail", "relative", "colour", "shade", "contrast"
SEEN = (*WEIGHED, "linear")
DEEP = "deep", "prompted"
RELIEF_ROWS = 1, 2, 3, 4, 5, 7, 11  # of `differences`: edges, ridges and spots
_DISTANCES = "path", "barrier", "straight", "look-alike"
STROKE_PLANES = (
    *(f"{whose} {what}" for what in ("strokes", *_DISTANCES) for whose in ("own", "other")),
    "painted slices",
    "painted slices' colour",
    "touched",
)
MISTAKE_PLANES = (
    "previous",
    *(f"mistake {what}" for what in ("strokes", "straight", "path", "fenced")),
)
PLANES = (
    "inside",
    "novelty",
    *(f"colour {index}" for index in range(3)),
    *(f"relief {row}" for row in RELIEF_ROWS),
    *SEEN,
    *DEEP,
    *STROKE_PLANES,
    *MISTAKE_PLANES,
    "alike",
    "colour beside",
    "likeness beside",
)
FACTS = (
    "cell",
    "outer",
    "many",
    "volume",
    "colours",
    "strokes",
    "slices away",
    "adds",
    "takes",
    *DEEP,
)
PLANE_UNIT = 2 * STEPS_PER_NAT  # a cue's steps in one unit of its plane
MOST_CELLS = 2**19
_MOST_SIDE = 150
_LONGEST = 200  # cells: the weigher has learnt no greater distances
_FENCE = 20  # times as long is a path across labels that a stroke does not contradict


def side_for(shape: Sequence[int], spacing: Sequence[float]) -> float:
    """The least side of cells of which a plane has no more than the weigher learnt on."""
    return math.sqrt(np.sort(np.multiply(shape, spacing))[-2:].prod()) / _MOST_SIDE


def cell_for(shape: Sequence[int], spacing: Sequence[float], side: float) -> tuple[int, ...]:
    """The pixels along each axis of a cell of that `side`, or larger if they would be too many."""
    finest = min((s for s, size in zip(spacing, shape, strict=True) if size > 1), default=1)
    for pixels in itertools.count(max(math.ceil(side / finest - 0.01), 1)):
        cell = np.clip(np.rint(pixels * finest / np.array(spacing)), 1, shape).astype(int)
        if np.ceil(shape / cell).prod() <= MOST_CELLS:
            break
    return tuple(cell.tolist())


def cell_sums(
    planes: Sequence[Array] | Array, cell: Sequence[int], core: Window, corner: Sequence[int]
) -> Floats:
    """Of the `core` of each plane, which starts at `corner` of the image that has the cells."""
    starts = [np.arange(2)] * (3 - len(cell))
    for side, size, at in zip(core, cell, corner, strict=True):
        inner = np.arange(side.start + size - at % size, side.stop, size)
        starts.append(np.r_[side.start, inner, side.stop].astype(np.intp))
    sums = np.zeros((len(planes), *(len(along) - 1 for along in starts)), np.float32)
    slices, rows, columns = starts
    for plane, out in zip(planes, sums, strict=True):
        add_up(plane.reshape(-1, *plane.shape[-2:]), slices, rows, columns, out)
    return sums if len(cell) == 3 else sums[:, 0]


def leads(costs: Array) -> Array:
    """How much less each class costs than the best of the others."""
    least, second = np.minimum(*costs[:2]), np.maximum(*costs[:2])
    for row in costs[2:]:  # `sort` is slow across rows
        least, second = np.minimum(least, row), np.minimum(second, np.maximum(least, row))
    return np.subtract(np.where(costs == least, second, least), costs, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Mistake:
    """The strokes of one class, where they lie on earlier labels of another. All is in cells."""

    judged: int  # that class; or of two, the one that is not the outer
    adds: bool  # whether the strokes are of the judged class
    previous: Floats  # the share that the judged class had
    strokes: Array
    suspects: Array  # the cells with labels of the sort that the strokes contradict


@dataclass(frozen=True, eq=False)
class Overview:
    means: Mapping[str, Floats]  # (planes, *cells): of "colours", of "relief", and of cues' costs
    painted: Array  # (classes, *cells): whether a cell holds a stroke of the class
    spacing: tuple[float, ...]  # of the cells

    @classmethod
    def of(
        cls,
        sums: Mapping[str, Floats],
        shape: Sequence[int],
        spacing: Sequence[float],
        cell: Sequence[int],
    ) -> "Overview":
        """From the `cell_sums` of a whole image, among them those of "painted"."""
        sides = [np.diff(np.r_[:size:by, size]) for size, by in zip(shape, cell, strict=True)]
        pixels = np.asarray(math.prod(np.ix_(*sides)), np.float32)
        means = {name: one / pixels for name, one in sums.items() if name != "painted"}
        return cls(means, sums["painted"] > 0, tuple(np.multiply(cell, spacing).tolist()))

    def outer(self) -> int:
        """The class that surrounds the others: whose strokes are nearest to most of the frame."""
        border = frame(self.painted.shape[1:])
        nearest = np.argmin([geodesic(one, self._paths)[border] for one in self.painted], axis=0)
        shares = np.bincount(nearest, minlength=len(self.painted)) / len(nearest)
        # Of two classes the first is the background by custom, unless the frame clearly disagrees.
        return int(shares[1] > 0.75 if len(shares) == 2 else shares.argmax())

    @cached_property
    def has_strokes(self) -> bool:
        """Whether every class has some. Otherwise the weigher is shown none."""
        return all(one.any() for one in self.painted)

    @cached_property
    def leads(self) -> dict[str, Floats]:
        return {name: leads(self.means[name]) for name in (*SEEN, *DEEP) if name in self.means}

    @cached_property
    def across(self) -> int:
        """Of a volume, the axis whose slices the weigher sees: the coarsest, or as painted."""
        shape = np.array(self.painted.shape[1:])
        counts = [self.painted.any(axis=(0, *{1, 2, 3} - {axis})).sum() for axis in (1, 2, 3)]
        is_finer = np.array(self.spacing) * 1.5 <= max(self.spacing)
        return int(np.lexsort((shape, counts, is_finer, shape > 1))[0])

    def planes(self, index: int, mistake: Mistake | None = None) -> Floats:
        """`PLANES`, (planes, *cells), for one class against the rest."""
        named = dict(self._common)
        named |= {name: lead[index] / PLANE_UNIT for name, lead in self.leads.items()}
        if self.has_strokes:
            own, other = self.painted[index], np.delete(self.painted, index, 0).max(axis=0)
            named |= {"own strokes": own * 2, "other strokes": other * 2}
            likeness = np.mean([named[name] for name in WEIGHED[:3]], axis=0)
            distances = {
                name: (each[index], np.delete(each, index, 0).min(axis=0))
                for name, each in self._distances.items()
            }
            distances["look-alike"] = self._through(own, likeness), self._through(other, -likeness)
            for name, pair in distances.items():
                for whose, distance in zip(("own", "other"), pair, strict=True):
                    named[f"{whose} {name}"] = _nearness(distance)
        if mistake:
            named |= {"previous": 2 * mistake.previous - 1, "mistake strokes": mistake.strokes * 2}
            fenced = np.where(mistake.suspects, self._paths, _FENCE * self._paths)
            for name, each in ("straight", self._plain), ("path", self._paths), ("fenced", fenced):
                named[f"mistake {name}"] = _nearness(geodesic(mistake.strokes, each))
        planes = np.zeros((len(PLANES), *self.painted.shape[1:]), np.float32)
        for name, plane in named.items():
            planes[PLANES.index(name)] = plane
        return np.clip(planes, -4, 4, out=planes)

    def facts(self, is_outer: bool, mistake: Mistake | None = None) -> Floats:
        """`FACTS`: what holds for all the cells."""
        named = {
            "cell": math.log(np.clip(min(self.spacing), 1, 8)),
            "outer": is_outer,
            "many": len(self.painted) > 2,
            "volume": self.painted.ndim == 4 and min(self.painted.shape[1:]) > 1,
            "colours": len(self.means["colours"]) > 1,
            "strokes": self.has_strokes,
        }
        if mistake:
            named["adds" if mistake.adds else "takes"] = True
        return np.array([named.get(name, name in self.means) for name in FACTS], np.float32)

    @cached_property
    def _common(self) -> dict[str, Array]:
        colours = self.means["colours"][:3]
        axes = tuple(range(1, colours.ndim))
        spreads = colours.std(axis=axes, keepdims=True)
        colours = (colours - colours.mean(axis=axes, keepdims=True)) / (
            spreads + 0.1 * spreads.max() + 1e-4
        )
        named = {f"colour {index}": colour for index, colour in enumerate(colours)}
        for row, plane in zip(RELIEF_ROWS, self.means["relief"], strict=True):
            named[f"relief {row}"] = (plane - plane.mean()) / (plane.std() + 0.5)
        novelty = self.means["relative"].min(axis=0) / STEPS_PER_NAT - 1
        return named | {"inside": np.ones(1), "novelty": novelty}

    @property
    def _steps(self) -> list[float]:
        return [step / min(self.spacing) for step in self.spacing]

    @cached_property
    def _plain(self) -> Floats:
        return plain_lengths(self.painted.shape[1:], self._steps)

    @cached_property
    def _paths(self) -> Floats:
        usual = usual_squares(colours := self.means["colours"])
        return path_lengths(colours, gains_for(usual, usual)[0], self._steps)

    @cached_property
    def _distances(self) -> dict[str, Floats]:
        """From each class's strokes, in cells."""
        lengths = {"path": self._paths, "barrier": barrier_lengths(self._paths, self._steps)}
        return {
            name: np.array([geodesic(cells, each) for cells in self.painted])
            for name, each in (lengths | {"straight": self._plain}).items()
        }

    def _through(self, painted: Array, likeness: Array) -> Floats:
        """The distance from strokes along paths that are free where the image looks like them."""
        tolls = np.maximum(0.25 - likeness, 0) * np.float32(2) + np.float32(0.01)
        beyond = [np.roll(tolls, np.negative(by), range(tolls.ndim)) for by in OFFSETS[tolls.ndim]]
        return geodesic(painted, self._plain * (tolls + beyond))


def _nearness(distance: Floats) -> Array:
    return np.asarray(1.5 - np.log1p(np.minimum(distance, _LONGEST)) / 2)
