"""What the strokes teach, and the cues that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..cancellation import check_cancelled
from ..models.arrays import Array, enlarge, shrink
from ..models.cues import as_cue
from ..models.distance import geodesic
from ..models.forest import Forest
from ..models.mixture import Mixtures
from ..models.scene import Scene
from ..threads import parallel_map
from .inputs import Strokes

Cues = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Appearance:
    """What each class looks like."""

    mixtures: Mixtures
    forest: Forest

    @classmethod
    def fit(cls, scene: Scene, features: Array, members: Sequence[Array]) -> "Appearance":
        colours = scene.fine.colours.reshape(len(scene.fine.colours), -1)
        return cls(Mixtures.fit(colours, members), Forest.fit(features, members))

    def cues(self, scene: Scene, features: Array, cancel: Event | None) -> Cues:
        colours = scene.fine.colours.reshape(len(scene.fine.colours), -1)
        cues = {"colour": self.mixtures.cue(colours)}
        check_cancelled(cancel)
        cues["texture"] = self.forest.cue(features)
        cues = {name: cue.reshape(-1, *scene.fine.shape) for name, cue in cues.items()}
        if scene.missing is not None:
            for cue in cues.values():
                cue[:, scene.missing] = 0
        return cues


def local_cues(scene: Scene, strokes: Strokes) -> Cues:
    """The cues that rest on where the strokes lie."""
    lengths = scene.coarse.path_lengths

    def measure(index: int) -> Array:
        return geodesic(shrink(strokes.marks == index + 1, scene.factors, np.logical_or), lengths)

    distances = np.array(parallel_map(measure, range(len(strokes.classes))))
    return {"distance": enlarge(as_cue(2 * np.log1p(distances)), scene.factors, scene.fine.shape)}
