"""How each class stands out from its surroundings, whatever the light."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Self

import numpy as np

from ..._ext.filters import compand
from ...arrays import Array, Floats
from ...settings import Settings
from ...threads import parallel_map
from ..cue import Cue, Sources, anywhere, under_strokes
from ..description import Description
from ..features import REACH, SCALES
from ..filters import blur, blur_into, derivatives_into
from ..forest import Forest

_COMPONENTS = 3  # of the colours
MAIN_ROWS = 13
_ROWS = (MAIN_ROWS, 5, 5)  # how many features each of them has
_FAINT = 0.002  # of the colours' range: less contrast than this is not amplified


@dataclass(frozen=True, eq=False)
class Relative(Cue):
    """A forest on differences, ridges and spots, with a further class for pixels from anywhere.

    Every class costs much where that one wins: there the image resembles nothing that was painted.
    """

    name = "relative"
    reach = REACH

    forest: Forest

    @classmethod
    def memory(cls, classes: int, settings: Settings) -> int:
        return classes + sum(_ROWS)

    @classmethod
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        _described(image)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        samples = [*under_strokes(examples, differences), anywhere(examples, differences)]
        return cls(Forest.fit(samples, np.arange(len(samples[0])), groves=2, smallest=3, bag=100))

    def costs(self, sources: Sources) -> Array:
        costs = self.forest.costs(sources.once(differences))
        return costs[:-1].reshape(-1, *sources.strokes.shape)


def differences(sources: Sources) -> Array:
    """Features, (features, pixels), of which none is an absolute colour."""
    return _described(sources.image)


def _described(image: Description) -> Array:
    colours, spacing = image.fine.colours[:_COMPONENTS], image.fine.spacing
    starts = np.cumsum([0, *_ROWS[: len(colours)]])

    def describe() -> Array:
        features = np.empty((starts[-1], colours[0].size), np.int8)

        def fill(index: int) -> None:
            for row, plane in enumerate(
                _planes(colours[index], spacing, index == 0), starts[index]
            ):
                compand(plane.reshape(-1), features[row])

        parallel_map(fill, range(len(colours)))
        return features

    return image.keep_if_small("differences", describe)


def _planes(colour: Floats, spacing: Sequence[float], is_main: bool) -> Iterator[Floats]:
    """Each feature in turn, in a few buffers."""
    one, two, wider, spare = np.empty((4, *colour.shape), np.float32)
    shapes = np.empty((3 if is_main else 1, *colour.shape), np.float32)
    blur_into(two, blur_into(one, colour, SCALES[0], spacing), SCALES[1], spacing)
    yield (grain := np.subtract(colour, two, out=shapes[0]))
    if is_main:
        yield from derivatives_into(shapes, one, SCALES[0], spacing)[1:]
        yield from derivatives_into(shapes, two, SCALES[1], spacing)
    else:
        yield blur(np.abs(grain, out=grain), SCALES[:3], spacing)
    yield np.subtract(one, blur_into(wider, two, SCALES[2], spacing), out=shapes[0])
    if is_main:
        yield from derivatives_into(shapes, wider, SCALES[2], spacing)
    yield (detail := np.subtract(one, blur_into(spare, wider, SCALES[3], spacing), out=one))
    if is_main:
        usual = blur(np.abs(detail, out=shapes[0]), SCALES[1:4], spacing)
        yield np.divide(detail, 12 * (usual + _FAINT), out=usual)
    yield np.subtract(two, blur_into(wider, spare, SCALES[4], spacing), out=two)
