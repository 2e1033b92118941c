"""What the pixels around look like: the mean of other cues, blurred."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...arrays import Array, Floats, block_means, widen
from ...threads import parallel_map
from ..cue import STEPS_PER_NAT, CoarseCue, Sources, as_costs
from ..features import REACH
from ..filters import blur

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


@dataclass(frozen=True)
class Blurred(CoarseCue):
    """Another cue over about 4 pixels. Less of it and more of that cue favours what stands out."""

    of: ClassVar[str]
    blurs: ClassVar[tuple[float, ...]] = (2, 4)
    reach: ClassVar[float] = REACH + 2 * sum(blurs)
    needs_detail = False

    def costs(self, sources: Sources) -> Array:
        spacing, planes = sources.image.coarse.spacing, sources.coarse_costs(self.of)
        return np.array(
            [blur(one.astype(np.float32), self.blurs, spacing) for one in planes], np.uint8
        )


class NearTexture(Blurred):
    name, of = "near texture", "texture"


class NearRelative(Blurred):
    name, of = "near relative", "relative"


class NearShade(Blurred):
    name, of = "near shade", "shade"


class FarShade(Blurred):
    name, of, blurs = "far shade", "shade", (2, 4, 8, 16)


class NearAlike(Blurred):
    name, of = "near alike", "alike"


class NearTouched(Blurred):
    name, of = "near touched", "touched"
    needs_strokes = True
    reach = math.inf
    is_appearance = False


@dataclass(frozen=True)
class Peak(CoarseCue):
    """The highest cost of shade within 6 pixels: a dim object ends at half of its own height."""

    name = "peak"
    reach: ClassVar[float] = 6
    needs_detail = False

    def costs(self, sources: Sources) -> Array:
        peaks = sources.coarse_costs("shade").copy()
        for axis, step in enumerate(sources.image.coarse.spacing, 1):
            widen(peaks, axis, round(self.reach / step), np.maximum)
        return peaks


def _blurred_means(sources: Sources, names: tuple[str, ...]) -> list[Floats]:
    """For each class, in nats on the coarse grid."""
    first, *others = map(sources.costs, names)

    def average(index: int) -> Floats:
        total: Array = sum((costs[index] for costs in others), first[index].astype(np.uint16))
        mean = block_means(total, sources.image.factors)
        mean /= len(names) * STEPS_PER_NAT
        return blur(mean, _SHORT_BLURS, sources.image.coarse.spacing)

    return parallel_map(average, range(len(first)))
