"""Choosing candidates for images without strokes, by trying them where the answer is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from threading import Event

import numpy as np

from ..arrays import Array, spread_indices
from ..evidence.cue import STEPS_PER_NAT
from ..evidence.gathering import Evidence
from ..settings import Settings
from .comparing import areas, unlikeness
from .pool import Pool
from .readings import recipes_for
from .recipe import Candidate, Recipe
from .selection import named
from .weigher import HEAVIEST, weigh

_READINGS = ("similar", "smooth", "detail")
_REWARDS = (0.0, 0.5, -0.5)
_SAMPLES = 1500  # of each class in each trial
_RIDGE = 0.05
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
    if not own[0].recipe.exact and not settings.thin:
        usual = recipes_for(evidence, weigh(evidence))
        usual |= {one.recipe.reading: one.recipe for one in own}
        recipes = [own[0].recipe, *(usual[name] for name in _READINGS)]
        recipes.append(_fitted(usual["similar"], trials))
        recipes.append(replace(recipes[-1], name="finer", prices=_finer(recipes[-1].prices)))
        tried += [Candidate(recipe, reward) for recipe in recipes for reward in _REWARDS]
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


def _finer(prices: tuple[float, float, float]) -> tuple[float, float, float]:
    return prices[0] / 4, prices[1] / 4, prices[2] / 4


def _fitted(like: Recipe, trials: Sequence[LeftOut]) -> Recipe:
    """The recipe with the weights that best predict the trials, by logistic regression."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    names, count = list(trials[0].evidence.costs), trials[0].evidence.class_count
    parts = []
    for trial, index in product(trials, range(count)):
        if len(pixels := np.flatnonzero(trial.truth == index + 1)):
            at = trial.evidence.at(some := pixels[spread_indices(len(pixels), _SAMPLES)])
            # A rare class has more say than its area, as it has in the mean IoU.
            say = np.full(len(some), (len(pixels) / trial.truth.size) ** 0.5 / len(some))
            parts.append(([at[name] for name in names], np.full(len(some), index), say))
    costs, classes, says = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    nats = costs / np.float32(STEPS_PER_NAT)
    truth = (classes == np.arange(count)[:, None]) * (says / says.sum())
    start = np.array([np.mean(like.weights.get(name, 0)) for name in names])

    def loss(numbers: Array) -> tuple[float, Array]:
        weights, offsets = np.split(numbers, [len(names)])
        logs = log_softmax(-np.tensordot(weights, nats, 1) - offsets[:, None], axis=0)
        errors, strayed = truth - np.exp(logs) * truth.sum(axis=0), weights - start
        slopes = np.tensordot(nats, errors, 2) + 2 * _RIDGE * strayed, errors.sum(axis=1)
        return _RIDGE * strayed @ strayed - (logs * truth).sum(), np.concatenate(slopes)

    found = minimize(loss, np.r_[start, np.zeros(count)], jac=True, method="L-BFGS-B").x.round(3)
    weights = dict(zip(names, found[:-count].clip(-HEAVIEST, HEAVIEST).tolist(), strict=True))
    offsets = tuple(found[-count:].tolist())
    return replace(like, name="as taught", weights=weights, offsets=offsets, bias=0)
