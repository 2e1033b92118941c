"""What one set of strokes taught, in a form that can be saved and used on other images."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..evidence.colours import ColourSpace
from ..evidence.features import REACH
from ..evidence.forest import Forest
from ..evidence.mixture import Mixtures
from ..evidence.patches import PatchClassifier
from ..evidence.scene import Calibration, Scene
from ..memory import require_memory
from ..outputs import Record, writing
from ..settings import Settings
from .candidates import Candidate, as_values, solve
from .evidence import Appearance, Cues, Looks, distance_cue
from .fingerprints import fingerprint
from .inputs import Strokes, as_spacing, channels_first, in_units, score_cue
from .memory import estimate_memory
from .problem import Problem
from .readings import RECIPES, Recipe
from .storage import pack, unpack

_VERSION = 2
_MOST_RANGE_RATIO = 12
_PARTS = (
    Appearance,
    Calibration,
    Candidate,
    ColourSpace,
    Forest,
    Mixtures,
    PatchClassifier,
    Recipe,
    Settings,
)


@dataclass(frozen=True, eq=False)
class Model:
    """Normalisation, appearance, and the recipe and lambda of each candidate."""

    classes: Array  # the scribbles' own values
    settings: Settings
    channels: int
    dtype: str  # of the image that it was taught on
    spacing: tuple[float, ...]
    unit: float  # the length that scales and smoothness are measured in
    calibration: Calibration
    appearance: Appearance | None  # None if scores were all the evidence
    needs_scores: bool
    rest: int  # the index of the class that surrounds the others
    discounts: dict[str, Array]  # for each cooperative reading, its edge groups' slopes
    candidates: tuple[Candidate, ...]
    channel_names: tuple[str, ...] = ()  # if its image's file gave them

    @property
    def ndim(self) -> int:
        return len(self.spacing)

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @property
    def transfers(self) -> list[bool]:
        """For each candidate, whether it works on an image that has no strokes."""
        return [candidate.recipe.transfers for candidate in self.candidates]

    def transferable(self) -> "Model":
        """The same model, with look-alikes in place of each candidate that needs strokes."""
        recipe = RECIPES["similar"]
        return replace(
            self,
            candidates=tuple(
                one
                if one.recipe.transfers
                else replace(
                    one, recipe=recipe, name=one.name.replace(one.recipe.name, recipe.name)
                )
                for one in self.candidates
            ),
        )

    def margin(self, spacing: Sequence[float] | None = None) -> tuple[int, ...]:
        """How many pixels the features reach along each axis. Start blocks at even indices."""
        return tuple(math.ceil(REACH / step) for step in self.steps(spacing))

    def apply(
        self,
        image: ArrayLike,
        *,
        channel_axis: int | None = None,
        spacing: Sequence[float] | None = None,
        candidates: Sequence[int] | int | None = None,
        scribbles: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        cancel: Event | None = None,
    ) -> Array:
        """Segment another image. Nothing is learnt or ranked again.

        Parameters
        ----------
        channel_axis, spacing
            By default the channels, if the model has several, are last, and the spacing is the
            model's.
        candidates
            Indices, from 0. By default all that can be solved: a candidate that rests on distance
            from the strokes needs `scribbles` of every class. If that leaves none, those of
            `transferable()` are used.
        scribbles
            Hard constraints, of any of the model's classes.

        Returns
        -------
        (candidates, *shape), in the values of `classes`.
        """
        pixels = self._pixels(image, channel_axis)
        self._check_range(pixels)
        strokes = Strokes.read(scribbles, pixels.shape[1:], self.classes)
        placed = all(map(len, strokes.members(None)))
        if candidates is None:
            chosen = [one for one in self.candidates if placed or one.recipe.transfers]
            chosen = chosen or list(self.transferable().candidates)
        else:
            chosen = [self._candidate(index, placed) for index in np.ravel(candidates).tolist()]
        if not chosen:
            raise ValueError("choose at least one candidate")
        problem = self.pose(pixels, spacing, strokes.marks, scores, cancel)
        if not all(one.recipe.transfers for one in chosen):
            cue, _, _ = distance_cue(problem.scene, strokes.marks, len(self.classes), self.rest)
            problem.cues["distance"] = cue
        return as_values(solve(problem, chosen, cancel), self.classes)

    def pose(
        self,
        pixels: Array,
        spacing: Sequence[float] | None,
        marks: Array,
        scores: ArrayLike | None,
        cancel: Event | None,
    ) -> Problem:
        """The evidence on pixels that have their channels first, but for distances."""
        scene = Scene(self._pixels(pixels, 0), self.steps(spacing), self.calibration)
        cues = self._scores(scores, scene.fine.shape)
        if self.appearance:
            cues |= self.appearance.cues(scene, Looks.of(scene, self.settings, cancel), cancel)
        return self.problem(scene, cues, marks)

    def problem(self, scene: Scene, cues: Cues, marks: Array) -> Problem:
        discounts = dict(self.discounts)
        return Problem(scene, self.appearance, cues, marks, self.rest, self.settings, discounts)

    def to_arrays(self) -> dict[str, Array]:
        return pack(self, _VERSION)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Model":
        try:
            version = int(arrays["version"])
            model = unpack(arrays, (cls, *_PARTS)) if version == _VERSION else None
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"this is not a saved model, or it is damaged ({error})") from error
        if not isinstance(model, cls):
            raise ValueError(f"this model has format {version}; this release reads {_VERSION}")
        return model

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a NumPy .npz file, whole or not at all.

        Without `overwrite`, only an unedited model of the same image is replaced.
        """
        source = fingerprint(*pack(self.calibration.colour_space, _VERSION).values())
        record = Record("model", source, {"settings": asdict(self.settings)})
        with writing(path, record, overwrite=overwrite) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **self.to_arrays())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        with Path(path).open("rb") as file:
            try:
                arrays = dict(np.load(file))
            except Exception as error:  # A damaged archive fails in many ways.
                raise ValueError(f"{path} is not a saved model, or it is damaged") from error
        return cls.from_arrays(arrays)

    def steps(self, spacing: Sequence[float] | None) -> tuple[float, ...]:
        """A spacing, by default the model's own, in the model's unit."""
        return in_units(
            self.spacing if spacing is None else as_spacing(spacing, self.ndim), self.unit
        )

    def _check_range(self, pixels: Array) -> None:
        if pixels.dtype.name != self.dtype:
            # Only then, since an empty field of the same acquisition has another range too.
            span, taught = (
                ColourSpace.fit(pixels).span.max(),
                self.calibration.colour_space.span.max(),
            )
            if span and not taught / _MOST_RANGE_RATIO < span < taught * _MOST_RANGE_RATIO:
                raise ValueError(
                    f"the model was taught on {self.dtype} values that span {taught:.3g}, but this "
                    f"image has {pixels.dtype.name} values that span {span:.3g}: rescale it"
                )

    def _pixels(self, image: ArrayLike, channel_axis: int | None) -> Array:
        if channel_axis is None and self.channels > 1 and np.ndim(image) == self.ndim + 1:
            channel_axis = -1
        pixels = channels_first(image, channel_axis)
        if (len(pixels), pixels.ndim - 1) != (self.channels, self.ndim):
            raise ValueError(
                f"the model was taught on a {self.ndim}D image with {self.channels} channel(s), "
                f"but this one is {pixels.ndim - 1}D with {len(pixels)}"
            )
        needed = estimate_memory(pixels.shape[1:], self.channels, len(self.classes), self.settings)
        require_memory(needed, "this image")
        return pixels

    def _candidate(self, index: int, placed: bool) -> Candidate:
        if not 0 <= index < len(self.candidates):
            raise ValueError(f"the model has {len(self.candidates)} candidates, not {index + 1}")
        candidate = self.candidates[index]
        if not placed and not candidate.recipe.transfers:
            raise ValueError(
                f"candidate {index + 1} ({candidate.name}) rests on distance from the strokes, "
                "so it needs strokes of every class on this image; choose one of look-alikes"
            )
        return candidate

    def _scores(self, scores: ArrayLike | None, shape: tuple[int, ...]) -> Cues:
        if scores is None:
            if self.needs_scores:
                raise ValueError("the model was made with scores, so it needs this image's scores")
            return {}
        cue = score_cue(scores, shape)
        if len(cue) != len(self.classes):
            raise ValueError(
                f"the scores have {len(cue)} classes and the model {len(self.classes)}"
            )
        return {"scores": cue}


def stroke_free_note(model: Model, candidates: Sequence[int] | None = None) -> list[str]:
    """A note on the candidates that change their reading on time points without strokes."""
    chosen = range(len(model.names)) if candidates is None else candidates
    substitutes = model.transferable().names
    changed = [
        f'{index + 1} ({model.names[index]}) becomes "{substitutes[index]}"'
        for index in chosen
        if not model.transfers[index]
    ]
    text = "Distance from the strokes does not transfer to time points that lack a class's strokes"
    return [f"{text}. There, candidate {', '.join(changed)}."] if changed else []
