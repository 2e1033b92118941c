"""What the strokes teach, and the cues that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..arrays import Array, block_means, enlarge, shrink
from ..cancellation import check_cancelled
from ..evidence.cues import STEPS_PER_NAT, as_cue
from ..evidence.distance import frame, geodesic
from ..evidence.features import fine_features
from ..evidence.filters import blur
from ..evidence.forest import Forest
from ..evidence.mixture import Mixtures
from ..evidence.patches import PatchClassifier
from ..evidence.scene import Scene
from ..settings import Settings
from ..threads import parallel_map

Cues = dict[str, Array]

BLURRED = ("surroundings", "region")
_FRAME_PULL = 0.5  # nats in favour of the surrounding class, at the frame


@dataclass(frozen=True, eq=False)
class Looks:
    """An image's descriptions, each with its pixels last, or its patches first."""

    colours: Array
    features: Array
    patches: Array | None

    @classmethod
    def of(cls, scene: Scene, settings: Settings, cancel: Event | None) -> "Looks":
        patches = scene.patches(settings.network, cancel) if settings.features == "deep" else None
        colours = scene.fine.colours
        return cls(colours.reshape(len(colours), -1), scene.features(cancel), patches)


@dataclass(frozen=True, eq=False)
class Appearance:
    """What each class looks like."""

    mixtures: Mixtures
    texture: Forest
    detail: Forest
    deep: PatchClassifier | None

    @classmethod
    def fit(cls, scene: Scene, looks: Looks, members: Sequence[Array]) -> "Appearance":
        features, patches = looks.features, looks.patches
        every, fine = np.arange(len(features)), fine_features(len(looks.colours))
        return cls(
            Mixtures.fit(looks.colours, members),
            Forest.fit(features, members, every, groves=8, smallest=1, bag=40),
            Forest.fit(features, members, fine, groves=2, smallest=5, bag=256),
            None if patches is None else PatchClassifier.fit(patches, scene.fine.shape, members),
        )

    def cues(self, scene: Scene, looks: Looks, cancel: Event | None) -> Cues:
        shape = scene.fine.shape
        cues = {"colour": self.mixtures.cue(looks.colours).reshape(-1, *shape)}
        for name, forest in ("texture", self.texture), ("detail", self.detail):
            check_cancelled(cancel)
            cues[name] = forest.cue(looks.features).reshape(-1, *shape)
        cues |= blurred_cues(scene, cues)
        if self.deep and looks.patches is not None:
            cues["deep"] = self.deep.cue(looks.patches, shape)
        if scene.missing is not None:
            for cue in cues.values():
                cue[:, scene.missing] = 0
        return cues


def blurred_cues(scene: Scene, known: Cues) -> Cues:
    """The mean of the appearance cues over about 9 pixels around, and over about 37."""
    cues = [known[name] for name in ("colour", "texture", "detail")]
    costs = np.empty((2, len(cues[0]), *scene.coarse.shape), np.float32)

    def average(index: int) -> None:
        total: Array = sum((cue[index] for cue in cues[1:]), cues[0][index].astype(np.uint16))
        mean = block_means(total, scene.factors)
        mean /= len(cues) * STEPS_PER_NAT
        costs[0, index] = blur(mean, (2, 4, 8), scene.coarse.spacing)
        costs[1, index] = blur(costs[0, index], (16, 32), scene.coarse.spacing)

    parallel_map(average, range(len(cues[0])))
    fine = parallel_map(lambda one: enlarge(as_cue(one), scene.factors, scene.fine.shape), costs)
    return dict(zip(BLURRED, fine, strict=True))


def distance_cue(
    scene: Scene, marks: Array, class_count: int, rest: int | None = None
) -> tuple[Array, int, float]:
    """The log ratio of geodesic distances to each class's strokes, `rest`, and its enclosure.

    `rest` is the class that surrounds the others: by default, the one nearest to most of the
    image's frame. Its enclosure is that share of the frame. The frame counts as a stroke of it
    that lies some way off, since objects are usually inside the picture.
    """
    border = frame(scene.coarse.shape)
    sources = [shrink(marks == k + 1, scene.factors, np.logical_or) for k in range(class_count)]
    lengths = scene.coarse.path_lengths
    *measured, to_frame = parallel_map(lambda mask: geodesic(mask, lengths), [*sources, border])
    distances = np.array(measured)
    shares = np.bincount(distances[:, border].argmin(axis=0), minlength=len(sources)) / border.sum()
    if rest is None:
        # Of two classes the first is the background by custom, unless the frame clearly disagrees.
        rest = int(shares[1] > 0.75 if len(shares) == 2 else shares.argmax())
    usual = max(distances.min(axis=0).mean(), 1)
    np.minimum(distances[rest], to_frame + usual, out=distances[rest])
    costs = 2 * np.log(distances + np.float32(min(scene.coarse.spacing) / 2))  # half a cell
    costs[rest] -= _FRAME_PULL * np.exp(-to_frame / usual)
    cue = enlarge(as_cue(costs), scene.factors, scene.fine.shape)
    return cue, rest, float(shares[rest])
