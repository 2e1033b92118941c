"""What Segment Anything takes for the thing under each class's strokes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, Self

import numpy as np

from ...arrays import Array, interpolate, spread_indices
from ...cancellation import check_cancelled
from ...settings import Settings
from .. import segment_anything
from ..cue import CoarseCue, Sources, painted_cells
from ..description import Description
from ..encodings import encoded
from ..nats import STEPS_PER_NAT
from .weighed import are_fine, signatures

_POINTS = 8  # on a class, and as many on all the others
_SUREST = 8.0  # as a logit


@dataclass(frozen=True)
class Prompted(CoarseCue):
    """For 2D images. It is right about one clear object, and wrong about lines and specks."""

    name = "prompted"
    needs_strokes = True
    reach = math.inf
    needs_detail = False
    is_appearance = False

    @classmethod
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        if source := _source(image, settings):
            check_cancelled(cancel)
            _encoded(image, source)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self | None:
        is_at_hand = _source(examples[0].image, examples[0].settings)
        return cls() if is_at_hand and not are_fine(signatures(examples)) else None

    def costs(self, sources: Sources) -> Array:
        shape, source = sources.image.coarse.shape, _source(sources.image, sources.settings)
        if source is None:
            raise ValueError(f"the model needs Segment Anything in {sources.settings.network}/sam2")
        cells = sources.once(painted_cells)
        costs = np.zeros((len(cells), *shape), np.uint8)
        # Of two classes, the outer one is no thing: it is what the other leaves.
        asked = [1 - sources.outer] if len(cells) == 2 else range(len(cells))
        for index in asked:
            check_cancelled(sources.cancel)
            others = np.concatenate([cells[index][:0], *cells[:index], *cells[index + 1 :]])
            inside, outside = (_points(some, shape) for some in (cells[index], others))
            logits = segment_anything.ask(_encoded(sources.image, source), source, inside, outside)
            places = [
                (np.arange(size) + 0.5) * count / size - 0.5
                for size, count in zip(shape, logits.shape, strict=True)
            ]
            logits = np.clip(interpolate(logits, places), -_SUREST, _SUREST)
            costs[index] = (_SUREST - logits) * (STEPS_PER_NAT / 4)
            if len(cells) == 2:
                costs[1 - index] = (_SUREST + logits) * (STEPS_PER_NAT / 4)
        return costs


def _source(image: Description, settings: Settings) -> str | None:
    is_wanted = settings.features == "deep" and len(image.fine.shape) == 2
    return segment_anything.source_beside(settings.network) if is_wanted else None


def _encoded(image: Description, source: str) -> Any:
    def encode() -> list[Array]:
        rgb = image.rgb()
        return encoded(rgb, source, lambda: segment_anything.encode(rgb, source))

    return image.keep("encoding", source, encode)


def _points(cells: Array, shape: tuple[int, ...]) -> Array:
    """(points, 2): y and x, as shares of the image's height and width."""
    places = np.unravel_index(cells[spread_indices(len(cells), _POINTS)], shape)
    points: Array = (np.transpose(places) + 0.5) / shape
    return points
