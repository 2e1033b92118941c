"""From an image and scribbles to ranked candidates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cancellation import check_cancelled
from ..memory import require_memory
from ..models.arrays import Array, enlarge
from ..models.scene import Scene
from .evidence import Appearance, Cues, local_cues
from .inputs import Strokes, as_spacing, channels_first, in_units, score_cue
from .memory import estimate_memory
from .model import Model
from .problem import Problem
from .result import Segmentation, disagreement, most_disputed
from .selection import choose
from .settings import Settings
from .slider import DiversitySlider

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
        self._unit = min(extended or self._spacing)
        self._scene: Scene | None = None

    def prepare(self, settings: Settings | None = None, *, cancel: Event | None = None) -> None:
        """Do the work that needs no strokes now, so that the first solve is as quick as the rest."""
        self._ready(2, settings or Settings()).features(cancel)

    def segment(
        self,
        scribbles: ArrayLike | None,
        settings: Settings | None = None,
        *,
        scores: ArrayLike | None = None,
        cancel: Event | None = None,
        progress: Progress | None = None,
        **overrides: Any,
    ) -> Segmentation:
        """Like the function `segment`. Keyword arguments replace fields of `settings`."""
        settings = replace(settings or Settings(), **overrides)

        def report(fraction: float, text: str) -> None:
            check_cancelled(cancel)
            if progress:
                progress(fraction, text)

        report(0.0, "Learning from the strokes")
        scene, strokes, appearance, problem = self._pose(scribbles, scores, settings, cancel)
        report(0.4, "Trying readings of the strokes")
        candidates = choose(problem.shrunk(scene.coarse, scene.factors), cancel)
        report(0.6, "Solving the candidates")
        labelings, energies = problem.solve(candidates, cancel)
        kept = [
            index
            for index, labels in enumerate(labelings)
            if not any(np.array_equal(labels, earlier) for earlier in labelings[:index])
        ]
        labelings = [labelings[index] for index in kept]
        notes = []
        if len(kept) < settings.m:
            answers = "is only one answer" if len(kept) == 1 else f"are only {len(kept)} answers"
            notes.append(f"There {answers} for these strokes and settings, not {settings.m}.")
        model = Model(
            classes=strokes.classes,
            settings=settings,
            channels=len(self._image),
            spacing=self._spacing,
            unit=self._unit,
            calibration=scene.calibration,
            appearance=appearance,
            needs_scores=scores is not None,
            candidates=tuple(candidates[index] for index in kept),
        )
        labels = np.array([strokes.classes[labeling] for labeling in labelings])
        disputes = disagreement(labelings)
        result = Segmentation(
            labels,
            np.take(energies, kept),
            notes,
            disputes,
            most_disputed(disputes, scene.fine.spacing),
            model,
            DiversitySlider(problem, model.candidates, strokes.classes, labels),
        )
        report(1.0, "Done")
        return result

    def preview(
        self,
        scribbles: ArrayLike | None,
        settings: Settings | None = None,
        *,
        scores: ArrayLike | None = None,
        cancel: Event | None = None,
    ) -> Array:
        """A quick guess at the first candidate, solved at half the resolution."""
        settings = replace(settings or Settings(), m=1)
        scene, strokes, _, problem = self._pose(scribbles, scores, settings, cancel)
        coarse = problem.shrunk(scene.coarse, scene.factors)
        (labels,), _ = coarse.solve(choose(coarse, cancel), cancel)
        labels = enlarge(labels, scene.factors, self.shape)
        preview: Array = strokes.classes[np.where(strokes.marks, strokes.marks - 1, labels)]
        return preview

    def _ready(self, class_count: int, settings: Settings) -> Scene:
        needed = estimate_memory(self.shape, len(self._image), class_count, settings)
        require_memory(needed, "this image")
        if self._scene is None:
            self._scene = Scene(self._image, in_units(self._spacing, self._unit))
        return self._scene

    def _pose(
        self,
        scribbles: ArrayLike | None,
        scores: ArrayLike | None,
        settings: Settings,
        cancel: Event | None,
    ) -> tuple[Scene, Strokes, Appearance | None, Problem]:
        strokes = Strokes.read(scribbles, self.shape)
        cues: Cues = {}
        if scores is not None:
            cues["scores"] = score_cue(scores, self.shape)
            if len(strokes.classes) != len(cues["scores"]):
                classes = np.arange(1, len(cues["scores"]) + 1, dtype=np.uint8)
                strokes = Strokes.read(scribbles, self.shape, classes)
        elif not len(strokes.classes):
            raise ValueError("there are no scribbles: paint on the object and on the background")
        elif len(strokes.classes) == 1 and not strokes.marks.all():
            raise ValueError(
                f"only class {strokes.classes[0]} is painted: paint a second class, such as the "
                "background"
            )
        scene = self._ready(len(strokes.classes), settings)
        members = strokes.members(scene.missing)
        appearance = None
        if all(map(len, members)):
            features = scene.features(cancel)
            appearance = Appearance.fit(scene, features, members)
            cues |= appearance.cues(scene, features, cancel) | local_cues(scene, strokes)
        elif scores is None:
            unseen = strokes.classes[np.argmin(list(map(len, members)))]
            raise ValueError(
                f"class {unseen} is painted only on pixels that are NaN or infinite: paint it where "
                "the image has values"
            )
        return scene, strokes, appearance, Problem(scene.fine, cues, strokes.marks, settings)


def segment(
    image: ArrayLike,
    scribbles: ArrayLike | None = None,
    m: int = 5,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    *,
    scores: ArrayLike | None = None,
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
    **settings
        Fields of `Settings`.

    >>> from napari_divmbest.samples import micrograph
    >>> image, scribbles = micrograph()
    >>> segment(image, scribbles).labels.shape
    (5, 512, 512)
    """
    *space, last = np.shape(image) or (0,)
    if channel_axis is None and last in (3, 4) and np.shape(scribbles) == tuple(space):
        channel_axis = -1
    return Segmenter(image, channel_axis, spacing).segment(
        scribbles, scores=scores, m=m, **settings
    )
