"""Which class's strokes are nearest, along paths that avoid edges."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Floats
from ...threads import parallel_map
from ..cue import CoarseCue, Sources, painted_cells
from ..geodesics import frame, geodesic
from ..nats import as_costs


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

    def costs(self, sources: Sources) -> Array:
        *to_strokes, to_frame = _geodesics(sources)
        distances, outer = np.array(to_strokes), sources.outer
        usual = max(distances.min(axis=0).mean(), 1) if sources.strokes.any() else 1
        np.minimum(distances[outer], to_frame + usual, out=distances[outer])
        half_cell = np.float32(min(sources.image.coarse.spacing) / 2)
        nats = 2 * np.log(distances + half_cell)
        nats[outer] -= self.frame_pull * np.exp(-to_frame / usual)
        return as_costs(nats)


def _geodesics(sources: Sources) -> list[Floats]:
    """On the coarse grid: the distances to each class's strokes, and last that to the frame."""
    image, lengths = sources.image, sources.image.path_lengths()
    starts = [*sources.once(painted_cells), frame(image.coarse.shape)]
    return parallel_map(lambda cells: geodesic(cells, lengths), starts)
