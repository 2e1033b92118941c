"""The energies that the readings give one image and its strokes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event

import numpy as np

from ..energy import Energy
from ..inference import minimize
from ..inference.cooperative import freeze, slopes_at
from ..models.arrays import Array, block_means, for_chunks, shrink
from ..models.contrast import OFFSETS, boundary_weights
from ..models.cues import STEPS_PER_NAT
from ..models.edge_groups import group_weights
from ..models.paper import paper_energy
from ..models.scene import Grid, Scene
from ..models.superpixels import split_by_strokes
from .evidence import Appearance, Cues
from .readings import Recipe
from .settings import Settings

NAT = 1024  # in the energies' integer costs
_COOPERATIVE_PRICE = 4  # Discounts only lower a boundary's price, so it starts higher.


@dataclass(frozen=True, eq=False)
class Problem:
    """The evidence on a scene, at its fine resolution or its coarse one."""

    scene: Scene
    appearance: Appearance | None
    cues: Cues
    marks: Array  # as in `Strokes`
    rest: int  # the class that surrounds the others
    settings: Settings
    discounts: dict[str, Array] = field(default_factory=dict)  # by reading: each edge group's slope
    enclosure: float = 0.0  # the share of the image's frame that is nearest to `rest`
    is_coarse: bool = False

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
        return replace(self, cues=cues, marks=marks, discounts={}, is_coarse=True)

    @cached_property
    def regions(self) -> Array | None:
        """Each pixel's superpixel, if the settings ask for them."""
        if self.is_coarse or not self.settings.superpixels:
            return None
        return split_by_strokes(self.scene.superpixels(self.settings.superpixels), self.marks)

    def slope(self, nats: float) -> int:
        """A reward for diversity in the energies' units, scaled by the diversity setting."""
        return round(NAT * nats * self.settings.diversity)

    def with_discounts(self, recipes: Iterable[Recipe], cancel: Event | None) -> "Problem":
        """Find which edge groups each cooperative recipe's best labeling gets at a discount.

        Holding those slopes fixed leaves an energy that is as quick as a plain one, and that means
        the same on every block and image that the model is applied to.
        """
        discounts, settings = dict(self.discounts), self.settings
        for recipe in recipes:
            if (recipe.cooperative or settings.thin) and recipe.reading not in discounts:
                plain = self._plain(recipe, _COOPERATIVE_PRICE)
                groups = self.scene.edge_groups(settings.groups)
                totals = group_weights(groups, plain.weights, settings.groups)
                energy = plain.cooperative(groups, settings.threshold * totals, settings.slope)
                labels = minimize(energy, search="greedy", cancel=cancel).labels
                discounts[recipe.reading] = slopes_at(energy, labels)
        return replace(self, discounts=discounts)

    def energy(self, recipe: Recipe) -> Energy:
        """On pixels."""
        if recipe.reading not in self.discounts:
            return self._plain(recipe, 1)
        groups = self.scene.edge_groups(self.settings.groups)
        slopes = self.discounts[recipe.reading]
        return freeze(self._plain(recipe, _COOPERATIVE_PRICE), groups, slopes, rounded=True)

    def _plain(self, recipe: Recipe, markup: float) -> Energy:
        grid, smoothness = self.grid, self.settings.smoothness
        if recipe.reading == "paper" and self.appearance:
            sigma = float(grid.usual_differences.mean())
            mixtures = self.appearance.mixtures
            return paper_energy(grid.colours, mixtures, self.marks, sigma, smoothness, NAT)
        price = NAT * recipe.smoothness * smoothness * markup
        weights = boundary_weights(grid.alike, grid.spacing, price, recipe.floor, recipe.sharpness)
        hard = min(1000 * NAT + round(8 * price / min(grid.spacing)), 2**30)
        return Energy.grid(self._unary(recipe, hard), weights, OFFSETS[self.marks.ndim])

    def _unary(self, recipe: Recipe, hard: int) -> Array:
        count, marks = self.class_count, self.marks.reshape(-1)
        terms = [
            (self.cues[name].reshape(count, -1), np.int16(round(share * NAT / STEPS_PER_NAT)))
            for name, share in recipe.shares(self.cues).items()
        ]
        # Subtracted cues are offset, so that no cost is negative.
        offset = sum(255 * max(-int(w), 0) for _, w in terms)
        unary = np.empty((marks.size, count), np.int32)

        def combine(run: slice) -> None:
            painted = np.flatnonzero(marks[run] != 0)
            for index in range(count):
                costs = np.full(run.stop - run.start, offset, np.int32)
                for cue, share in terms:
                    costs += cue[index, run] * share
                costs[painted] = hard * (marks[run][painted] != index + 1)
                unary[run, index] = costs

        for_chunks(combine, marks.size)
        return unary.reshape(*self.marks.shape, count)
