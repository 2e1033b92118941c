"""Which candidates to offer, and in what order. They are tried out on the coarse grid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from threading import Event

import numpy as np

from ..arrays import Array
from ..evidence.gathering import Evidence
from .comparing import areas, unlikeness
from .planning import plan
from .pool import Answer, Pool
from .readings import recipe_for
from .recipe import CORRECTED, Candidate, Recipe

_NEAR = 0.03  # Candidates whose IoU is within this of 1 are near-duplicates.
_VISIBLE = 0.3  # how far apart the extremes of one reading should be, as 1 - IoU
_WITHERED = 0.2  # of the area that a class has in the reference
_SPARSE = 0.05  # of the image
_FEW_PIXELS = 2**14  # Half of so few is a poor stand-in, and saves no time.
_REWARDS = (1.0, 2.0, 0.5, 3.0, 0.25, 1.5, 0.75, 0.125)


class Selection(ABC):
    """A way to draw the m candidates from a pool."""

    advice = ""  # for when there are fewer than m

    def __init__(self, pool: Pool, first: Candidate) -> None:
        self.pool, self.first = pool, first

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

    @abstractmethod
    def _offers(self, cancel: Event | None) -> Iterator[Candidate]:
        """Candidates in the order in which to offer them, for as long as more are wanted."""

    @abstractmethod
    def _ranked(self, answers: list[Answer]) -> list[Answer]: ...


def select(pool: Pool) -> Selection:
    evidence, settings = pool.evidence, pool.settings
    if settings.reading != "auto":
        recipe = recipe_for(settings.reading, evidence.costs, exact=True)
        is_taught = any(cue.is_appearance for cue in evidence.cues.values())
        if (recipe.needs_strokes and not evidence.has_every_stroke) or (
            recipe.reading == "paper" and not is_taught
        ):
            raise ValueError(f"the reading {recipe.reading!r} needs strokes of every class")
        return OneEnergy(pool, Candidate(recipe))
    order = plan(evidence, pool.coarse.evidence, settings)
    if settings.method == "joint":
        return ManyReadings(pool, order)
    recipe = recipe_for(order[0].recipe.reading, evidence.costs, exact=True)
    return OneEnergy(pool, Candidate(recipe))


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
            withers = any(_is_withered(evidence, labels, [best], True) for labels in (less, more))
            if withers or unlikeness(less, more, evidence.class_count) > _VISIBLE:
                high, is_high_sound = reward, not withers
            else:
                low = reward
        # Whole objects come and go at once, so just below `high` there may be no difference at all.
        return high if is_high_sound else low


class ManyReadings(Selection):
    """First those that are clearly unlike all before them, then the near-duplicates."""

    def __init__(self, pool: Pool, order: Sequence[Candidate]) -> None:
        super().__init__(pool, order[0])
        self._order = order

    def _offers(self, cancel: Event | None) -> Iterator[Candidate]:
        coarse, order, settings = self.pool.coarse, self._order, self.pool.settings
        yield order[0]
        recipes = list(dict.fromkeys(candidate.recipe for candidate in order))
        offered: list[Array] = []
        passed_over: list[Answer] = []
        tried: set[Candidate] = set()

        def novelty(answer: Answer) -> float:
            count = coarse.evidence.class_count
            return min(unlikeness(answer.labels, other, count) for other in offered)

        def sift(wave: Sequence[Candidate], nearness: float) -> Iterator[Candidate]:
            fresh = [candidate for candidate in wave if candidate not in tried]
            tried.update(fresh)
            for answer in coarse.solve(fresh, cancel):
                is_rewarded = answer.candidate.reward != 0
                if not offered:
                    offered.append(answer.labels)
                elif _is_withered(coarse.evidence, answer.labels, offered, is_rewarded):
                    continue
                elif novelty(answer) > nearness:
                    offered.append(answer.labels)
                    yield answer.candidate
                else:
                    passed_over.append(answer)

        def more_and_less(reward: float, recipes: Sequence[Recipe]) -> list[Candidate]:
            return [Candidate(one, sign * reward) for one in recipes for sign in (1, -1)]

        yield from sift(order[: settings.m], _NEAR)
        for start in range(settings.m, len(order), 2):
            yield from sift(order[start : start + 2], _NEAR)
        yield from sift(more_and_less(_REWARDS[0], recipes[:1]), _NEAR)
        while passed_over:
            passed_over.remove(answer := max(passed_over, key=novelty))
            offered.append(answer.labels)
            yield answer.candidate  # even a twin of another may differ from it at full resolution
        fruitless = 0
        for reward in _REWARDS if settings.diversity else ():
            before = len(offered)
            yield from sift(more_and_less(reward, recipes), 0)
            fruitless = 0 if len(offered) > before else fruitless + 1
            if fruitless == 2:
                return

    def _ranked(self, answers: list[Answer]) -> list[Answer]:
        """They stay in order, but those that kept only strokes go last."""
        strokes, count = self.pool.evidence.strokes, self.pool.evidence.class_count
        painted = areas(strokes - 1, count)
        # Dense strokes, or those of a class between two others, may well be all that there is.
        is_sparse = (painted < _SPARSE * strokes.size) & (count == 2)
        # So may strokes that nearly fill one object, but hardly those scattered over many.
        least = painted * is_sparse * (1.2 if answers[0].candidate.recipe.connected else 1.5)
        return sorted(answers, key=lambda answer: bool((areas(answer.labels, count) < least).any()))


def named(candidates: Sequence[Candidate], classes: Array, outer: int) -> tuple[Candidate, ...]:
    """With short names that say how they differ. "More" is more of all but the lowest class."""
    # A reward takes from the outer class, which need not be the background.
    words = ("more", "less") if outer == 0 else ("less", "more")
    of_what = f" of {classes[outer]}" if outer and len(classes) > 2 else ""
    names: list[str] = []
    for candidate in candidates:
        name = candidate.recipe.name
        if candidate.name == CORRECTED:
            name = CORRECTED
        elif candidate.alternative is not None:
            name = f"alternative {len(names)}" if names else name
        elif candidate.reward:
            milder = sum(
                other.name != CORRECTED
                and other.recipe == candidate.recipe
                and 0 < other.reward / candidate.reward < 1
                for other in candidates
            )
            degree = f" {milder + 1}" if milder else ""
            name += f", {words[candidate.reward < 0]}{degree}{of_what}"
        names.append(name)
    return tuple(replace(one, name=name) for one, name in zip(candidates, names, strict=True))


def _is_withered(
    evidence: Evidence, labels: Array, others: Sequence[Array], is_rewarded: bool
) -> bool:
    """Whether a class has shrunk to next to nothing, which also covers one taking everything."""
    painted, mine, *theirs = (
        areas(one, evidence.class_count) for one in (evidence.strokes - 1, labels, *others)
    )
    gains, usual = mine - painted, np.min(theirs, axis=0) - painted
    withered = (gains < _WITHERED * usual) & (is_rewarded | (gains <= painted))
    # A class that only the scores suggest may well be absent.
    return bool((withered & (painted > 0)).any() or np.count_nonzero(~withered) < 2)
