"""Which candidates to offer, and in what order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, islice
from threading import Event

import numpy as np

from ..arrays import Array
from ..evidence.cues.weighed import Placed
from ..evidence.gathering import Evidence
from .comparing import areas, unlikeness
from .objective import best_set
from .pool import Answer, Pool
from .readings import is_one_energy, recipes_for
from .recipe import Candidate
from .rough import Rough

_REWARDS = {2.0: 0.004, -2.0: 0.004, 3.5: 0.0, -3.5: 0.0}  # with their merits
_MEANING = 0.04  # the merit of another meaning of the strokes
_FURTHER_REWARDS = 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0
_TRIES = 3  # for each candidate, before the rest are taken for twins too
_VISIBLE = 0.3  # how far apart the extremes of one reading should be, as 1 - IoU
_WITHERED = 0.2  # of the area that a class has in the reference
_SPARSE = 0.05  # of the image
_FEW_PIXELS = 2**14  # Half of so few is a poor stand-in, and saves no time.


@dataclass(eq=False)
class Selection(ABC):
    """A way to draw the m candidates from a pool."""

    advice = ""  # for when there are fewer than m

    pool: Pool
    first: Candidate
    others: Sequence[Candidate] = ()

    def answers(self, cancel: Event | None, progress: Callable[[float], object]) -> list[Answer]:
        """Up to m distinct ones, likeliest first."""
        waiting, count = self._offers(cancel), self.pool.settings.m
        answers: list[Answer] = []
        while batch := list(islice(waiting, count - len(answers))):
            progress(len(answers) / count)
            for answer in self.pool.solve(batch, cancel):
                if not any(np.array_equal(answer.labels, other.labels) for other in answers):
                    answers.append(answer)
        return self._ranked(answers)

    def for_other_images(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """As a model keeps them: each says whether it means the same without strokes."""
        if Placed.name not in self.first.recipe.weights:
            return list(candidates)
        return list(map(self._rough.matched, candidates))

    def shortfall(self, count: int) -> list[str]:
        """Notes for the user, if `count` is less than m."""
        evidence, settings = self.pool.evidence, self.pool.settings
        if count == settings.m:
            return []
        found = (
            "is only one distinct answer" if count == 1 else f"are only {count} distinct answers"
        )
        advice = "" if evidence.strokes.all() else self.advice
        if settings.measure == "label_cost":
            advice = "Label cost can only remove a class that comes from scores and has no strokes."
        elif settings.measure == "label_transitions" and evidence.class_count < 3:
            advice = "Label transitions need three or more classes."
        note = f"There {found} for these strokes and settings, not {settings.m}."
        return [note, advice] if advice else [note]

    @cached_property
    def _rough(self) -> Rough:
        return Rough(self.pool.evidence)

    @abstractmethod
    def _offers(self, cancel: Event | None) -> Iterator[Candidate]:
        """Candidates in the order in which to offer them, for as long as more are wanted."""

    @abstractmethod
    def _ranked(self, answers: list[Answer]) -> list[Answer]: ...


def select(pool: Pool) -> Selection:
    first, *others = map(Candidate, recipes_for(pool.evidence, pool.settings))
    return OneEnergy(pool, first) if is_one_energy(pool.settings) else Several(pool, first, others)


class OneEnergy(Selection):
    """The m diverse labelings of one energy, lowest first."""

    advice = "A higher diversity may give more."

    def _offers(self, cancel: Event | None) -> Iterator[Candidate]:
        recipe, settings = self.first.recipe, self.pool.settings
        if settings.m == 1:
            return iter([self.first])
        step = self._largest_reward(cancel) / (settings.m - 1)
        has_map = settings.m % 2 == 1 or not settings.keep_map
        if self.pool.evidence.class_count == 2 and settings.method == "joint" and has_map:
            multiples = sorted(range(1 - settings.m, settings.m, 2), key=abs)
            return (Candidate(recipe, step * multiple) for multiple in multiples)
        return (Candidate(recipe, step, index) for index in range(settings.m))

    def _ranked(self, answers: list[Answer]) -> list[Answer]:
        return sorted(answers, key=lambda answer: answer.energy)

    def _largest_reward(self, cancel: Event | None) -> float:
        """About the least whose two directions differ visibly, short of withering a class."""
        is_small = self.pool.evidence.strokes.size <= _FEW_PIXELS
        trial = (self.pool if is_small else self.pool.coarse).at_diversity(1.0)
        best, evidence = trial.solve([self.first], cancel)[0].labels, trial.evidence
        low, high, is_high_sound = 1 / 32, 8.0, False
        for _ in range(6):
            reward = (low * high) ** 0.5
            both = [Candidate(self.first.recipe, sign * reward) for sign in (-1, 1)]
            less, more = (answer.labels for answer in trial.solve(both, cancel))
            withers = any(_is_withered(evidence, labels, best) for labels in (less, more))
            if withers or unlikeness(less, more, evidence.class_count) > _VISIBLE:
                high, is_high_sound = reward, not withers
            else:
                low = reward
        # Whole objects come and go at once, so just below `high` there may be no difference at all.
        return high if is_high_sound else low


class Several(Selection):
    """The best m by the joint objective, of several minima and the first's alternatives."""

    def _offers(self, cancel: Event | None) -> Iterator[Candidate]:
        settings = self.pool.settings
        if settings.m == 1:
            return iter([self.first])
        merits = {self._rough.described(one, self.first): self._merit(one) for one in self.others}
        recipes = [one.recipe for one in (self.first, *merits)]
        if settings.diversity:
            merits |= {Candidate(recipes[0], reward): gain for reward, gain in _REWARDS.items()}
        order = [self.first, *sorted(merits, key=lambda one: -merits[one])]
        rewards = _FURTHER_REWARDS if settings.diversity else ()
        further = (Candidate(recipe, reward) for reward in rewards for recipe in recipes)
        offers = chain(self._best(order, merits), order, further)
        return islice(dict.fromkeys(offers), _TRIES * settings.m)

    def _merit(self, one: Candidate) -> float:
        """The IoU that it may gain over the first."""
        if one.recipe.name:
            return _MEANING
        weighing = next(iter(self.pool.evidence.weighings.values()))
        return max(float(weighing.merits[one.recipe.head]) / 10, 0)

    def _best(self, order: list[Candidate], merits: dict[Candidate, float]) -> list[Candidate]:
        """They are compared at a diversity of 1, so that the setting only moves them."""
        distances = np.zeros((len(order), len(order)))
        for (i, first), (j, second) in combinations(enumerate(order), 2):
            distances[i, j] = distances[j, i] = self._rough.distance(first, second)
        gains = np.array([merits.get(one, 0) for one in order])
        is_moving = np.array([one.reward != 0 for one in order])
        return [order[k] for k in best_set(gains, distances, self.pool.settings.m, is_moving)]

    def _ranked(self, answers: list[Answer]) -> list[Answer]:
        """They stay in order, but those that kept little more than sparse strokes go last."""
        strokes, count = self.pool.evidence.strokes, self.pool.evidence.class_count
        painted = areas(strokes - 1, count)
        least = 1.5 * painted * (painted < _SPARSE * strokes.size) * (count == 2)
        return sorted(answers, key=lambda answer: bool((areas(answer.labels, count) < least).any()))


def _is_withered(evidence: Evidence, labels: Array, best: Array) -> bool:
    """Whether a class has shrunk to next to nothing, which also covers one taking everything."""
    painted, mine, usual = (
        areas(one, evidence.class_count) for one in (evidence.strokes - 1, labels, best)
    )
    withered = mine - painted < _WITHERED * (usual - painted)
    # A class that only the scores suggest may well be absent.
    return bool((withered & (painted > 0)).any() or np.count_nonzero(~withered) < 2)
