"""The same candidates at other diversities, fast enough to follow a slider."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..inference import ladder
from ..models.arrays import Array
from .problem import NAT, Candidate, Problem
from .readings import Recipe

_STOPS = np.arange(81) / 20  # the values that the diversity setting steps through


class DiversitySlider:
    def __init__(
        self, problem: Problem, candidates: Sequence[Candidate], classes: Array, labels: Array
    ) -> None:
        self._problem, self._candidates = problem, candidates
        self._classes, self._labels = classes, labels
        self._ladders: dict[Recipe, tuple[Array, Array]] = {}

    def __call__(self, diversity: float) -> Array:
        problem = replace(
            self._problem, settings=replace(self._problem.settings, diversity=diversity)
        )
        labels = self._labels.copy()
        for index, candidate in enumerate(self._candidates):
            if candidate.lean and problem.class_count == 2:
                slopes, ranks = self._ladder(candidate.recipe)
                rung = np.abs(slopes - _slope(candidate) * diversity).argmin()
                labels[index] = self._classes.take(ranks <= rung)
        moving = [
            index
            for index, one in enumerate(self._candidates)
            if one.member is not None or (one.lean and problem.class_count > 2)
        ]
        solved, _ = problem.solve([self._candidates[index] for index in moving])
        for index, labeling in zip(moving, solved, strict=True):
            labels[index] = self._classes[labeling]
        return labels

    def _ladder(self, recipe: Recipe) -> tuple[Array, Array]:
        if recipe not in self._ladders:
            leans = [_slope(one) for one in self._candidates if one.recipe == recipe]
            stops = np.append(_STOPS, self._problem.settings.diversity)
            slopes = np.unique(np.rint(np.outer(leans, stops)).astype(np.int32))
            self._ladders[recipe] = slopes, ladder(self._problem.energy(recipe), slopes)
        return self._ladders[recipe]


def _slope(candidate: Candidate) -> float:
    return NAT * (-candidate.lean if candidate.rest else candidate.lean)
