"""Fit the readings' numbers to the cases, or cross-validate that by kind.

python benchmarks/tune.py DATA [--cross-validate]

An energy is linear in its recipe's numbers. So the labelings found when the truth is slightly
favoured and slightly opposed give the slope of the IoU. The first candidate learns from every
example, and each other one from those on which it nears the best.
"""

import os
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from multiprocessing import get_context

import numpy as np
from cases import load_cases
from napari_divmbest.segmentation.candidates import Candidate, solve
from napari_divmbest.segmentation.planning import plan
from napari_divmbest.segmentation.problem import NAT, Problem
from napari_divmbest.segmentation.readings import RECIPES
from quality import case_parser, iou, print_table
from simulated_user import corrected_scribbles, scribble

from napari_divmbest import Segmenter, Settings, segment
from napari_divmbest.arrays import block_means, enlarge, shrink
from napari_divmbest.evidence.contrast import boundary_weights
from napari_divmbest.evidence.cues import STEPS_PER_NAT, as_cue

FITTED = ("similar", "touched", "nearest", "smooth", "detail", "pixels")
NEVER_NEGATIVE = ("colour", "texture", "detail", "distance")
ROUNDS, STEPS = 4, 350
NUDGE = 0.15  # nats a pixel, for or against the truth
PRICE_UNIT = 40  # so that prices and shares take steps of one size
STRENGTH = 3  # nats: the size at which a recipe is held, since a multiple gives the same labels
FEWEST_EXAMPLES = 18  # A kind with fewer cases gets further, simulated scribbles.


@dataclass
class Example:
    """Strokes on a 2D image, posed on the coarse grid unless that would lose the objects."""

    kind: str
    weight: float
    problem: Problem
    slots: list[Candidate]
    truth: np.ndarray  # (classes, pixels): each class's share of a pixel

    def labels(self, candidate, nudge=None):
        problem = self.problem
        cues = problem.cues if nudge is None else problem.cues | {"scores": nudge}
        return solve(replace(problem, cues=cues), [candidate], None)[0].labels

    @cached_property
    def worth(self):
        """What a pixel of each class adds to the score, about."""
        worth = 1 / np.maximum(self.truth.sum(axis=1), 1)
        return worth * (0, 1) if len(worth) == 2 else worth / len(worth)

    def score(self, candidate):
        found = self.labels(candidate).ravel() == np.arange(len(self.truth))[:, None]
        both = (found * self.truth).sum(axis=1)
        either = found @ self.truth.sum(axis=0) + self.truth.sum(axis=1) - both
        return np.mean((both / np.maximum(either, 1))[self.worth > 0])

    @cached_property
    def nudges(self):
        """Cues for the truth and against it, in step with the loss, and their nats a unit of it."""
        worth = self.worth[:, None].astype(np.float32)
        losses = worth * (0.75 * (self.truth.sum(axis=0) - self.truth) - self.truth)
        gain = NUDGE / worth.max()
        shape = (-1, *self.problem.marks.shape)
        return [as_cue(sign * gain * losses).reshape(shape) for sign in (1, -1)], gain

    def terms(self, recipe, labels, where):
        """What each of the recipe's numbers multiplies in the energy, over the pixels `where`."""
        problem, grid = self.problem, self.problem.grid
        chosen = labels.take(where).astype(np.intp) * labels.size + where
        cues = [problem.cues[name].take(chosen).sum() / STEPS_PER_NAT for name in recipe.cues]
        edges, lengths = self.boundary(labels)
        flat = grid.flatness.reshape(2, -1).take(edges, axis=1) @ lengths / 255
        rest = np.count_nonzero(labels.take(where) == problem.rest)
        return np.r_[cues, rest, PRICE_UNIT * np.r_[lengths.sum(), flat]]

    def boundary(self, labels):
        neighbours, lengths = self.edges
        edges = neighbours.boundary(labels.ravel())
        return edges, lengths.take(edges) / NAT

    @cached_property
    def edges(self):
        grid = self.problem.grid
        neighbours = self.problem.energy(RECIPES["colour"], None).neighbours
        return neighbours, boundary_weights(grid.flatness, grid.spacing, (NAT, 0, 0))

    def slope(self, candidate):
        """Of the loss, along each of the recipe's numbers."""
        nudges, gain = self.nudges
        better, worse = (self.labels(candidate, nudge) for nudge in nudges)
        where = np.flatnonzero(better != worse)
        first, second = (self.terms(candidate.recipe, one, where) for one in (better, worse))
        slope = (first - second) * NUDGE / gain
        return slope / max(1, np.linalg.norm(slope) / 0.4)


def planes_of(case):
    """The case, or else some slices of its volume, without their scribbles."""
    if case.truth.ndim == 2:
        return [case]
    planes = [z for z in range(0, len(case.truth), 3) if (case.truth[z] == 2).sum() > 500]
    return [replace(case, image=case.image[z], truth=case.truth[z], scribbles=None) for z in planes]


def examples_of(cases):
    """Each kind weighs by its number of cases."""
    random, planes = np.random.default_rng(0), [one for case in cases for one in planes_of(case)]
    counts, examples = Counter(case.kind for case in planes), []
    for case in planes:
        segmenter = Segmenter(case.image, -1 if case.image.ndim == 3 else None)
        given = [] if case.scribbles is None else [case.scribbles]
        further = max(FEWEST_EXAMPLES // counts[case.kind] - len(given), 0)
        starts = given + [scribble(case.truth, random) for _ in range(further)]
        later = corrected_scribbles(segmenter, starts[0], case.truth, after=(2, 6, 12))
        for index, scribbles in enumerate(starts + later):
            classes, problem = segmenter.pose(scribbles, None, Settings(), None)
            truth, slots = np.equal.outer(classes, case.truth), plan(problem)[:5]
            factors = problem.scene.factors
            rough = enlarge(shrink(case.truth, factors, np.maximum), factors, case.truth.shape)
            if iou(rough, case.truth) > 0.93:
                problem, truth = problem.coarse, block_means(truth, factors)
            weight = 1 if index < len(starts) else 0.3
            truth = truth.reshape(len(truth), -1).astype(np.float32)
            examples.append(Example(case.kind, weight, problem, slots, truth))
    for kind, count in counts.items():
        members = [example for example in examples if example.kind == kind]
        total = sum(example.weight for example in members)
        for example in members:
            example.weight *= count / total
    return examples


class Learner:
    """One recipe under Adam, from numbers that owe nothing to the cases."""

    def __init__(self, recipe, examples):
        self.start = recipe
        shares = [
            0.3 * (name in NEVER_NEGATIVE) * (3 if name == recipe.reading else 1)
            for name in recipe.cues
        ]
        price = {"detail": 0.1, "pixels": 0.1, "smooth": 1}.get(recipe.reading, 0.5)
        self.numbers = np.r_[shares, 0, 0.05, price, price]
        self.floors = np.r_[np.where(shares, 0, -np.inf), -np.inf, 0.01, 0, 0]
        odds = np.hstack(
            [
                [
                    np.subtract(*one.problem.cues[name][:2], dtype=float).flat[::997][:50]
                    for name in recipe.cues
                ]
                for one in examples
                if len(one.truth) == 2
            ]
        )
        self.metric = np.zeros((len(self.numbers),) * 2)
        self.metric[:-4, :-4] = odds @ odds.T / odds.shape[1] / STEPS_PER_NAT**2
        self.metric[-4, -4], self.metric[-3:, -3:] = 1, 1
        self.mean, self.square, self.steps = 0, 0, 0
        self.hold_size()
        self.average = self.numbers

    def hold_size(self):
        self.numbers = self.numbers * STRENGTH / np.sqrt(self.numbers @ self.metric @ self.numbers)

    def recipe(self, numbers):
        *shares, bias = numbers[:-3].round(2).tolist()
        prices = tuple((PRICE_UNIT * numbers[-3:]).round(1).tolist())
        return replace(
            self.start,
            cues=dict(zip(self.start.cues, shares, strict=True)),
            bias=bias,
            prices=prices,
        )

    def step(self, slope, rate):
        normal = self.metric @ self.numbers
        slope = slope - normal * (slope @ self.numbers) / (normal @ self.numbers)
        self.steps += 1
        self.mean, self.square = 0.9 * self.mean + 0.1 * slope, 0.99 * self.square + 0.01 * slope**2
        spread = np.sqrt(self.square / (1 - 0.99**self.steps)) + 1e-4
        self.numbers = np.maximum(self.numbers - rate * self.mean / spread, self.floors)
        self.hold_size()
        self.average = self.average + (self.numbers - self.average) * min(1, 3 / self.steps)


def fit(examples):
    random = np.random.default_rng(0)
    learners = {reading: Learner(RECIPES[reading], examples) for reading in FITTED}

    def score(example, slot):
        if learner := learners.get(slot.recipe.reading):
            slot = replace(slot, recipe=learner.recipe(learner.average))
        return example.score(slot)

    for turn in range(ROUNDS):
        tasks = {reading: [] for reading in learners}
        for example in examples:
            scores = [score(example, slot) for slot in example.slots]
            for index, slot in enumerate(example.slots):
                behind = np.delete(scores, index).max() - scores[index]
                chance = example.weight * ((index == 0) + 1 / (1 + np.exp(behind / 0.025)))
                tasks.get(slot.recipe.reading, []).append((example, slot, chance))
        for reading, learner in learners.items():
            chances = np.array([chance for _, _, chance in tasks[reading]])
            for index in random.choice(len(chances), STEPS, p=chances / chances.sum()):
                example, slot, _ = tasks[reading][index]
                slope = example.slope(replace(slot, recipe=learner.recipe(learner.numbers)))
                learner.step(slope, 0.04 * (1 - turn / ROUNDS))
    return {reading: learner.recipe(learner.average) for reading, learner in learners.items()}


def held_out(kind):
    """The IoUs of each case of a kind, under recipes fitted to the other kinds."""
    RECIPES.update(fit([example for example in EXAMPLES if example.kind != kind]))
    scores = []
    for case in CASES:
        if case.kind == kind:
            result = segment(case.image, case.scribbles, 5, case.channel_axis, case.spacing)
            scores.append([iou(labels, case.truth) for labels in result.labels])
    return scores


if __name__ == "__main__":
    os.environ["DIVMBEST_THREADS"] = "1"
    parser = case_parser(__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="leave out each kind in turn")
    arguments = parser.parse_args()
    CASES = list(load_cases(arguments.data, arguments.kinds, arguments.every))
    EXAMPLES = examples_of(CASES)
    if arguments.cross_validate:
        kinds = sorted({case.kind for case in CASES})
        with get_context("fork").Pool(maxtasksperchild=1) as pool:
            folds = dict(zip(kinds, pool.map(held_out, kinds, 1), strict=True))
        print_table(
            {
                "first": {kind: [scores[0] for scores in fold] for kind, fold in folds.items()},
                "best of 5": {kind: list(map(max, fold)) for kind, fold in folds.items()},
            }
        )
    else:
        print(*fit(EXAMPLES).values(), sep="\n")
