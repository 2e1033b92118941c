"""From an image and scribbles to ranked candidates."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import islice
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, enlarge
from ..cancellation import check_cancelled
from ..evidence.scene import Scene
from ..inference import WarmStart
from ..memory import require_memory
from ..reuse import reusing_memory
from ..settings import Settings, with_implied_method
from .candidates import Answer, Candidate, as_values, solve
from .evidence import Appearance, Cues, Looks, distance_cue
from .inputs import Strokes, as_spacing, channels_first, in_units, score_cue
from .memory import estimate_memory
from .model import Model
from .problem import Problem
from .result import Segmentation, disagreement, most_disputed
from .selection import likeliest, named, of_many_readings, of_one_reading, ranked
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
        self._flows: dict[Hashable, WarmStart] = {}
        self._previewed: list[tuple[Array, Problem]] = []  # at most one, for `segment` to take up

    def prepare(self, settings: Settings | None = None, *, cancel: Event | None = None) -> None:
        """Do the work that needs no strokes now, so that the first solve is quick too."""
        settings = settings or Settings()
        Looks.of(self._ready(2, settings), settings, cancel)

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
        settings = replace(settings or Settings(), **with_implied_method(overrides))

        def report(fraction: float, text: str) -> None:
            check_cancelled(cancel)
            if progress:
                progress(fraction, text)

        report(0.0, "Learning from the strokes")
        with reusing_memory():
            classes, problem = self.pose(scribbles, scores, settings, cancel)
            report(0.3, "Trying readings of the strokes")
            choose = of_one_reading if settings.pins_reading else of_many_readings
            waiting = iter(choose(problem, cancel))
            answers: list[Answer] = []
            while batch := list(islice(waiting, settings.m - len(answers))):
                report(0.5 + 0.5 * len(answers) / settings.m, "Solving the candidates")
                for answer in solve(problem, batch, cancel):
                    if not any(np.array_equal(answer.labels, other.labels) for other in answers):
                        answers.append(answer)
        result = self._finish(classes, problem, ranked(problem, answers))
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
        classes, problem = self.pose(scribbles, scores, settings or Settings(), cancel)
        (answer,) = solve(problem.coarse, [Candidate(likeliest(problem))], cancel)
        self._previewed = [(classes, problem)] if scores is None else []
        labels = enlarge(answer.labels, problem.scene.factors, self.shape)
        return classes.take(np.where(problem.marks, problem.marks - 1, labels))

    def _ready(self, class_count: int, settings: Settings) -> Scene:
        needed = estimate_memory(self.shape, len(self._image), class_count, settings)
        require_memory(needed, "this image")
        if self._scene is None:
            self._scene = Scene(self._image, in_units(self._spacing, self._unit))
        return self._scene

    def pose(
        self,
        scribbles: ArrayLike | None,
        scores: ArrayLike | None,
        settings: Settings,
        cancel: Event | None,
    ) -> tuple[Array, Problem]:
        """The classes' own values, and all the evidence."""
        strokes = Strokes.read(scribbles, self.shape)
        previewed, self._previewed = self._previewed, []
        for classes, problem in previewed:
            if (
                scores is None
                and problem.settings == settings
                and np.array_equal(classes, strokes.classes)
                and np.array_equal(problem.marks, strokes.marks)
            ):
                return strokes.classes, problem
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
        if all(map(len, members)):
            looks = Looks.of(scene, settings, cancel)
            appearance = Appearance.fit(scene, looks, members)
            cues |= appearance.cues(scene, looks, cancel)
            cues["distance"], rest, enclosure = distance_cue(scene, strokes.marks, len(members))
        elif scores is None:
            unseen = strokes.classes[np.argmin(list(map(len, members)))]
            raise ValueError(
                f"class {unseen} is painted only on pixels that are NaN or infinite: paint it "
                "where the image has values"
            )
        else:
            appearance, enclosure = None, 0.0
            rest = int(cues["scores"].reshape(len(members), -1).sum(axis=1).argmin())
        problem = Problem(
            scene,
            appearance,
            cues,
            strokes.marks,
            rest,
            settings,
            enclosure=enclosure,
            flows=self._flows,
        )
        return strokes.classes, problem

    def _finish(self, classes: Array, problem: Problem, answers: list[Answer]) -> Segmentation:
        scene, settings = problem.scene, problem.settings
        model = Model(
            classes=classes,
            settings=settings,
            channels=len(self._image),
            dtype=self._image.dtype.name,
            spacing=self._spacing,
            unit=self._unit,
            calibration=scene.calibration(settings.groups if problem.discounts else None),
            appearance=problem.appearance,
            needs_scores="scores" in problem.cues,
            rest=problem.rest,
            discounts=dict(problem.discounts),
            candidates=named([answer.candidate for answer in answers]),
        )
        labels = as_values(answers, classes)
        disputes = disagreement([answer.labels for answer in answers])
        return Segmentation(
            labels,
            np.array([answer.energy for answer in answers]),
            _shortfall(problem, len(answers)),
            disputes,
            most_disputed(disputes, scene.fine.spacing),
            model,
            DiversitySlider(problem, model.candidates, classes, labels),
        )


def _shortfall(problem: Problem, count: int) -> list[str]:
    settings = problem.settings
    if count == settings.m:
        return []
    answers = "is only one distinct answer" if count == 1 else f"are only {count} distinct answers"
    notes = [f"There {answers} for these strokes and settings, not {settings.m}."]
    if settings.measure == "label_cost":
        notes.append(
            "Label cost can only remove a class that comes from scores and has no strokes."
        )
    elif settings.measure == "label_transitions" and problem.class_count < 3:
        notes.append("Label transitions need three or more classes.")
    elif settings.pins_reading and not problem.marks.all():
        notes.append("A higher diversity may give more.")
    return notes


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
    given = np.shape(scores if scribbles is None else scribbles)  # type: ignore[arg-type]
    if channel_axis is None and last in (3, 4) and tuple(space) in (given, given[1:]):
        channel_axis = -1
    return Segmenter(image, channel_axis, spacing).segment(
        scribbles, scores=scores, m=m, **settings
    )
