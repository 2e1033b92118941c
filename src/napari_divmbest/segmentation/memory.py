"""How much memory a solve takes."""

import math
from collections.abc import Sequence

from ..models.contrast import OFFSETS
from ..models.features import feature_count
from .settings import Settings


def estimate_memory(
    shape: Sequence[int], channels: int, classes: int, settings: Settings | None = None
) -> int:
    """The most bytes that segmenting takes, beside the image itself. `shape` is that of space."""
    settings = settings or Settings()
    components, edges = min(channels, 8), len(OFFSETS[max(len(shape), 2)])
    held = 6 * components + 3 * edges + 6 * classes + 2 * settings.m + 4
    describing = feature_count(components) + 56
    cutting = 12 * edges + 4 * classes + 24 + (8 * edges + 8) * (classes > 2)
    if settings.thin or settings.reading in ("thin", "paper"):
        cutting += 24 * edges
    return math.prod(shape) * (held + max(describing, cutting))
