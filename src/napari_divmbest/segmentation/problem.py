"""The energies of one image and its strokes, and the labelings that candidates stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Event

import numpy as np

from ..energy import Energy
from ..inference import diverse, ladder, minimize
from ..models.arrays import Array, block_means, for_chunks, shrink
from ..models.contrast import OFFSETS, boundary_weights
from ..models.cues import STEPS_PER_NAT
from ..models.scene import Grid
from ..threads import parallel_map
from .evidence import Cues
from .readings import Recipe
from .settings import Settings

NAT = 1024  # in the energies' integer costs
_MOST_PIXELS_SIDE_BY_SIDE = 2**23  # larger images solve one energy at a time, to save memory


@dataclass(frozen=True)
class Candidate:
    """How to get one labeling. Lengths of `lean` and `spread` are nats a pixel at diversity 1."""

    name: str
    recipe: Recipe
    lean: float = 0.0  # a reward for leaving class `rest`; with two classes, the joint optimum
    rest: int = 0
    member: int | None = None  # or else: this one of the labelings that `diverse` finds
    spread: float = 0.0  # with this lambda


@dataclass(frozen=True, eq=False)
class Problem:
    grid: Grid
    cues: Cues
    marks: Array
    settings: Settings

    @cached_property
    def class_count(self) -> int:
        return len(next(iter(self.cues.values())))

    def shrunk(self, grid: Grid, factors: Sequence[int]) -> "Problem":
        """The same problem on a coarser grid."""
        cues = {name: block_means(cue, factors).astype(np.uint8) for name, cue in self.cues.items()}
        return Problem(grid, cues, shrink(self.marks, factors, np.maximum), self.settings)

    def energy(self, recipe: Recipe, lean: float = 0.0, rest: int = 0) -> Energy:
        price = NAT * recipe.smoothness * self.settings.smoothness
        weights = boundary_weights(self.grid.alike, self.grid.spacing, price, recipe.floor)
        shares = {"scores": 1.0, **recipe.cues}
        terms = [
            (self.cues[name].reshape(self.class_count, -1), round(share * NAT / STEPS_PER_NAT))
            for name, share in shares.items()
            if name in self.cues
        ]
        hard = NAT * 1000 + int(12 * price / min(self.grid.spacing))
        marks = self.marks.reshape(-1)
        unary = np.empty((marks.size, self.class_count), np.int32)

        def combine(run: slice) -> None:
            painted = np.flatnonzero(marks[run] != 0)
            for index in range(self.class_count):
                costs = np.full(run.stop - run.start, self.slope(lean) * (index == rest), np.int32)
                for cue, share in terms:
                    costs += cue[index, run] * np.int32(share)
                costs[painted] = hard * (marks[run][painted] != index + 1)
                unary[run, index] = costs

        for_chunks(combine, marks.size)
        offsets = OFFSETS[self.marks.ndim]
        return Energy.grid(unary.reshape(*self.marks.shape, -1), weights, offsets)

    def slope(self, lean: float) -> int:
        return round(NAT * lean * self.settings.diversity)

    def solve(
        self, candidates: Sequence[Candidate], cancel: Event | None = None
    ) -> tuple[list[Array], list[float]]:
        """Each candidate's labeling, and its energy in nats under its own recipe."""
        families: dict[tuple[Recipe, int], list[Candidate]] = {}
        for index, candidate in enumerate(candidates):
            shares_work = self.class_count == 2 or candidate.member is not None
            families.setdefault((candidate.recipe, 0 if shares_work else index), []).append(
                candidate
            )

        def solve(family: list[Candidate]) -> list[tuple[Candidate, tuple[Array, float]]]:
            return list(zip(family, self._solve_family(family, cancel), strict=True))

        if self.marks.size <= _MOST_PIXELS_SIDE_BY_SIDE:
            solved = parallel_map(solve, families.values())
        else:
            solved = [solve(family) for family in families.values()]
        found = dict(pair for family in solved for pair in family)
        return [found[one][0] for one in candidates], [found[one][1] / NAT for one in candidates]

    def _solve_family(
        self, family: list[Candidate], cancel: Event | None
    ) -> list[tuple[Array, float]]:
        first, settings = family[0], self.settings
        if first.member is not None:
            result = diverse(
                self.energy(first.recipe),
                settings.m,
                self.slope(first.spread),
                settings.method,
                k=settings.k or None,
                measure=settings.measure,
                keep_map=settings.keep_map,
                cancel=cancel,
            )
            return [(result.labels[one.member], result.energies[one.member]) for one in family]
        if len(family) == 1:
            best = minimize(self.energy(first.recipe, first.lean, first.rest), cancel=cancel)
            leaning = np.count_nonzero((best.labels == first.rest) & (self.marks == 0))
            return [(best.labels, best.energy - self.slope(first.lean) * int(leaning))]
        energy = self.energy(first.recipe)
        slopes = [self.slope(-one.lean if one.rest else one.lean) for one in family]
        rungs = sorted(set(slopes))
        ranks = ladder(energy, rungs, cancel=cancel)
        labelings = [(ranks <= rungs.index(slope)).view(np.uint8) for slope in slopes]
        return [(labels, energy(labels)) for labels in labelings]
