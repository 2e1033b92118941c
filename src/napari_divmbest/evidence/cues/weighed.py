"""The other cues, as a small network weighs them in each part of the image.

It gives several answers, which are called heads. `training/train.py` makes its numbers.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Self

import numpy as np

from ...arrays import Array, Floats, Window, load_numbers
from ...settings import Settings
from ...threads import parallel_map
from ..cue import Cue, Sources, anywhere, painted_cells, under_strokes
from ..overview import (
    DEEP,
    FACTS,
    PLANES,
    RELIEF_ROWS,
    SEEN,
    WEIGHED,
    Overview,
    cell_for,
    cell_sums,
    side_for,
)
from ..unet import UNet
from ..weighing import Weighing, weigh
from .relative import MAIN_ROWS, differences

NUMBERS = Path(__file__).parents[1] / "weigher.npz"
FINEST = 4  # pixels: the side of a cell in a large image of small objects
_COARSEST = 1.5  # for large objects, times the side at which the weigher sees the whole image
_FINER = 0.7  # the same for lines and specks
_STANDS_OUT = 0.4  # deviations of the finest difference from the surroundings
_NEAR, _FAR = 3, 8  # cells
_NARROWEST = 8  # pixels: a sliver has no shapes to see


class Weigher(Cue):
    """A cue with several answers. They take less room as a `Weighing` than as costs."""

    @classmethod
    def memory(cls, classes: int, settings: Settings) -> int:
        return classes * (2 + settings.m // 2)

    @abstractmethod
    def weigh(
        self, overview: Overview, cues: Mapping[str, Cue], outer: int, cancel: Event | None
    ) -> Weighing: ...

    def costs(self, sources: Sources) -> Array:
        """Those of the first head."""
        cues = [sources.fine_costs(name) for name in WEIGHED]
        return np.asarray(weighings_of(sources, [self])[self.name].costs(cues, [0])[0])


@dataclass(frozen=True, eq=False)
class Weighed(Weigher):
    """By looks and shapes alone. It holds the network, so that a saved model keeps its meaning."""

    name = "weighed"

    signatures: Floats
    side: float  # of a cell
    numbers: dict[str, Array]

    def __post_init__(self) -> None:
        if self.numbers is not load_numbers(NUMBERS):  # A file's layers may not fit together.
            facts = np.r_[np.zeros(len(FACTS)), self.signatures[0]].astype(np.float32)
            self.network(np.zeros((len(PLANES), 1, 1)), facts)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self | None:
        grid = examples[0].image.fine
        if examples[0].class_count < 2 or sorted(grid.shape)[-2] < _NARROWEST:
            return None
        signs = signatures(examples)
        side = side_of(examples[0], signs)
        # Lines and specks gain from smaller cells than it learnt on, but each class takes a run.
        if are_fine(signs) and len(signs) <= 3:
            side = min(side, _FINER * side_for(grid.shape, grid.spacing))
        return cls(signs, side, load_numbers(NUMBERS))

    @cached_property
    def network(self) -> UNet:
        return UNet(self.numbers)

    def cell(self, shape: Sequence[int], spacing: Sequence[float]) -> tuple[int, ...]:
        return cell_for(shape, spacing, self.side)

    def weigh(
        self, overview: Overview, cues: Mapping[str, Cue], outer: int, cancel: Event | None
    ) -> Weighing:
        means = {name: one for name, one in overview.means.items() if name != "prompted"}
        unpainted = replace(overview, means=means, painted=np.zeros_like(overview.painted))
        return weigh(unpainted, self.network, self.signatures, outer, cancel)


@dataclass(frozen=True)
class Placed(Weigher):
    """By where the strokes lie, too."""

    name = "placed"
    needs_strokes = True

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self | None:
        return cls() if Weighed.name in examples[0].cues else None

    def weigh(
        self, overview: Overview, cues: Mapping[str, Cue], outer: int, cancel: Event | None
    ) -> Weighing:
        return weigh(overview, weighed(cues).network, weighed(cues).signatures, outer, cancel)


def weighings_of(sources: Sources, weighers: Sequence[Weigher]) -> dict[str, Weighing]:
    if fresh := [cue for cue in weighers if cue.name not in sources.weighings]:
        grid, overview = sources.image.fine, overview_of(sources)
        cell = weighed(sources.cues).cell(grid.shape, grid.spacing)

        def add(cue: Weigher) -> None:
            found = cue.weigh(overview, sources.cues, sources.outer, sources.cancel)
            sources.weighings[cue.name] = found.on_pixels(grid.shape, cell)

        # More classes, or slices, keep the threads busy by themselves.
        is_one_run = sources.class_count == len(grid.shape) == 2
        for some in [fresh] if is_one_run else [[cue] for cue in fresh]:
            parallel_map(add, some)
    return {cue.name: sources.weighings[cue.name] for cue in weighers}


def overview_of(sources: Sources) -> Overview:
    if sources.overview is None:
        grid, has_strokes = sources.image.fine, all(map(len, sources.once(painted_cells)))
        cell = weighed(sources.cues).cell(grid.shape, grid.spacing)
        sources.overview = overview_on(sources, cell, seen_by_weigher(sources, has_strokes))
    return sources.overview


def weighed(cues: Mapping[str, Cue]) -> Weighed:
    cue = cues[Weighed.name]
    assert isinstance(cue, Weighed)
    return cue


def signatures(examples: Sequence[Sources]) -> Floats:
    """For each class: how its strokes, and the others', stand out at each scale."""
    usual = anywhere(examples, differences)[:MAIN_ROWS]
    means = [one[:MAIN_ROWS].mean(axis=1) for one in under_strokes(examples, differences)]
    own = (means - usual.mean(axis=1)) / (usual.std(axis=1) + 1)
    others = (own.sum(axis=0) - own) / max(len(own) - 1, 1)
    return np.asarray(np.clip(np.hstack([own, others]), -3, 3), np.float32)


def side_of(example: Sources, signs: Floats) -> float:
    """The side of the cells on which to see the objects that the example has painted."""
    grid = example.image.fine
    whole, finest = side_for(grid.shape, grid.spacing), FINEST * min(grid.spacing)
    if are_fine(signs):
        return min(whole, finest)
    side = _grown(example, min(whole, finest), whole, _NEAR)
    return _grown(example, side, _COARSEST * whole, _FAR) if side == whole else side


def are_fine(signs: Floats) -> bool:
    """Whether a class is lines or specks."""
    return bool(np.abs(signs[:, 0]).max() >= _STANDS_OUT)


def _grown(example: Sources, side: float, largest: float, cells: int) -> float:
    """A cell's side grows while most pixels that many cells from the strokes look like them."""
    grid, costs = example.image.coarse, example.costs("coarse texture")
    random = np.random.default_rng(0)
    while side < largest:
        for index, painted in enumerate(example.once(painted_cells)):
            if len(painted):
                places = np.transpose(np.unravel_index(random.choice(painted, 500), grid.shape))
                places += np.int32(random.normal(0, cells * side, places.shape) / grid.spacing)
                around = costs[:, *np.clip(places, 0, np.subtract(grid.shape, 1)).T]
                if np.mean(around.argmin(axis=0) == index) < 0.6:
                    return side
        side *= 1.5
    return largest


def sums_of(
    sources: Sources,
    names: Sequence[str],
    cell: Sequence[int],
    core: Window,
    corner: Sequence[int],
) -> dict[str, Floats]:
    """The `cell_sums` of the colours and the strokes, and of those cues or the "relief"."""
    image = sources.image

    def planes(name: str) -> Sequence[Array] | Array:
        if name == "painted":
            return [(sources.strokes == k + 1).view(np.uint8) for k in range(sources.class_count)]
        if name == "relief":
            every = sources.once(differences).reshape(-1, *image.fine.shape)
            return [every[row] for row in RELIEF_ROWS]
        return image.fine.colours if name == "colours" else sources.fine_costs(name)

    return {n: cell_sums(planes(n), cell, core, corner) for n in ("colours", "painted", *names)}


def seen_by_weigher(sources: Sources, has_strokes: bool) -> list[str]:
    usable = (name for name in (*SEEN, *DEEP) if name in sources.cues)
    return ["relief", *(n for n in usable if has_strokes or not sources.cues[n].needs_strokes)]


def overview_on(sources: Sources, cell: Sequence[int], names: Sequence[str] = ()) -> Overview:
    grid = sources.image.fine
    whole = tuple(slice(0, size) for size in grid.shape)
    sums = sums_of(sources, names, cell, whole, [0] * len(cell))
    return Overview.of(sums, grid.shape, grid.spacing, cell)
