"""From an image and scribbles to ranked candidates."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Window
from ..cancellation import check_cancelled
from ..candidates.correction import with_correction
from ..candidates.naming import named
from ..candidates.pool import Answer, Pool, as_values, class_values
from ..candidates.selection import Selection, select
from ..candidates.slider import DiversitySlider
from ..evidence.cue import Sources
from ..evidence.cues import CUES
from ..evidence.cues.scores import read_scores
from ..evidence.description import Description
from ..inference import WarmStart
from ..memory import require_memory
from ..reuse import reusing_memory
from ..settings import Settings, with_implied_method
from .fingerprints import fingerprint
from .footprint import estimate_memory
from .inputs import as_spacing, channels_first, implied_channel_axis, in_units, number_labels
from .marks import whole
from .model import Model
from .previews import Miniature, first_guess, reduction
from .result import Segmentation
from .teaching import Example, Lesson, classes_and_strokes, teach

Progress = Callable[[float, str], object]


class Segmenter:
    """Segments one image again and again, keeping the work that does not depend on the strokes.

    Parameters
    ----------
    image
        2D or 3D, of any real dtype, with or without an axis of channels. It is not copied: leave
        it unchanged. Pixels that are NaN or infinite carry no evidence.
    channel_axis
        The axis of channels, if there is one.
    spacing
        The size of a pixel along each axis of space, in any one unit.
    """

    def __init__(
        self,
        image: ArrayLike,
        channel_axis: int | None = None,
        spacing: Sequence[float] | None = None,
    ) -> None:
        self._image = channels_first(image, channel_axis)
        self.shape: tuple[int, ...] = self._image.shape[1:]
        self._spacing = as_spacing(spacing, len(self.shape))
        extended = [step for step, size in zip(self._spacing, self.shape, strict=True) if size > 1]
        self.unit = min(extended or self._spacing)
        self._steps = in_units(self._spacing, self.unit)
        self._flows: dict[Hashable, WarmStart] = {}
        self._previewed: list[tuple[Lesson, Selection]] = []  # at most one, for `segment`

    def prepare(self, settings: Settings | None = None, *, cancel: Event | None = None) -> None:
        """Do the work that needs no strokes now, so that the first solve is quick too."""
        settings = settings or Settings()
        self._require_memory(2, settings)
        for cue in CUES:
            check_cancelled(cancel)
            cue.prepare(self._description, settings, cancel)
            if self._miniature:
                cue.prepare(self._miniature.description, Settings(), cancel)
        self._description.fine.flatness()

    def segment(
        self,
        scribbles: ArrayLike | None,
        settings: Settings | None = None,
        *,
        scores: ArrayLike | None = None,
        previous: ArrayLike | None = None,
        examples: Sequence[Example] = (),
        cancel: Event | None = None,
        progress: Progress | None = None,
        **overrides: Any,
    ) -> Segmentation:
        """Like the function `segment`. Keyword arguments replace fields of `settings`."""
        settings = replace(settings or Settings(), **with_implied_method(overrides))

        def report(fraction: float, text: str) -> None:
            check_cancelled(cancel)
            if progress:
                progress(fraction, text)

        report(0.0, "Learning from the strokes")
        costs = None if scores is None else read_scores(scores, self.shape)
        classes, strokes = classes_and_strokes(scribbles, self.shape, costs, examples)
        with reusing_memory():
            lesson, selection = self._taught(classes, strokes, costs, examples, settings, cancel)
            report(0.3, "Choosing the candidates")
            answers = selection.answers(
                cancel, lambda share: report(0.5 + share / 2, "Solving the candidates")
            )
        mended = None
        if previous is not None:
            earlier = number_labels(previous, self.shape, classes)
            answers, mended = with_correction(selection.pool, answers, earlier, cancel)
        result = replace(self._finish(lesson, selection, answers), mended=mended)
        if settings.objects:
            from ..objects.splitting import learn_objects  # SciPy is slow to import
            from .objects import classified

            report(0.95, "Separating the objects")
            image = classified(lesson.evidence, lesson.classes, settings.border, result.labels)
            splitter, separation = learn_objects(image, settings.m, cancel)
            model = replace(result.model, splitter=splitter)
            result = replace(result, model=model, separation=separation)
        report(1.0, "Done")
        return result

    def preview(
        self,
        scribbles: ArrayLike | None,
        settings: Settings | None = None,
        *,
        scores: ArrayLike | None = None,
        previous: ArrayLike | None = None,
        view: Window | None = None,
        cancel: Event | None = None,
    ) -> Array:
        """A quick guess at the first candidate, solved at half the resolution or less.

        A large image is solved on a reduced copy, whose outlines are then fitted to the pixels: in
        `view`, a slice for each axis of space, or by default everywhere if that is quick.
        """
        settings = settings or Settings()
        costs = None if scores is None else read_scores(scores, self.shape)
        classes, strokes = classes_and_strokes(scribbles, self.shape, costs, ())
        earlier = None if previous is None else number_labels(previous, self.shape, classes)
        if earlier is not None and _needs_no_mending(earlier, strokes):
            return np.array(previous, classes.dtype)
        self._require_memory(len(classes), settings)
        miniature, labels, view = self._miniature, None, view or whole(self.shape)
        if miniature:
            labels = miniature.preview(classes, strokes, settings, costs, earlier, view, cancel)
        if labels is None:
            lesson, selection = self._taught(classes, strokes, costs, (), settings, cancel)
            labels = first_guess(selection, earlier, cancel)
            self._previewed = [(lesson, selection)] if scores is None else []
        return class_values(labels, classes)

    @cached_property
    def _description(self) -> Description:
        return Description(self._image, self._steps)

    @cached_property
    def _miniature(self) -> Miniature | None:
        factors = reduction(self.shape, self._steps)
        return Miniature(self._image, self._steps, factors) if factors else None

    def _require_memory(self, class_count: int, settings: Settings) -> None:
        needed = estimate_memory(self.shape, len(self._image), class_count, settings)
        require_memory(needed, "this image")

    def _taught(
        self,
        classes: Array,
        strokes: Array,
        costs: Array | None,
        examples: Sequence[Example],
        settings: Settings,
        cancel: Event | None,
    ) -> tuple[Lesson, Selection]:
        """What the strokes teach, and what to offer of it."""
        previewed, self._previewed = self._previewed, []
        for earlier, selection in previewed if costs is None and not examples else ():
            pool = selection.pool
            is_same = np.array_equal(earlier.classes, classes) and pool.settings == settings
            if is_same and np.array_equal(pool.evidence.strokes, strokes):
                return earlier, selection
        self._require_memory(len(classes), settings)
        sources = Sources(self._description, strokes, len(classes), settings, cancel, costs)
        lesson = teach(self._image, classes, sources, examples)
        return lesson, select(Pool(lesson.evidence, settings, flows=self._flows))

    def _finish(self, lesson: Lesson, selection: Selection, answers: list[Answer]) -> Segmentation:
        classes, pool = lesson.classes, selection.pool
        evidence, settings = pool.evidence, pool.settings
        candidates = selection.for_other_images([answer.candidate for answer in answers])
        model = Model(
            classes=classes,
            settings=settings,
            channels=len(self._image),
            dtype=self._image.dtype.name,
            spacing=self._spacing,
            unit=self.unit,
            calibration=evidence.image.calibration(settings.groups if pool.discounts else None),
            cues=dict(evidence.cues),
            outer=evidence.outer,
            discounts=dict(pool.discounts),
            candidates=named(candidates, classes, evidence.outer),
            source=evidence.image.keep("source", None, lambda: fingerprint(self._image)),
            exposure=lesson.exposure(),
        )
        labels = as_values(answers, classes)
        return Segmentation(
            labels,
            np.array([answer.energy for answer in answers]),
            selection.shortfall(len(answers)),
            model,
            DiversitySlider(pool, model.candidates, classes, labels),
        )


def _needs_no_mending(earlier: Array, strokes: Array) -> bool:
    painted = np.flatnonzero(strokes != 0)
    return bool(earlier.min() and np.array_equal(earlier.take(painted), strokes.take(painted)))


def segment(
    image: ArrayLike,
    scribbles: ArrayLike | None = None,
    m: int = 5,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    *,
    scores: ArrayLike | None = None,
    previous: ArrayLike | None = None,
    **settings: Any,
) -> Segmentation:
    """Find up to m different, plausible segmentations of an image, likeliest first.

    Parameters
    ----------
    image, channel_axis, spacing
        As for `Segmenter`. A last axis of 3 or 4 that the scribbles lack is taken for colour.
    scribbles
        Integers of the image's shape in space: 0 is unmarked, and any other value is a class.
        Every candidate agrees with them.
    scores
        Probabilities or logits from another model, (classes, *shape), beside or in place of the
        scribbles. Their classes are the scribbles' if those are as many, and else 1, 2, ...
    previous
        The labeling that was on show when the newest strokes were painted. The first candidate is
        then that labeling, mended where they contradict it.
    **settings
        Fields of `Settings`.

    >>> from napari_divmbest.samples import micrograph
    >>> image, scribbles = micrograph()
    >>> segment(image, scribbles).labels.shape
    (5, 512, 512)
    """
    channel_axis = implied_channel_axis(
        image, scores if scribbles is None else scribbles, channel_axis
    )
    return Segmenter(image, channel_axis, spacing).segment(
        scribbles, scores=scores, previous=previous, m=m, **settings
    )
