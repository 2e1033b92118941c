"""What the strokes on one image teach, together with those on any others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, spread_indices
from ..candidates.readings import cues_to_gather
from ..evidence.cue import Sources, painted
from ..evidence.cues.scores import read_scores
from ..evidence.description import Description
from ..evidence.exposure import Exposure
from ..evidence.gathering import LOOKS, Evidence, gather, learn_cues, unpainted_classes
from .inputs import number_strokes

_EXPOSURE_SAMPLES = 12_000


@dataclass(frozen=True, eq=False)
class Example:
    """A further image whose strokes teach too. Its pixels and scores have their channels first."""

    pixels: Array
    scribbles: Array
    scores: Array | None = None
    steps: tuple[float, ...] | None = None  # its spacing in the first image's unit, if another
    drift: float = 0  # see `ColourSpace.drifted`


@dataclass(frozen=True, eq=False)
class Lesson:
    classes: Array  # the scribbles' own values
    evidence: Evidence  # on the first image
    exposure: Callable[[], Exposure | None]  # called only for a model, which a preview lacks


def classes_and_strokes(
    scribbles: ArrayLike | None,
    shape: tuple[int, ...],
    scores: Array | None,
    examples: Sequence[Example],
) -> tuple[Array, Array]:
    """As `number_strokes`, with the classes of the examples or the scores too."""
    own, strokes = number_strokes(scribbles, shape)
    others = [number_strokes(one.scribbles, one.pixels.shape[1:])[0] for one in examples]
    classes = np.unique(np.concatenate([own, *others]))
    if scores is not None:
        if len(classes) != len(scores):
            classes = np.arange(1, len(scores) + 1, dtype=np.uint8)
    elif not len(classes):
        raise ValueError("there are no scribbles: paint on the object and on the background")
    elif len(classes) == 1 and not strokes.all():
        raise ValueError(
            f"only class {classes[0]} is painted: paint a second class, such as the background"
        )
    if not np.array_equal(classes, own):
        _, strokes = number_strokes(scribbles, shape, classes)
    return classes, strokes


def teach(pixels: Array, classes: Array, sources: Sources, examples: Sequence[Example]) -> Lesson:
    """`sources` describe `pixels`. The examples are first brought to their exposure."""
    usual = sources.image

    def exposure_of(evidence: Evidence | None) -> Exposure | None:
        """Without evidence, all pixels count as one class."""
        is_taught = not evidence or any(cue.is_appearance for cue in evidence.cues.values())
        if sources.settings.absolute or not is_taught:
            return None
        at = spread_indices(pixels[0].size, _EXPOSURE_SAMPLES)
        likeliest = evidence.likeliest(at) if evidence else np.zeros(len(at), np.intp)
        count = evidence.class_count if evidence else 1
        return Exposure.of(pixels, usual.colour_space, at, likeliest, count)

    space = usual.colour_space.covering(pixels, sources.once(painted))
    if space is not usual.colour_space:
        widened = partial(Description, pixels, usual.fine.spacing, widened=space)
        sources = replace(sources, image=usual.keep("widened", (*space.low, *space.span), widened))
    exposure, others = None, []
    if examples:
        is_complete = not unpainted_classes([sources]).size
        if is_complete:
            learn_cues(alone := replace(sources, known={}))
        exposure = exposure_of(gather(alone, LOOKS) if is_complete else None)
        others = [_as_sources(example, classes, sources, exposure) for example in examples]
    if sources.scores is None and (unpainted := unpainted_classes([sources, *others])).size:
        raise ValueError(
            f"class {classes[unpainted[0]]} is painted only on pixels that are NaN or infinite: "
            "paint it where the image has values"
        )
    learn_cues(sources, others)
    names = [*cues_to_gather(sources.cues, sources.settings), *LOOKS]
    if sources.settings.objects:
        from .objects import OBJECT_CUES  # SciPy is slow to import

        names += OBJECT_CUES
    evidence = gather(sources, names)
    return Lesson(classes, evidence, lambda: exposure if examples else exposure_of(evidence))


def _as_sources(
    example: Example, classes: Array, like: Sources, exposure: Exposure | None
) -> Sources:
    pixels, space, shape = example.pixels, like.image.colour_space, example.pixels.shape[1:]
    if exposure:
        levelled = exposure.level(pixels, space)
        pixels, space = levelled.pixels, levelled.space
    return replace(
        like,
        image=like.image.of_another(pixels, space.drifted(example.drift), example.steps),
        strokes=number_strokes(example.scribbles, shape, classes)[1],
        scores=None if example.scores is None else read_scores(example.scores, shape),
        known={},
        weighings={},
    )
