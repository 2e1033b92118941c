"""What a candidate is, and how its labeling is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..energy import Energy
from ..energy.measure_names import per_node
from ..inference import diverse, ladder, minimize
from ..models.arrays import Array
from ..models.superpixels import on_regions
from ..threads import parallel_map
from .problem import NAT, Problem
from .readings import Recipe

_MOST_PIXELS_SIDE_BY_SIDE = 2**23  # Larger images solve one energy at a time, to save memory.


@dataclass(frozen=True)
class Candidate:
    """One labeling of a recipe's energy. `lean` is in nats a pixel, at a diversity setting of 1.

    Without a `member` it is the minimum when each pixel that leaves the surrounding class earns
    `lean`. With two classes, such minima at evenly spaced leans are the joint diverse optimum.
    With a `member` it is that one of the labelings that `diverse` finds with `lean` as lambda.
    """

    recipe: Recipe
    lean: float = 0.0
    member: int | None = None
    name: str = ""


@dataclass(frozen=True, eq=False)
class Answer:
    candidate: Candidate
    labels: Array  # class indices
    energy: float  # in nats, under the candidate's recipe


def solve(problem: Problem, candidates: Sequence[Candidate], cancel: Event | None) -> list[Answer]:
    families: dict[object, list[Candidate]] = {}
    for candidate in candidates:
        shares_work = candidate.member is not None or has_ladder(problem)
        families.setdefault(candidate.recipe if shares_work else candidate, []).append(candidate)

    def answer(family: list[Candidate]) -> list[Answer]:
        energy = problem.energy(family[0].recipe)
        if family[0].member is not None:
            labelings = _diverse(problem, energy, family, cancel)
        elif has_ladder(problem):
            slopes = [towards_one(problem, candidate.lean) for candidate in family]
            rungs = sorted(set(slopes))
            ranks = ladder(energy, rungs, cancel=cancel)
            labelings = [(ranks <= rungs.index(slope)).view(np.uint8) for slope in slopes]
        else:
            labelings = [_leaning(problem, energy, family[0].lean, cancel)] * len(family)
        values = energy.values(np.reshape(labelings, (len(family), -1)))
        return list(map(Answer, family, labelings, np.divide(values, NAT).tolist()))

    if problem.marks.size <= _MOST_PIXELS_SIDE_BY_SIDE:
        solved = parallel_map(answer, families.values())
    else:
        solved = [answer(family) for family in families.values()]
    answers = {one.candidate: one for family in solved for one in family}
    return [answers[candidate] for candidate in candidates]


def as_values(answers: Sequence[Answer], classes: Array) -> Array:
    """The labelings, stacked, in the classes' own values."""
    values = np.empty((len(answers), *answers[0].labels.shape), classes.dtype)
    for row, answer in zip(values, answers, strict=True):
        row[:] = classes[answer.labels]
    return values


def has_ladder(problem: Problem) -> bool:
    """Whether one ladder of cuts gives the labelings at all leans."""
    return problem.class_count == 2 and problem.regions is None


def towards_one(problem: Problem, lean: float) -> int:
    """A lean as the slope of `ladder`."""
    return problem.slope(-lean if problem.rest else lean)


def _leaning(problem: Problem, energy: Energy, lean: float, cancel: Event | None) -> Array:
    if slope := problem.slope(lean):
        charged = (np.arange(problem.class_count) == problem.rest) == (slope > 0)
        energy = energy.with_unary(energy.unary + charged * np.int32(abs(slope)))
    return _on_pixels(problem, minimize(_on_nodes(problem, energy), cancel=cancel).labels)


def _diverse(
    problem: Problem, energy: Energy, family: list[Candidate], cancel: Event | None
) -> list[Array]:
    settings, regions = problem.settings, problem.regions
    energy = _on_nodes(problem, energy)
    sizes = None if regions is None else np.bincount(regions.reshape(-1))
    found = diverse(
        energy,
        settings.m,
        problem.slope(family[0].lean),
        settings.method,
        k=min(settings.k, settings.m) or None,
        measure=per_node(settings.measure, energy.neighbours.nodes, sizes),
        keep_map=settings.keep_map,
        cancel=cancel,
    )
    return [_on_pixels(problem, found.labels[candidate.member]) for candidate in family]


def _on_nodes(problem: Problem, energy: Energy) -> Energy:
    if problem.regions is None:
        return energy
    if energy.cooperation is not None:
        raise ValueError(
            "with more than two classes, thin structures cannot be kept on superpixels: set "
            "superpixels to 0"
        )
    return on_regions(energy, problem.regions)


def _on_pixels(problem: Problem, labels: Array) -> Array:
    return labels if problem.regions is None else labels.take(problem.regions)
