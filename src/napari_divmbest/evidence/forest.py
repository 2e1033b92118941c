"""A fast classifier of texture features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._ext import forest
from ..arrays import Array, for_chunks
from ..threads import parallel_map
from .nats import STEPS_PER_NAT

_TREES = 16  # in a grove: a batch with its own seed, whatever the number of threads
_TRIES = 4  # random splits at a node; more fit the strokes better and the rest of the image worse
_DOUBT = 1 / 64  # of all votes, added to every class


@dataclass(frozen=True, eq=False)
class Forest:
    """Extremely randomised trees, in the form that `_ext.forest` describes.

    Not scikit-learn's, whose predictions alone take longer than our five candidates.
    """

    steps: Array
    class_count: int
    feature_count: int

    def __post_init__(self) -> None:
        registers = self.class_count + forest.SPARE_REGISTERS
        lowest, highest = [0, -128, 0, 0, -1], [self.feature_count, 128, *[registers] * 3]
        is_table = self.steps.shape[1:] == (len(lowest),) and self.class_count > 0
        if not is_table or not ((self.steps >= lowest) & (self.steps < highest)).all():
            raise ValueError("the forest is damaged")

    @classmethod
    def fit(
        cls,
        samples: Sequence[Array],
        usable: Array,
        groves: int,
        smallest: int,
        bag: int,
    ) -> "Forest":
        """Learn from the `usable` rows of each class's `samples`, (features, samples).

        Each tree sees `bag` samples of each class, so that long strokes get no more say. A node is
        split only if at least `smallest` samples are outvoted in it.
        """
        sizes = [of_class.shape[1] for of_class in samples]
        table = np.ascontiguousarray(np.concatenate(samples, axis=1)[usable].T)
        classes = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
        ends = np.repeat(np.cumsum(sizes), bag)
        starts = ends - np.repeat(sizes, bag)

        def grow(seed: int) -> Array:
            bags = np.random.default_rng(seed).integers(starts, ends, (_TREES, len(ends)), np.int32)
            return forest.grow(table, classes, len(sizes), bags, _TRIES, smallest, seed)

        steps = np.concatenate(parallel_map(grow, range(groves)))
        steps[:, 0] = usable[steps[:, 0]]
        return cls(steps, len(sizes), len(samples[0]))

    def costs(self, features: Array) -> Array:
        """The negative logarithm of each class's share of the votes, (classes, pixels)."""
        if len(features) != self.feature_count:
            raise ValueError("the forest was grown on other features")
        costs = np.empty((self.class_count, features.shape[1]), np.uint8)
        doubt = max(_DOUBT * np.count_nonzero(self.steps[:, -1] < 0), 1)
        logarithms = np.rint(STEPS_PER_NAT * np.log1p(np.arange(256) / doubt)).astype(np.uint8)

        def vote(run: slice) -> None:
            forest.vote(self.steps, features, logarithms, costs, run.start, run.stop)

        for_chunks(vote, features.shape[1])
        return costs
