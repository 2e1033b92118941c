"""What candidates would be at a sample of the pixels, before any cut. That is enough to compare."""

from dataclasses import replace
from itertools import product

import numpy as np

from ..arrays import Array
from ..evidence.gathering import Evidence
from ..evidence.overview import cell_for
from ..evidence.unet import HEADS
from ..evidence.weighing import TOUCHED
from .comparing import unlikeness
from .energies import rough_labels
from .naming import apart_from, how_it_differs
from .readings import look_alikes
from .recipe import Candidate, Recipe

_SAMPLES = 20_000  # of a plane
_SAME_MEANING = 0.25  # as 1 - IoU
_PASSED_OVER = 0.25  # of the look-alikes' area


class Rough:
    def __init__(self, evidence: Evidence) -> None:
        shape, spacing = evidence.grid.shape, evidence.grid.spacing
        area = np.sort(np.multiply(shape, spacing))[-2:].prod()
        sample = evidence.sampled(cell_for(shape, spacing, (area / _SAMPLES) ** 0.5))
        self._evidence = sample.with_heads(product(sample.weighings, range(TOUCHED + 1)))
        self._labelings: dict[Candidate, Array] = {}

    def distance(self, first: Candidate, second: Candidate) -> float:
        return unlikeness(self._labels(first), self._labels(second), self._evidence.class_count)

    def described(self, one: Candidate, first: Candidate) -> Candidate:
        """Named for how it differs from the first, if its recipe has no name."""
        if (recipe := one.recipe).name:
            return one
        name = how_it_differs(self._labels(one), self._labels(first), self._evidence.outer)
        stand_in = recipe.stand_in and replace(recipe.stand_in, name=name)
        return Candidate(replace(recipe, name=name, stand_in=stand_in))

    def matched(self, one: Candidate) -> Candidate:
        """With the head that means the same without strokes, or else marked as having none."""
        recipe = one.recipe
        if not recipe.stand_in:
            return one
        heads = {0: [0], TOUCHED: []}.get(recipe.head, [recipe.head, *range(HEADS)])
        tried = (replace(recipe.stand_in, head=head) for head in heads)
        stand_in = next((other for other in tried if self._stands_for(other, one)), None)
        return replace(one, recipe=replace(recipe, stand_in=stand_in or look_alikes(recipe)))

    def _stands_for(self, stand_in: Recipe, one: Candidate) -> bool:
        if one.recipe.head:
            return self.distance(Candidate(stand_in, one.reward), one) < _SAME_MEANING
        # The best guess may differ, so long as it passes over few look-alikes.
        alike, found = (
            self._labels(Candidate(recipe)) != self._evidence.outer
            for recipe in (stand_in, one.recipe)
        )
        return bool(apart_from(alike, found).sum() <= _PASSED_OVER * alike.sum())

    def _labels(self, candidate: Candidate) -> Array:
        key = Candidate(replace(candidate.recipe, name="", stand_in=None), candidate.reward)
        if key not in self._labelings:
            self._labelings[key] = rough_labels(self._evidence, candidate)
        return self._labelings[key]
