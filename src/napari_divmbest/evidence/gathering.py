"""Learning the cues from strokes, and gathering an image's evidence with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, shrink
from .cue import Cue, Sources, painted
from .cues import CUES
from .cues.distance import frame_shares
from .description import Description, Resolution

_LOOKS = "colour", "texture", "detail", "surroundings", "region", "deep", "scores"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What speaks for each class at each pixel, on an image's fine grid or on its coarse one."""

    image: Description
    cues: Mapping[str, Cue]
    costs: Mapping[str, Array]  # of those cues that were asked for, each on its own grid
    strokes: Array  # uint8: 0 where unmarked, and i + 1 on the strokes of class i
    class_count: int
    outer: int  # the class that surrounds the others
    enclosure: float = 0.0  # the share of the image's frame that is nearest to its strokes
    is_coarse: bool = False

    @property
    def grid(self) -> Resolution:
        return self.image.coarse if self.is_coarse else self.image.fine

    @property
    def has_every_stroke(self) -> bool:
        """Whether it holds the cues that need strokes of every class."""
        return any(self.cues[name].needs_strokes for name in self.costs)

    def at(self, pixels: Array) -> dict[str, Array]:
        """Each cue's costs, (classes, pixels), at those flat indices of the fine grid."""
        places = {
            self.image.coarse.shape: self.image.cells_at(pixels),
            self.image.fine.shape: pixels,
        }
        return {
            name: costs.reshape(len(costs), -1).take(places[costs.shape[1:]], axis=1)
            for name, costs in self.costs.items()
        }

    def likeliest(self, pixels: Array) -> Array:
        """The class that each of those flat indices looks most like."""
        looks = [costs for name, costs in self.at(pixels).items() if name in _LOOKS]
        return np.asarray(np.sum(looks, axis=0).argmin(axis=0))

    def coarsened(self) -> "Evidence":
        costs = {name: self.image.coarsened(cost) for name, cost in self.costs.items()}
        strokes = shrink(self.strokes, self.image.factors, np.maximum)
        return replace(self, costs=costs, strokes=strokes, is_coarse=True)


def unpainted_classes(examples: Sequence[Sources]) -> Array:
    """The classes that have no stroke on a pixel with a value, in any of the examples."""
    return np.flatnonzero(~np.any([list(map(len, one.once(painted))) for one in examples], axis=0))


def learn_evidence(sources: Sources, others: Sequence[Sources] = ()) -> Evidence:
    """The evidence on one image, by cues that are learnt from its strokes and those of `others`.

    Where a class has no stroke at all, scores are the only evidence.
    """
    examples = [sources, *others]
    is_taught, is_complete = (not unpainted_classes(some).size for some in (examples, [sources]))
    usable = (
        cue
        for cue in CUES
        if (is_taught or not cue.is_appearance) and (is_complete or not cue.needs_strokes)
    )
    sources.cues = {cue.name: learnt for cue in usable if (learnt := cue.learn(examples))}
    if not is_complete:
        totals = sum(
            sources.costs(name).reshape(sources.class_count, -1).sum(axis=1)
            for name, cue in sources.cues.items()
            if cue.needs_detail
        )
        sources.outer = int(np.argmin(totals))
        return gather(sources, sources.cues)
    shares = frame_shares(sources)
    # Of two classes the first is the background by custom, unless the frame clearly disagrees.
    sources.outer = int(shares[1] > 0.75 if len(shares) == 2 else shares.argmax())
    return replace(gather(sources, sources.cues), enclosure=float(shares[sources.outer]))


def gather(sources: Sources, names: Iterable[str]) -> Evidence:
    """The evidence of those of `sources.cues` that have these names."""
    costs = {name: sources.costs(name) for name in names if name in sources.cues}
    if (missing := sources.image.missing) is not None:
        for name, cost in costs.items():
            if sources.cues[name].is_appearance:
                costs[name] = sources.image.enlarged(cost)
                costs[name][:, missing] = 0
    sources.forget()
    return Evidence(
        sources.image, sources.cues, costs, sources.strokes, sources.class_count, sources.outer
    )
