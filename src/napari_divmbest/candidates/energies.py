"""The energy that a recipe makes of the evidence."""

from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from ..arrays import Array, for_chunks
from ..energy import Energy
from ..evidence.contrast import OFFSETS, boundary_weights
from ..evidence.cues.colour import Colour
from ..evidence.edge_groups import group_weights
from ..evidence.gathering import Evidence
from ..evidence.nats import STEPS_PER_NAT
from ..inference import minimize
from ..inference.cooperative import slopes_at
from ..reuse import allocate
from ..settings import Settings
from .paper import paper_energy
from .recipe import Candidate, Recipe

NAT = 1024  # in the energies' integer costs


@dataclass(frozen=True, eq=False)
class Guide:
    """A coarse answer. Pixels well inside its regions keep their class if their own costs agree.

    Outlines and whatever the coarse grid could not show stay free, and the cut is much quicker.
    """

    inner: Array  # like strokes, on the fine grid
    charges: Array  # what the candidate's reward adds to the cost of each class


def plain_energy(
    evidence: Evidence, recipe: Recipe, smoothness: float, markup: float, guide: Guide | None
) -> Energy:
    """On pixels, before any edges cooperate."""
    grid = evidence.grid
    if recipe.reading == "paper" and isinstance(colour := evidence.cues["colour"], Colour):
        sigma = float(grid.usual_squares()[0].sum(axis=1).mean())
        return paper_energy(grid.colours, colour, evidence.strokes, sigma, smoothness, NAT)
    prices = [NAT * smoothness * markup * price for price in recipe.prices]
    weights = boundary_weights(grid.flatness(), grid.spacing, prices)
    hard = np.int32(min(1000 * NAT + round(8 * sum(prices) / min(grid.spacing)), 2**30))
    return Energy.grid(_unary(evidence, recipe, hard, guide), weights, OFFSETS[len(grid.shape)])


def rough_labels(evidence: Evidence, candidate: Candidate) -> Array:
    """The labels that it would have if boundaries were free."""
    recipe = replace(candidate.recipe, bias=candidate.recipe.bias + candidate.reward)
    costs = _offsets(evidence, recipe)
    for cue, weight in _terms(evidence, recipe):
        costs = costs + cue.reshape(len(cue), -1) * weight
    labels, least = np.zeros(costs.shape[1], np.uint8), costs.min(axis=0)
    for index in range(1, len(costs)):  # `argmin` is slow across rows
        labels[costs[index] == least] = index
    strokes = evidence.strokes
    return np.where(strokes, strokes - 1, labels.reshape(strokes.shape))


def learn_discounts(
    plain: Energy, groups: Array, settings: Settings, cancel: Event | None
) -> Array:
    """The slope that each edge group has at the cooperative energy's best labeling.

    Holding them fixed leaves an energy that is as quick as a plain one, and that means the same
    on every block and image that the model is applied to.
    """
    totals = group_weights(groups, plain.weights, settings.groups)
    energy = plain.cooperative(groups, settings.threshold * totals, settings.slope)
    return slopes_at(energy, minimize(energy, search="greedy", cancel=cancel).labels)


def _terms(evidence: Evidence, recipe: Recipe) -> list[tuple[Array, np.int16]]:
    """Each cue's costs and its whole weight. No product leaves int16."""
    return [
        (costs, np.int16(round(weight * NAT / STEPS_PER_NAT)))
        for name, weight in recipe.weights.items()
        if (costs := evidence.of_head(name, recipe.head)) is not None
    ]


def _offsets(evidence: Evidence, recipe: Recipe) -> Array:
    nats = recipe.bias * (np.arange(evidence.class_count) == evidence.outer)
    offsets: Array = np.rint(NAT * nats).astype(np.int32)[:, None]
    return offsets


def _in_two_parts(evidence: Evidence, recipe: Recipe) -> tuple[Array, list[tuple[Array, np.int16]]]:
    """The bias plus the cues of the coarse grid, (classes, pixels), and the terms that remain."""
    count, shape = evidence.class_count, evidence.image.coarse.shape
    total, remaining = _offsets(evidence, recipe), []
    for costs, weight in _terms(evidence, recipe):
        if costs.shape[1:] == evidence.strokes.shape:
            remaining.append((costs.reshape(count, -1), weight))
        else:
            total = total + costs.reshape(count, -1) * weight
    if total.shape[1] == 1:
        return np.broadcast_to(total, (count, evidence.strokes.size)), remaining
    total -= total.min(axis=0)
    narrow = np.minimum(total, 2**16 - 1).astype(np.uint16).reshape(count, *shape)
    return evidence.image.enlarged(narrow).reshape(count, -1), remaining


def _unary(evidence: Evidence, recipe: Recipe, hard: np.int32, guide: Guide | None) -> Array:
    count, strokes = evidence.class_count, evidence.strokes.reshape(-1)
    numbers = np.arange(1, count + 1, dtype=np.uint8)[:, None]
    coarse_sum, fine_terms = _in_two_parts(evidence, recipe)
    unary = allocate((strokes.size, count), np.int32)

    def combine(run: slice) -> None:
        costs = coarse_sum[:, run].astype(np.int32)
        for cue, weight in fine_terms:
            costs += cue[:, run] * weight
        costs -= costs.min(axis=0)
        held = strokes[run]
        if guide is not None:
            inner = guide.inner.reshape(-1)[run]
            charged = costs + guide.charges[:, None]
            backed = (inner == numbers) & (charged == charged.min(axis=0))
            held = held + inner * (backed.any(axis=0) & (held == 0))
        for index, forbidden in enumerate((held != numbers) & (held != 0)):
            np.add(costs[index], forbidden * hard, out=unary[run, index])

    for_chunks(combine, strokes.size)
    return unary.reshape(*evidence.strokes.shape, count)
