"""The energies that the readings give one image and its strokes."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np

from ..arrays import Array, block_means, for_chunks, pieces_at, shrink
from ..energy import Energy
from ..evidence.contrast import OFFSETS, boundary_weights
from ..evidence.cues import STEPS_PER_NAT
from ..evidence.edge_groups import group_weights
from ..evidence.paper import paper_energy
from ..evidence.scene import Grid, Scene
from ..evidence.superpixels import split_by_strokes
from ..inference import WarmStart, minimize
from ..inference.cooperative import freeze, slopes_at
from ..reuse import allocate
from ..settings import Settings
from .evidence import Appearance, Cues
from .readings import Recipe

NAT = 1024  # in the energies' integer costs
_COOPERATIVE_PRICE = 4  # Discounts only lower a boundary's price, so it starts higher.


@dataclass(frozen=True, eq=False)
class Guide:
    """A coarse answer. Pixels well inside its regions keep their class if their own costs agree.

    Outlines and whatever the coarse grid could not show stay free, and the cut is much quicker.
    """

    inner: Array  # like marks, on the fine grid
    lean: float


@dataclass(eq=False)
class Problem:
    """The evidence on a scene, at its fine resolution or its coarse one."""

    scene: Scene
    appearance: Appearance | None
    cues: Cues
    marks: Array  # as in `Strokes`
    rest: int  # the class that surrounds the others
    settings: Settings
    # For each cooperative reading, its edge groups' slopes. `energy` adds those that are missing.
    discounts: dict[str, Array] = field(default_factory=dict)
    enclosure: float = 0.0  # the share of the image's frame that is nearest to `rest`
    flows: dict[Hashable, WarmStart] = field(default_factory=dict)  # of earlier coarse cuts
    is_coarse: bool = False
    solved: dict[Hashable, Any] = field(default_factory=dict, init=False)  # for `candidates.solve`

    @property
    def grid(self) -> Grid:
        return self.scene.coarse if self.is_coarse else self.scene.fine

    @property
    def class_count(self) -> int:
        return len(next(iter(self.cues.values())))

    @cached_property
    def coarse(self) -> "Problem":
        """A stand-in that is quick to solve: half the resolution, plain edges, no superpixels."""
        factors = self.scene.factors
        cues = {name: block_means(cue, factors).astype(np.uint8) for name, cue in self.cues.items()}
        marks = shrink(self.marks, factors, np.maximum)
        return replace(self, cues=cues, marks=marks, is_coarse=True)

    def with_marks(self, marks: Array) -> "Problem":
        """The same evidence under other constraints."""
        changed = replace(self, marks=marks)
        changed.coarse = replace(self.coarse, marks=shrink(marks, self.scene.factors, np.maximum))
        return changed

    @cached_property
    def regions(self) -> Array | None:
        """Each pixel's superpixel, if the settings ask for them."""
        if self.is_coarse or not self.settings.superpixels:
            return None
        return split_by_strokes(self.scene.superpixels(self.settings.superpixels), self.marks)

    def slope(self, nats: float) -> int:
        """A reward for diversity in the energies' units, scaled by the diversity setting."""
        return round(NAT * nats * self.settings.diversity)

    def charges(self, lean: float) -> Array:
        """What a lean adds to the cost of each class."""
        slope = self.slope(lean)
        charged = (np.arange(self.class_count) == self.rest) == (slope > 0)
        charges: Array = charged * np.int32(abs(slope))
        return charges

    def without_untouched(self, labels: Array) -> Array:
        """Give each object that holds no stroke to the nearest other class."""
        strokes = np.flatnonzero((self.marks != 0) & (self.marks != self.rest + 1))
        is_dropped = (pieces_at(labels, strokes) == 0) & (labels != self.rest)
        if self.class_count == 2:
            kept: Array = labels ^ is_dropped
            return kept
        kept, nearest = labels.copy(), self.cues["distance"][:, is_dropped].argmin(axis=0)
        kept[is_dropped] = np.where(nearest == labels[is_dropped], self.rest, nearest)
        return kept

    def is_cooperative(self, recipe: Recipe) -> bool:
        return (recipe.cooperative or self.settings.thin) and not self.is_coarse

    def energy(self, recipe: Recipe, cancel: Event | None, guide: Guide | None = None) -> Energy:
        """On pixels.

        For a cooperative recipe, the edge groups that its best labeling gets at a discount are
        found once. Holding those slopes fixed leaves an energy that is as quick as a plain one,
        and that means the same on every block and image that the model is applied to.
        """
        if not self.is_cooperative(recipe):
            return self._plain(recipe, 1, guide)
        settings = self.settings
        plain = self._plain(recipe, _COOPERATIVE_PRICE, guide)
        groups = self.scene.edge_groups(settings.groups)
        if recipe.reading not in self.discounts:
            totals = group_weights(groups, plain.weights, settings.groups)
            energy = plain.cooperative(groups, settings.threshold * totals, settings.slope)
            labels = minimize(energy, search="greedy", cancel=cancel).labels
            self.discounts[recipe.reading] = slopes_at(energy, labels)
        return freeze(plain, groups, self.discounts[recipe.reading], rounded=True)

    def _plain(self, recipe: Recipe, markup: float, guide: Guide | None) -> Energy:
        grid, smoothness = self.grid, self.settings.smoothness
        if recipe.reading == "paper" and self.appearance:
            sigma = float(grid.usual_squares[0].sum(axis=1).mean())
            mixtures = self.appearance.mixtures
            return paper_energy(grid.colours, mixtures, self.marks, sigma, smoothness, NAT)
        prices = [NAT * smoothness * markup * price for price in recipe.prices]
        weights = boundary_weights(grid.flatness, grid.spacing, prices)
        hard = np.int32(min(1000 * NAT + round(8 * sum(prices) / min(grid.spacing)), 2**30))
        return Energy.grid(self._unary(recipe, hard, guide), weights, OFFSETS[self.marks.ndim])

    def _unary(self, recipe: Recipe, hard: np.int32, guide: Guide | None) -> Array:
        count, marks = self.class_count, self.marks.reshape(-1)
        numbers = np.arange(1, count + 1, dtype=np.uint8)[:, None]
        terms = [
            (self.cues[name].reshape(count, -1), np.int16(round(share * NAT / STEPS_PER_NAT)))
            for name, share in recipe.shares(self.cues).items()
        ]
        unary = allocate((marks.size, count), np.int32)

        def combine(run: slice) -> None:
            costs = np.zeros((count, run.stop - run.start), np.int16)  # 32 nats; cues sum to less
            for cue, share in terms:
                costs += cue[:, run] * share
            costs[self.rest] += round(NAT * recipe.bias)
            costs -= costs.min(axis=0)
            held = marks[run]
            if guide is not None:
                leaning = costs + self.charges(guide.lean).astype(np.int16)[:, None]
                backed = (guide.inner.reshape(-1)[run] == numbers) & (
                    leaning == leaning.min(axis=0)
                )
                held = held + guide.inner.reshape(-1)[run] * (backed.any(axis=0) & (held == 0))
            for index, forbidden in enumerate((held != numbers) & (held != 0)):
                np.add(costs[index], forbidden * hard, out=unary[run, index])

        for_chunks(combine, marks.size)
        return unary.reshape(*self.marks.shape, count)
