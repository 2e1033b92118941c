"""How much memory a solve takes."""

import math
from collections.abc import Sequence

from ..candidates.pool import side_by_side
from ..candidates.readings import is_one_energy
from ..evidence.contrast import OFFSETS
from ..evidence.cues import CUES
from ..evidence.cues.weighed import FINEST
from ..evidence.features import feature_count
from ..evidence.overview import MOST_CELLS
from ..settings import Settings


def estimate_memory(
    shape: Sequence[int], channels: int, classes: int, settings: Settings | None = None
) -> int:
    """The most bytes that segmenting takes, beside the image itself. `shape` is that of space."""
    settings, pixels = settings or Settings(), math.prod(shape)
    components, edges = min(channels, 8), len(OFFSETS[max(len(shape), 2)])
    held = 5 * components + 4 * edges + 2 * classes + 3 * settings.m + 4
    held += sum(cue.memory(classes, settings) for cue in CUES)
    describing = feature_count(components) + 56
    cutting = 12 * edges + 4 * classes + 24
    if classes > 2 or len(shape) == 2 or is_one_energy(settings):  # exact cuts
        cutting += 8 * edges + 4 * classes + 4 * settings.m
    cutting *= min(settings.m, side_by_side(pixels))
    if settings.thin or settings.reading in ("thin", "paper"):
        cutting += 24 * edges
    splitting = (130 + 6 * classes + 8 * settings.m) * settings.objects
    cells = min(pixels if len(shape) == 3 else pixels // FINEST**2, MOST_CELLS)
    overview = cells * (140 + 270 * (classes if classes > 2 else 1))
    return overview + pixels * (held + max(describing, cutting, splitting))
