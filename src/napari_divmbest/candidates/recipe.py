"""The numbers that make a candidate. A saved model holds them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..evidence.cues import cue_named

CORRECTED = "corrected"  # the name of a candidate that mends an earlier labeling


@dataclass(frozen=True)
class Recipe:
    """How much each cue counts in an energy, and what a boundary costs."""

    reading: str
    name: str
    weights: Mapping[str, float] = field(hash=False)  # by the cue's name
    bias: float  # nats a pixel against the outer class
    prices: tuple[float, float, float]  # nats for a boundary one pixel long; see `boundary_weights`
    cooperative: bool = False
    markup: float = 4  # on the prices of cooperative edges, which discounts then lower
    connected: bool = False  # whether objects that hold no stroke are removed afterwards
    exact: bool = False  # If not, a coarse solve guides the fine one.
    stand_in: "Recipe | None" = None  # for images without strokes, if this one needs them
    head: int = 0  # which answer it takes of a cue that has several

    @property
    def needs_strokes(self) -> bool:
        return self.connected or any(cue_named(name).needs_strokes for name in self.weights)

    @property
    def heads(self) -> list[tuple[str, int]]:
        return [(name, self.head) for name in self.weights]

    @property
    def transfers(self) -> bool:
        """Whether it keeps its meaning on an image that has no strokes."""
        return (self.stand_in or self).reading == self.reading


@dataclass(frozen=True)
class Candidate:
    """One labeling of a recipe's energy. `reward` is in nats a pixel, at a diversity of 1.

    Without an `alternative` it is the minimum when each pixel that leaves the outer class earns
    `reward`. With two classes, such minima at evenly spaced rewards are the joint diverse optimum.
    Otherwise it is that one of the labelings that `diverse` finds with `reward` as lambda.
    """

    recipe: Recipe
    reward: float = 0.0
    alternative: int | None = None
    name: str = ""

    def without_strokes(self) -> "Candidate":
        recipe = self.recipe.stand_in or self.recipe
        return replace(self, recipe=recipe, name=self.name.replace(self.recipe.name, recipe.name))
