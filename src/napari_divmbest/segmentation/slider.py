"""The same candidates at other diversities, fast enough to follow a slider."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..inference import ladder
from .candidates import Candidate, has_ladder, solve, towards_one
from .problem import Problem
from .readings import Recipe

_STOPS = np.arange(81) / 20  # the values that the diversity setting steps through


class DiversitySlider:
    def __init__(
        self, problem: Problem, candidates: Sequence[Candidate], classes: Array, labels: Array
    ) -> None:
        # The copy leaves behind the labelings that were solved along the way.
        self._problem, self._candidates = replace(problem), candidates
        self._classes, self._labels = classes, labels
        self._ladders: dict[Recipe, tuple[Array, Array]] = {}

    def __call__(self, diversity: float) -> Array:
        problem, labels = self._at(diversity), self._labels.copy()
        if diversity == self._problem.settings.diversity:
            return labels
        moving = {index: one for index, one in enumerate(self._candidates) if one.lean}
        if has_ladder(problem) and all(one.member is None for one in moving.values()):
            for index, candidate in moving.items():
                slopes, ranks = self._ladder(candidate.recipe)
                rung = np.abs(slopes - towards_one(problem, candidate.lean)).argmin()
                labeling = (ranks <= rung).view(np.uint8)
                if candidate.recipe.connected:
                    labeling = problem.without_untouched(labeling)
                labels[index] = self._classes.take(labeling)
        else:
            answers = solve(problem, list(moving.values()), None)
            for index, answer in zip(moving, answers, strict=True):
                labels[index] = self._classes.take(answer.labels)
        return labels

    def _at(self, diversity: float) -> Problem:
        return replace(self._problem, settings=replace(self._problem.settings, diversity=diversity))

    def _ladder(self, recipe: Recipe) -> tuple[Array, Array]:
        if recipe not in self._ladders:
            stops = [self._at(stop) for stop in _STOPS]
            leans = [one.lean for one in self._candidates if one.recipe == recipe and one.lean]
            slopes = np.unique([towards_one(stop, lean) for stop in stops for lean in leans])
            self._ladders[recipe] = slopes, ladder(self._problem.energy(recipe, None), slopes)
        return self._ladders[recipe]
