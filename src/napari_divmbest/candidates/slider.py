"""The same candidates at other diversities, fast enough to follow a slider."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..inference import ladder
from .pool import Pool
from .recipe import CORRECTED, Candidate, Recipe

_STOPS = np.arange(81) / 20  # the values that the diversity setting steps through


class DiversitySlider:
    def __init__(
        self, pool: Pool, candidates: Sequence[Candidate], classes: Array, labels: Array
    ) -> None:
        # The copy leaves behind the labelings that were solved along the way.
        self._pool, self._candidates = replace(pool), candidates
        self._classes, self._labels = classes, labels
        self._ladders: dict[Recipe, tuple[Array, Array]] = {}

    def __call__(self, diversity: float) -> Array:
        pool, labels = self._pool.at_diversity(diversity), self._labels.copy()
        if diversity == self._pool.settings.diversity:
            return labels
        moving = {
            index: one
            for index, one in enumerate(self._candidates)
            if one.reward and one.name != CORRECTED
        }
        if pool.has_ladder and all(one.alternative is None for one in moving.values()):
            labelings = [self._from_ladder(pool, one) for one in moving.values()]
        else:
            labelings = [answer.labels for answer in pool.solve(list(moving.values()), None)]
        for index, labeling in zip(moving, labelings, strict=True):
            labels[index] = self._classes.take(labeling)
        return labels

    def _from_ladder(self, pool: Pool, candidate: Candidate) -> Array:
        recipe = candidate.recipe
        if recipe not in self._ladders:
            stops = [pool.at_diversity(stop) for stop in _STOPS]
            rewards = [one.reward for one in self._candidates if one.recipe == recipe]
            slopes = np.unique([stop.rung(r) for stop in stops for r in rewards if r])
            self._ladders[recipe] = slopes, ladder(pool.energy(recipe, None), slopes)
        slopes, ranks = self._ladders[recipe]
        rung = np.abs(slopes - pool.rung(candidate.reward)).argmin()
        return pool.tidied((ranks <= rung).view(np.uint8), recipe)
