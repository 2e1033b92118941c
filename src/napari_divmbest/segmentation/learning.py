"""Learning one model from strokes on several time points, or on an image too large to load."""

from threading import Event

import numpy as np

from ..cancellation import check_cancelled
from ..settings import MOST_CLASSES, Settings
from .excerpts import excerpts
from .marks import Marks
from .result import Segmentation
from .segmenter import Progress, Segmenter
from .stack import Stack
from .teaching import Example

# Fixed, so that the model does not depend on the machine.
LEARNING_BYTES = 2_000_000_000


def learn(
    image: Stack,
    marks: Marks,
    settings: Settings,
    *,
    scores: Stack | None = None,
    memory: float = LEARNING_BYTES,
    cancel: Event | None = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Candidates for the scribbled parts of `image`, of which the model is what matters.

    Only those parts are read, and no more of them than can be solved in `memory` bytes.
    """
    shape, by_time = image.space_shape, marks.by_time(image)
    classes = max(2, len(np.unique(marks.values)), scores.length("C") if scores else 0)
    classes = min(classes, MOST_CLASSES)  # More are refused below.

    examples = []
    for part in excerpts(image, by_time, classes, settings, min(memory, LEARNING_BYTES)):
        check_cancelled(cancel)
        scribbles = part.scribbles(by_time.get(part.time), shape)
        examples.append(
            Example(part.pixels(image), scribbles, part.pixels(scores) if scores else None)
        )
    first, *others = _distinct(examples)
    return Segmenter(first.pixels, 0, image.spacing).segment(
        first.scribbles,
        settings,
        scores=first.scores,
        examples=others,
        cancel=cancel,
        progress=progress,
    )


def _distinct(examples: list[Example]) -> list[Example]:
    """Without repeats, which teach nothing. The earliest with the most classes comes first."""
    kept: list[Example] = []
    for one in examples:
        if not any(
            np.array_equal(one.scribbles, other.scribbles)
            and np.array_equal(one.pixels, other.pixels)
            for other in kept
        ):
            kept.append(one)
    return sorted(kept, key=lambda one: -len(np.unique(one.scribbles[one.scribbles != 0])))
