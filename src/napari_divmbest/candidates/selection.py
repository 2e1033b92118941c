"""Which candidates to offer, and in what order. They are tried out on the coarse grid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice
from threading import Event

import numpy as np

from ..arrays import Array, pieces_at
from ..evidence.gathering import Evidence
from .comparing import areas, unlikeness
from .objective import TWINS, best_set
from .pool import Answer, Pool
from .readings import recipes_for
from .recipe import CORRECTED, Candidate, Recipe
from .weigher import weigh

_SPARES = 2, 5  # how many more than m are tried out: at first, and if too few are of use
_FURTHER_REWARDS = 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0
_MOST_PIXELS_OFFERED_THIN = 2**23
_ASTRAY = 0.5  # Only another meaning of the strokes is ever right so far from the best guess.
_MEANINGS = "similar", "touched", "lines"
_MEANING = 0.008  # the least merit of a meaning of the strokes that must be tried
_TRIES = 3  # for each candidate, before the rest are taken for twins too
_VISIBLE = 0.3  # how far apart the extremes of one reading should be, as 1 - IoU
_WITHERED = 0.2  # of the area that a class has in the reference
_PASSED_OVER = 0.25  # of the look-alikes' area
_SPARSE = 0.05  # of the image
_FEW_PIXELS = 2**14  # Half of so few is a poor stand-in, and saves no time.


@dataclass(eq=False)
class Selection(ABC):
    """A way to draw the m candidates from a pool."""

    advice = ""  # for when there are fewer than m

    pool: Pool
    first: Candidate
    recipes: dict[str, Recipe]  # of every reading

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
        """A best guess that passes over look-alikes rests on where the strokes are, and says so."""
        guess, similar = self.recipes["likeliest"], self.recipes["similar"]
        if not guess.needs_strokes or all(one.recipe != guess for one in candidates):
            return list(candidates)
        coarse = self.pool.coarse
        answers = coarse.solve([Candidate(guess), Candidate(similar)], None)
        found, alike = (answer.labels != coarse.evidence.outer for answer in answers)
        touched = pieces_at(alike, np.flatnonzero(alike & (coarse.evidence.strokes != 0))) != 0
        passed_over = alike & ~touched & ~found
        if np.count_nonzero(passed_over) > _PASSED_OVER * np.count_nonzero(alike):
            placed = replace(guess, stand_in=similar)
            return [replace(c, recipe=placed) if c.recipe == guess else c for c in candidates]
        return list(candidates)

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
    is_one_energy = settings.reading != "auto" or settings.method != "joint"
    weighing = weigh(evidence)
    recipes = recipes_for(evidence, weighing, exact=is_one_energy)
    if not any(cue.is_appearance for cue in evidence.cues.values()):
        del recipes["paper"]
    reading = settings.reading
    if reading == "auto":
        reading = "thin" if settings.thin else "likeliest"
    if reading not in recipes:
        raise ValueError(f"the reading {reading!r} needs strokes of every class")
    first = Candidate(recipes[reading])
    if is_one_energy:
        return OneEnergy(pool, first, recipes)
    merits = {Candidate(recipes["likeliest"]): 1.0} | {
        Candidate(recipes[name], reward): max(merit, _MEANING * (name in _MEANINGS))
        for (name, reward), merit in weighing.merits.items()
        if name in recipes
        and (name != "thin" or offers_thin(evidence.strokes.size, evidence.class_count))
        and (settings.diversity or not reward)
    }
    if weighing.is_fine:
        merits[Candidate(recipes["lines"])] = 4 * _MEANING
    merits.pop(first, None)
    return ManyReadings(pool, first, recipes, merits)


def offers_thin(pixels: int, classes: int) -> bool:
    """Whether a cooperative reading is tried unasked. Otherwise it costs more than all the rest."""
    return classes == 2 and pixels <= _MOST_PIXELS_OFFERED_THIN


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


@dataclass(eq=False)
class ManyReadings(Selection):
    """The best m by the joint objective, of a few more that promise most."""

    merits: dict[Candidate, float]

    def _offers(self, cancel: Event | None) -> Iterator[Candidate]:
        settings = self.pool.settings
        order = [self.first, *sorted(self.merits, key=lambda one: -self.merits[one])]
        chosen = self._best(order, cancel) if settings.m > 1 else order[:1]
        recipes = dict.fromkeys(one.recipe for one in order if not one.recipe.cooperative)
        rewards = _FURTHER_REWARDS if settings.diversity else ()
        further = (Candidate(recipe, reward) for reward in rewards for recipe in recipes)
        return islice(dict.fromkeys(chain(chosen, order, further)), _TRIES * settings.m)

    def _best(self, order: list[Candidate], cancel: Event | None) -> list[Candidate]:
        """They are compared at a diversity of 1, so that the setting only moves them."""
        count, trial = self.pool.settings.m, self.pool.coarse
        if trial.settings.diversity != 1:
            trial = trial.at_diversity(1.0)
        moving = [one for one in order if one.reward][:1]
        for spares in _SPARES:
            tried = list(dict.fromkeys(order[: count + spares] + moving))
            labelings = [answer.labels for answer in trial.solve(tried, cancel)]
            distances = np.zeros((len(tried), len(tried)))
            for (i, first), (j, second) in combinations(enumerate(labelings), 2):
                distances[i, j] = distances[j, i] = unlikeness(
                    first, second, trial.evidence.class_count
                )
            merits = np.array([self.merits.get(one, 0) for one in tried])
            is_meaning = np.array([one.recipe.reading in _MEANINGS for one in tried])
            merits[(distances[0] > _ASTRAY) & ~is_meaning] = 0
            merits -= [_is_bare(trial.evidence, labels, labelings[0]) for labels in labelings]
            is_moving = np.array([one.reward != 0 for one in tried])
            best = best_set(merits, distances, count, is_moving)
            are_distinct = all(distances[pair] >= TWINS for pair in combinations(best, 2))
            if are_distinct and all(merits[best[1:]] > 0):
                break
        return [tried[index] for index in best]

    def _ranked(self, answers: list[Answer]) -> list[Answer]:
        """They stay in order, but those that kept little more than sparse strokes go last."""
        strokes, count = self.pool.evidence.strokes, self.pool.evidence.class_count
        painted = areas(strokes - 1, count)
        least = 1.5 * painted * (painted < _SPARSE * strokes.size) * (count == 2)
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


def _is_bare(evidence: Evidence, labels: Array, best: Array) -> bool:
    """Whether a class is left with little but its strokes, though it has more in `best`."""
    painted, mine, usual = (
        areas(one, evidence.class_count) for one in (evidence.strokes - 1, labels, best)
    )
    return bool(((mine - painted < _WITHERED * (usual - painted)) & (mine < 2 * painted)).any())


def _is_withered(evidence: Evidence, labels: Array, best: Array) -> bool:
    """Whether a class has shrunk to next to nothing, which also covers one taking everything."""
    painted, mine, usual = (
        areas(one, evidence.class_count) for one in (evidence.strokes - 1, labels, best)
    )
    withered = mine - painted < _WITHERED * (usual - painted)
    # A class that only the scores suggest may well be absent.
    return bool((withered & (painted > 0)).any() or np.count_nonzero(~withered) < 2)
