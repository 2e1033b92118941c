"""What the pixels around look like: the mean of other cues, blurred."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...arrays import Array, Floats, block_means
from ...threads import parallel_map
from ..cue import CoarseCue, Sources
from ..filters import blur
from ..nats import STEPS_PER_NAT, as_costs

_SHORT_BLURS = (2, 4, 8)


@dataclass(frozen=True)
class Surroundings(CoarseCue):
    """Over about 9 pixels."""

    name = "surroundings"
    reach: ClassVar[float] = 2 * sum(_SHORT_BLURS)
    needs_detail = False

    of: tuple[str, ...] = ("colour", "texture", "detail")
    further_blurs: tuple[float, ...] = ()

    def costs(self, sources: Sources) -> Array:
        image = sources.image
        means = parallel_map(
            lambda mean: blur(mean, self.further_blurs, image.coarse.spacing),
            sources.once(_blurred_means, self.of),
        )
        return as_costs(np.array(means))


@dataclass(frozen=True)
class Region(Surroundings):
    """Over about 37 pixels."""

    name = "region"
    reach = math.inf

    further_blurs: tuple[float, ...] = (16, 32)


def _blurred_means(sources: Sources, names: tuple[str, ...]) -> list[Floats]:
    """For each class, in nats on the coarse grid."""
    first, *others = map(sources.costs, names)

    def average(index: int) -> Floats:
        total: Array = sum((costs[index] for costs in others), first[index].astype(np.uint16))
        mean = block_means(total, sources.image.factors)
        mean /= len(names) * STEPS_PER_NAT
        return blur(mean, _SHORT_BLURS, sources.image.coarse.spacing)

    return parallel_map(average, range(len(first)))
