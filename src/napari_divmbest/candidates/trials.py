"""Choosing candidates for images without strokes, by trying them where the answer is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from ..arrays import Array
from ..evidence.gathering import Evidence
from ..settings import Settings
from .comparing import areas, unlikeness
from .naming import named
from .pool import Pool
from .readings import is_one_energy
from .recipe import Candidate

_REWARDS = (0.0, 1.0, -1.0, 2.5, -2.5, 6.0, -6.0)
_DISTINCT = 0.1  # as 1 - IoU


@dataclass(frozen=True, eq=False)
class LeftOut:
    """An image's evidence without its strokes, and its classes as far as they are known."""

    evidence: Evidence
    settings: Settings
    discounts: dict[str, Array]
    truth: Array  # numbered like strokes

    def score(self, labels: Array) -> float:
        """The mean IoU of the classes."""
        known, count = self.truth != 0, self.evidence.class_count
        found, truth = labels[known], self.truth[known] - 1
        both = areas(found[found == truth], count)
        either = areas(found, count) + areas(truth, count) - both
        return float(np.mean(both[either > 0] / either[either > 0]))


def best_candidates(
    own: Sequence[Candidate], trials: Sequence[LeftOut], classes: Array, cancel: Event | None
) -> tuple[Candidate, ...]:
    """Up to m: the best, and then the best of those that differ from all before them."""
    evidence, settings = trials[0].evidence, trials[0].settings
    tried = [replace(one, name="") for one in own]
    if not is_one_energy(settings):
        tried += [Candidate(own[0].recipe, reward) for reward in _REWARDS]
    tried = list(dict.fromkeys(tried))
    pools = (Pool(trial.evidence, trial.settings, trial.discounts) for trial in trials)
    found = [[answer.labels for answer in pool.solve(tried, cancel)] for pool in pools]
    scores = np.mean([list(map(t.score, row)) for t, row in zip(trials, found, strict=True)], 0)
    waiting = np.argsort(-scores, kind="stable").tolist()
    chosen: list[int] = []

    def novelty(index: int) -> float:
        gaps = [[unlikeness(row[index], row[k], len(classes)) for row in found] for k in chosen]
        return min([_DISTINCT, *(float(np.mean(gap)) for gap in gaps)])

    while waiting and len(chosen) < settings.m and novelty(best := max(waiting, key=novelty)):
        waiting.remove(best)
        chosen.append(best)
    return named([tried[index] for index in chosen], classes, evidence.outer)
