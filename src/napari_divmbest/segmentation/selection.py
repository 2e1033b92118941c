"""Which candidates to offer, and in what order. They are tried out on the coarse problem."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from threading import Event

import numpy as np

from ..arrays import Array
from .candidates import Answer, Candidate, solve
from .planning import plan
from .problem import Problem
from .readings import Recipe

_NEAR = 0.03  # Candidates whose IoU is within this of 1 are near-duplicates.
_VISIBLE = 0.3  # how far apart the extremes of one reading should be, as 1 - IoU
_WITHERED = 0.2  # of the area that a class has in the reference
_SPARSE = 0.05  # of the image
_FEW_PIXELS = 2**14  # Half of so few is a poor stand-in, and saves no time.
_LEANS = (1.0, 2.0, 0.5, 3.0, 0.25, 1.5, 0.75, 0.125)


def likeliest(problem: Problem) -> Recipe:
    return plan(problem)[0].recipe


def of_one_reading(problem: Problem, cancel: Event | None) -> list[Candidate]:
    """The m diverse labelings of the likeliest reading, or of the one in the settings."""
    recipe, settings = likeliest(problem), problem.settings
    if settings.m == 1:
        return [Candidate(recipe)]
    step = _steepest_lean(problem, recipe, cancel) / (settings.m - 1)
    has_map = settings.m % 2 == 1 or not settings.keep_map
    if problem.class_count == 2 and settings.method == "joint" and has_map:
        leans = sorted(range(1 - settings.m, settings.m, 2), key=abs)
        return [Candidate(recipe, step * lean) for lean in leans]
    return [Candidate(recipe, step, member) for member in range(settings.m)]


def of_many_readings(problem: Problem, cancel: Event | None) -> Iterator[Candidate]:
    """Candidates in the order in which to offer them, for as long as more are wanted.

    First come those that are clearly unlike all before them, then the near-duplicates.
    """
    coarse, order = problem.coarse, plan(problem)
    yield order[0]
    recipes = list(dict.fromkeys(candidate.recipe for candidate in order))
    offered: list[Array] = []
    passed_over: list[tuple[Candidate, Array]] = []
    tried: set[Candidate] = set()

    def sift(wave: Sequence[Candidate], nearness: float) -> Iterator[Candidate]:
        fresh = [candidate for candidate in wave if candidate not in tried]
        tried.update(fresh)
        for answer in solve(coarse, fresh, cancel):
            labels = answer.labels
            if not offered:
                offered.append(labels)
            elif _is_withered(coarse, labels, offered, answer.candidate.lean != 0):
                continue
            elif min(_unlikeness(coarse, labels, other) for other in offered) > nearness:
                offered.append(labels)
                yield answer.candidate
            else:
                passed_over.append((answer.candidate, labels))

    def leaning(leans: Sequence[float], recipes: Sequence[Recipe]) -> list[Candidate]:
        return [
            Candidate(one, sign * lean) for lean in leans for one in recipes for sign in (1, -1)
        ]

    yield from sift(order[: problem.settings.m], _NEAR)
    for start in range(problem.settings.m, len(order), 2):
        yield from sift(order[start : start + 2], _NEAR)
    yield from sift(leaning(_LEANS[:1], recipes[:1]), _NEAR)
    while passed_over:
        novelty = [
            min(_unlikeness(coarse, labels, other) for other in offered)
            for _, labels in passed_over
        ]
        candidate, labels = passed_over.pop(int(np.argmax(novelty)))
        offered.append(labels)
        yield candidate  # even a twin of another may differ from it at full resolution
    fruitless = 0
    for lean in _LEANS if problem.settings.diversity else ():
        before = len(offered)
        yield from sift(leaning([lean], recipes), 0)
        fruitless = 0 if len(offered) > before else fruitless + 1
        if fruitless == 2:
            return


def ranked(problem: Problem, answers: Sequence[Answer]) -> list[Answer]:
    """One reading's by energy. Several stay in order, but those that kept only strokes go last."""
    if problem.settings.pins_reading:
        return sorted(answers, key=lambda answer: answer.energy)
    painted = _areas(problem, problem.marks - 1)
    # Dense strokes, or those of a class between two others, may well be all that there is.
    is_sparse = (painted < _SPARSE * problem.marks.size) & (len(painted) == 2)
    # So may strokes that nearly fill one object, but hardly those that are scattered over many.
    least = painted * is_sparse * (1.2 if answers[0].candidate.recipe.connected else 1.5)
    return sorted(answers, key=lambda answer: bool((_areas(problem, answer.labels) < least).any()))


def named(candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
    """With short names that say how they differ. "More" is more of what the rest surrounds."""
    names: list[str] = []
    for candidate in candidates:
        name = candidate.recipe.name
        if candidate.member is not None:
            name = f"alternative {len(names)}" if names else name
        elif candidate.lean:
            milder = sum(
                other.recipe == candidate.recipe and 0 < other.lean / candidate.lean < 1
                for other in candidates
            )
            name += ", more" if candidate.lean > 0 else ", less"
            name += f" {milder + 1}" if milder else ""
        names.append(name)
    return tuple(replace(one, name=name) for one, name in zip(candidates, names, strict=True))


def _steepest_lean(problem: Problem, recipe: Recipe, cancel: Event | None) -> float:
    """About the least lean whose two directions differ visibly, short of withering a class."""
    trial = problem if problem.marks.size <= _FEW_PIXELS else problem.coarse
    trial = replace(trial, settings=replace(problem.settings, diversity=1.0))
    best = solve(trial, [Candidate(recipe)], cancel)[0].labels
    low, high, is_high_sound = 1 / 32, 8.0, False
    for _ in range(6):
        lean = (low * high) ** 0.5
        both = solve(trial, [Candidate(recipe, -lean), Candidate(recipe, lean)], cancel)
        less, more = (answer.labels for answer in both)
        withers = any(_is_withered(trial, labels, [best], True) for labels in (less, more))
        if withers or _unlikeness(trial, less, more) > _VISIBLE:
            high, is_high_sound = lean, not withers
        else:
            low = lean
    # Whole objects come and go at once, so just below `high` there may be no difference at all.
    return high if is_high_sound else low


def _areas(problem: Problem, labels: Array) -> Array:
    return np.array([np.count_nonzero(labels == index) for index in range(problem.class_count)])


def _unlikeness(problem: Problem, first: Array, second: Array) -> float:
    """1 - IoU, of the class on which two labelings agree least."""
    differing = first != second
    alone = _areas(problem, first[differing]), _areas(problem, second[differing])
    return float(((alone[0] + alone[1]) / np.maximum(_areas(problem, first) + alone[1], 1)).max())


def _is_withered(problem: Problem, labels: Array, others: Sequence[Array], leans: bool) -> bool:
    """Whether a class has shrunk to next to nothing, which also covers one taking everything."""
    painted = _areas(problem, problem.marks - 1)
    gains = _areas(problem, labels) - painted
    usual = np.min([_areas(problem, other) - painted for other in others], axis=0)
    withered = (gains < _WITHERED * usual) & (leans | (gains <= painted))
    # A class that only the scores suggest may well be absent.
    return bool((withered & (painted > 0)).any() or np.count_nonzero(~withered) < 2)
