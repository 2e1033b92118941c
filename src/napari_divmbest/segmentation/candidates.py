"""What a candidate is, and how its labeling is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..arrays import Array, enlarge, interior
from ..energy import Energy
from ..energy.measure_names import per_node
from ..evidence.superpixels import on_regions
from ..inference import WarmStart, diverse, ladder, minimize, reusing_memory
from ..threads import parallel_map
from .memory import MOST_PIXELS_SIDE_BY_SIDE
from .problem import NAT, Guide, Problem
from .readings import Recipe

_FREE_CELLS = 2  # how far an outline may move from that of the coarse answer
_MOST_PIXELS_WITH_KEPT_FLOW = 2**19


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
    """The labelings of one pinned reading are exact. Those of several are guided by coarse ones."""
    is_exact = problem.is_coarse or problem.settings.pins_reading or problem.regions is not None
    is_guided = not is_exact and max(problem.scene.factors) > 1
    fresh = [one for one in dict.fromkeys(candidates) if one not in problem.solved]
    if is_guided:
        solve(problem.coarse, fresh, cancel)
    families: dict[object, list[Candidate]] = {}
    # Cooperative ones take longest, so they start first.
    for candidate in sorted(fresh, key=lambda one: not one.recipe.cooperative):
        # One family at a time may search for a reading's discounts.
        together = problem.is_cooperative(candidate.recipe) or candidate.member is not None
        together = together or (has_ladder(problem) and not is_guided)
        families.setdefault(candidate.recipe if together else candidate, []).append(candidate)

    def answer(family: list[Candidate]) -> None:
        for group in [[candidate] for candidate in family] if is_guided else [family]:
            guide = _guide(problem, group[0]) if is_guided else None
            energy = problem.energy(group[0].recipe, cancel, guide)
            labelings = _labelings(problem, energy, group, cancel)
            if group[0].recipe.connected:
                labelings = [problem.without_untouched(labels) for labels in labelings]
            values = energy.values(np.reshape(labelings, (len(group), -1)))
            for candidate, labels, value in zip(group, labelings, values, strict=True):
                problem.solved[candidate] = Answer(candidate, labels, value / NAT)

    if problem.marks.size <= MOST_PIXELS_SIDE_BY_SIDE:
        parallel_map(answer, families.values())
    else:
        with reusing_memory():
            for family in families.values():
                answer(family)
    return [problem.solved[candidate] for candidate in candidates]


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


def _guide(problem: Problem, candidate: Candidate) -> Guide:
    factors = problem.scene.factors
    reach = [_FREE_CELLS * (factor > 1) for factor in factors]
    inner = interior(problem.coarse.solved[candidate].labels, reach)
    return Guide(enlarge(inner, factors, problem.marks.shape), candidate.lean)


def _labelings(
    problem: Problem, energy: Energy, family: list[Candidate], cancel: Event | None
) -> list[Array]:
    if family[0].member is not None:
        return _diverse(problem, energy, family, cancel)
    if has_ladder(problem):
        slopes = [towards_one(problem, candidate.lean) for candidate in family]
        rungs = sorted(set(slopes))
        # Guided cuts are too short to gain from an earlier flow. Taking it out keeps it from a
        # solve on another thread.
        key = family[0].recipe.reading
        is_kept = problem.is_coarse and problem.marks.size <= _MOST_PIXELS_WITH_KEPT_FLOW
        warm = problem.flows.pop(key, WarmStart()) if is_kept else None
        ranks = ladder(energy, rungs, cancel=cancel, warm=warm)
        if warm:
            problem.flows[key] = warm
        return [(ranks <= rungs.index(slope)).view(np.uint8) for slope in slopes]
    energies = (
        energy.with_unary(energy.unary + problem.charges(one.lean)) if one.lean else energy
        for one in family
    )
    return [
        _on_pixels(problem, minimize(_on_nodes(problem, leaning), cancel=cancel).labels)
        for leaning in energies
    ]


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
