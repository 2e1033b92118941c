"""The weigher's view of a large image, which its blocks add up together and then share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

from ..arrays import Array, Window
from ..candidates.recipe import Candidate
from ..evidence.cue import Sources
from ..evidence.cues.weighed import Weigher, seen_by_weigher, sums_of, weighed
from ..evidence.overview import Overview
from ..evidence.weighing import Weighing
from .model import Model
from .survey import Sketch


def weighers_of(model: Model, candidates: Sequence[Candidate]) -> list[Weigher]:
    names = dict.fromkeys(name for one in candidates for name in one.recipe.weights)
    return [cue for name in names if isinstance(cue := model.cues.get(name), Weigher)]


def is_too_wide(
    model: Model, candidates: Sequence[Candidate], shape: Sequence[int], spacing: Sequence[float]
) -> bool:
    """Whether each block had better look for itself.

    The cells of one overview would then be much larger than the model's, and lose small objects.
    """
    cue, steps = weighed(model.cues), model.steps(spacing)
    side = min(map(math.prod, zip(cue.cell(shape, steps), steps, strict=True)))
    return side > 2 * math.ceil(cue.side) and all(one.recipe.transfers for one in candidates)


def block_sums(block: Sources, core: Window, corner: Sequence[int], cell: Sequence[int]) -> Sketch:
    """What the `core` of a block, which starts at `corner` of the image, adds to the overview."""
    return sums_of(block, seen_by_weigher(block, has_strokes=False), cell, core, corner)


@dataclass(frozen=True)
class Outlook:
    candidates: Sequence[Candidate]
    weighings: dict[str, Weighing]

    @classmethod
    def of(
        cls,
        model: Model,
        candidates: Sequence[Candidate],
        whole: Sketch,
        shape: Sequence[int],
        spacing: Sequence[float],
        cell: Sequence[int],
        cancel: Event | None,
    ) -> "Outlook":
        """From the sums of a whole image of that `shape` and `spacing`."""
        overview = Overview.of(whole, shape, model.steps(spacing), cell)
        weighings = {
            cue.name: cue.weigh(overview, model.cues, model.outer, cancel).on_pixels(shape, cell)
            for cue in weighers_of(model, candidates)
        }
        return cls(candidates, weighings)

    @property
    def arrays(self) -> list[Array]:
        return [part for one in self.weighings.values() for part in (one.planes, *one.places)]

    def part(self, window: Window) -> "Outlook":
        """No more than `window` needs, to send to a worker."""
        parts = {name: one.part(window) for name, one in self.weighings.items()}
        return Outlook(self.candidates, parts)

    def solve(self, model: Model, block: Sources) -> Array:
        """The labels of the block that this part covers, in the classes' own values."""
        block.weighings |= self.weighings
        return model.solve(block, self.candidates)
