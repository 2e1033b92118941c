"""Learning the cues from strokes, and gathering an image's evidence with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np

from ..arrays import Array, block_means, shrink
from ..settings import Settings
from .cue import Cue, Sources, painted
from .cues import CUES
from .cues.weighed import Weigher, overview_on, weighings_of
from .description import Description, Resolution
from .overview import WEIGHED, Overview, cell_for, side_for
from .weighing import Weighing

# The cues that judge a pixel by itself.
LOOKS = "colour", "coarse texture", "detail", "deep", "scores"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What speaks for each class at each pixel, on an image's fine grid or on its coarse one."""

    image: Description
    cues: Mapping[str, Cue]
    costs: Mapping[str, Array]  # of those cues that were asked for, each on its own grid
    strokes: Array  # uint8: 0 where unmarked, and i + 1 on the strokes of class i
    class_count: int
    outer: int  # the class that surrounds the others
    weighings: Mapping[str, Weighing]  # in place of the costs of cues that have several answers
    missing: Array | None  # the pixels that have no value
    overview: Overview | None = None  # that the weighings were made from
    is_coarse: bool = False
    heads: Mapping[tuple[str, int], Array] = field(default_factory=dict)  # see `with_heads`

    @property
    def grid(self) -> Resolution:
        return self.image.coarse if self.is_coarse else self.image.fine

    def of_head(self, name: str, head: int) -> Array | None:
        """(classes, *shape). A cue with one answer gives that for any head."""
        if name in self.weighings:
            return self.with_heads([(name, head)]).heads[name, head]
        return self.costs.get(name)

    def with_heads(self, wanted: Iterable[tuple[str, int]]) -> "Evidence":
        """Holding the costs of those cues' heads, which are quicker to work out together."""
        heads, fresh = dict(self.heads), sorted(set(wanted) - set(self.heads))
        for name, weighing in self.weighings.items():
            if some := [head for cue, head in fresh if cue == name]:
                costs = weighing.costs([self.costs[one] for one in WEIGHED], some)
                if self.missing is not None:
                    costs[..., self.missing] = 0
                heads |= {(name, head): one for head, one in zip(some, costs, strict=True)}
        return replace(self, heads=heads)

    def sampled(self, steps: Sequence[int]) -> "Evidence":
        """Every so many pixels along each axis, to compare answers by. It has no grid."""
        window = tuple(slice(None, None, step) for step in steps)
        return replace(
            self,
            costs={n: self.image.enlarged(one)[:, *window].copy() for n, one in self.costs.items()},
            strokes=self.strokes[window],
            weighings={
                name: one.at(along[side] for along, side in zip(one.places, window, strict=True))
                for name, one in self.weighings.items()
            },
            missing=None if self.missing is None else self.missing[window],
            heads={},
        )

    def sources(self, settings: Settings, cancel: Event | None) -> Sources:
        """To gather more from, with what is known already."""
        given = self.image, self.strokes, self.class_count, settings, cancel
        return Sources(*given, None, self.cues, self.outer, dict(self.costs), {}, self.overview)

    def likeliest(self, pixels: Array) -> Array:
        """The class that each of those flat indices of the fine grid looks most like."""
        places = {
            self.image.coarse.shape: self.image.cells_at(pixels),
            self.image.fine.shape: pixels,
        }
        looks = [
            costs.reshape(len(costs), -1).take(places[costs.shape[1:]], axis=1)
            for name, costs in self.costs.items()
            if name in LOOKS
        ]
        return np.asarray(np.sum(looks, axis=0).argmin(axis=0))

    def coarsened(self) -> "Evidence":
        costs = {name: self.image.coarsened(cost) for name, cost in self.costs.items()}
        factors, missing = self.image.factors, self.missing
        weighings = {
            name: one.at(
                block_means(along, [by]) for along, by in zip(one.places, factors, strict=True)
            )
            for name, one in self.weighings.items()
        }
        return replace(
            self,
            costs=costs,
            strokes=shrink(self.strokes, factors, np.maximum),
            weighings=weighings,
            missing=None if missing is None else shrink(missing, factors, np.logical_and),
            is_coarse=True,
            heads={},
        )


def unpainted_classes(examples: Sequence[Sources]) -> Array:
    """The classes that have no stroke on a pixel with a value, in any of the examples."""
    return np.flatnonzero(~np.any([list(map(len, one.once(painted))) for one in examples], axis=0))


def learn_cues(sources: Sources, others: Sequence[Sources] = ()) -> None:
    """Give `sources` their cues and outer class, from their strokes and those of `others`.

    Where a class has no stroke at all, scores are the only evidence.
    """
    examples = [sources, *others]
    is_taught, is_complete = (not unpainted_classes(some).size for some in (examples, [sources]))
    usable = (
        cue
        for cue in CUES
        if (is_taught or not cue.is_appearance) and (is_complete or not cue.needs_strokes)
    )
    sources.cues = learnt = dict[str, Cue]()
    for kind in usable:  # Each may draw on those before it.
        if cue := kind.learn(examples):
            learnt[kind.name] = cue
    if not is_complete:
        totals = sum(
            sources.costs(name).reshape(sources.class_count, -1).mean(axis=1)
            for name in LOOKS
            if name in sources.cues
        )
        sources.outer = int(np.argmin(totals))
    else:
        grid = sources.image.fine
        cell = cell_for(grid.shape, grid.spacing, side_for(grid.shape, grid.spacing))
        sources.outer = overview_on(sources, cell).outer()


def gather(sources: Sources, names: Iterable[str]) -> Evidence:
    """The evidence of those of `sources.cues` that have these names."""
    cues = {name: sources.cues[name] for name in names if name in sources.cues}
    weighings = weighings_of(sources, [one for one in cues.values() if isinstance(one, Weigher)])
    costs = {name: sources.costs(name) for name in cues if name not in weighings}
    image = sources.image
    costs |= {name: sources.fine_costs(name) for name in WEIGHED if weighings}
    if image.missing is not None:
        for name, cost in costs.items():
            if sources.cues[name].is_appearance:
                costs[name] = image.enlarged(cost) * ~image.missing
    sources.forget()
    given = sources.strokes, sources.class_count, sources.outer
    return Evidence(image, sources.cues, costs, *given, weighings, image.missing, sources.overview)
