"""Which class's strokes are nearest, along paths that avoid edges."""

import math
from dataclasses import dataclass
from threading import Event

import numpy as np

from ...arrays import Array, Floats
from ...settings import Settings
from ...threads import parallel_map
from ..cue import CoarseCue, Sources, as_costs, painted_cells
from ..description import Description
from ..geodesics import frame, geodesic


@dataclass(frozen=True)
class Distance(CoarseCue):
    """The log ratio of geodesic distances.

    The image's frame counts as a stroke of the outer class that lies some way off, since objects
    are usually inside the picture.
    """

    name = "distance"
    needs_strokes = True
    reach = math.inf
    needs_detail = False
    is_appearance = False

    frame_pull: float = 0.5  # nats in favour of the outer class, at the frame

    @classmethod
    def prepare(cls, image: Description, settings: Settings, cancel: Event | None) -> None:
        image.path_lengths()

    def costs(self, sources: Sources) -> Array:
        *to_strokes, to_frame = sources.once(geodesics)
        distances, outer = np.array(to_strokes), sources.outer
        usual = max(distances.min(axis=0).mean(), 1) if sources.strokes.any() else 1
        np.minimum(distances[outer], to_frame + usual, out=distances[outer])
        half_cell = np.float32(min(sources.image.coarse.spacing) / 2)
        nats = 2 * np.log(distances + half_cell)
        nats[outer] -= self.frame_pull * np.exp(-to_frame / usual)
        return as_costs(nats)


def geodesics(sources: Sources) -> list[Floats]:
    """On the coarse grid: the distances to each class's strokes, and last that to the frame."""
    image, lengths = sources.image, sources.image.path_lengths()
    starts = [*sources.once(painted_cells), frame(image.coarse.shape)]
    return parallel_map(lambda cells: geodesic(cells, lengths), starts)


def frame_shares(sources: Sources) -> Array:
    """For each class, the share of the image's frame that is nearest to its strokes."""
    *to_strokes, _ = sources.once(geodesics)
    border = frame(to_strokes[0].shape)
    nearest = np.argmin([distances[border] for distances in to_strokes], axis=0)
    return np.bincount(nearest, minlength=len(to_strokes)) / len(nearest)
