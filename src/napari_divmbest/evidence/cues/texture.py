"""What each class's texture is like: forests on the image's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Self

import numpy as np

from ...arrays import Array
from ...settings import Settings
from ..cue import CoarseCue, Cue, Sources, under_strokes
from ..description import Description
from ..features import REACH, fine_features
from ..forest import Forest
from .relative import differences


def features(sources: Sources) -> Array:
    return sources.image.features(sources.cancel)


def coarse_features(sources: Sources) -> Array:
    """The features and then the differences, at one pixel of each coarse cell."""
    return sources.image.keep_if_small(
        "coarse features",
        lambda: sources.image.sampled([*sources.once(features), *sources.once(differences)]),
    )


@dataclass(frozen=True, eq=False)
class Texture(Cue):
    """On all scales. Each tree sees few samples, which keeps it from fitting them too closely."""

    name = "texture"
    reach = REACH

    forest: Forest

    @classmethod
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        if cls is Texture:  # once, since a large image does not keep them
            image.features(cancel)

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        samples = under_strokes(examples, features)
        return cls(Forest.fit(samples, np.arange(len(samples[0])), groves=8, smallest=1, bag=40))

    def costs(self, sources: Sources) -> Array:
        return self.forest.costs(sources.once(features)).reshape(-1, *sources.strokes.shape)


@dataclass(frozen=True)
class CoarseTexture(CoarseCue):
    """The same forest at one pixel of each coarse cell, which takes a quarter of the time."""

    name = "coarse texture"
    reach = REACH

    def costs(self, sources: Sources) -> Array:
        texture = sources.cues[Texture.name]
        assert isinstance(texture, Texture)
        costs = texture.forest.costs(sources.once(coarse_features)[: texture.forest.feature_count])
        return costs.reshape(-1, *sources.image.coarse.shape)


@dataclass(frozen=True, eq=False)
class Detail(Texture):
    """On the finest scales."""

    name = "detail"

    @classmethod
    def learn(cls, examples: Sequence[Sources]) -> Self:
        fine = fine_features(len(examples[0].image.fine.colours))
        samples = under_strokes(examples, features)
        return cls(Forest.fit(samples, fine, groves=2, smallest=5, bag=256))
