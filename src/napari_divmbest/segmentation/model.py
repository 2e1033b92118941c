"""What one set of strokes taught, in a form that can be saved and used on other images."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..candidates.pool import Pool, as_values
from ..candidates.recipe import Candidate
from ..evidence.colours import ColourSpace
from ..evidence.cue import Cue, Sources
from ..evidence.cues.scores import Scores, read_scores
from ..evidence.description import Calibration, Description
from ..evidence.exposure import MOST_RATIO, Exposure, Levelled
from ..evidence.gathering import gather
from ..memory import require_memory
from ..objects.filters import Filter, filtered
from ..objects.splitter import OUTLINED, Separation, Splitter
from ..outputs import Record, writing
from ..settings import Settings
from .axes import colour_axis
from .footprint import estimate_memory
from .inputs import as_spacing, channels_first, in_units, number_strokes
from .model_file import pack, unpack

_LEAST_REACH = 64  # pixels, for the boundaries' prices and for smoothing


@dataclass(frozen=True, eq=False)
class Model:
    """Normalisation, the cues as they were learnt, and the numbers of each candidate."""

    classes: Array  # the scribbles' own values
    settings: Settings
    channels: int
    dtype: str  # of the image that it was taught on
    spacing: tuple[float, ...]
    unit: float  # the length that scales and smoothness are measured in
    calibration: Calibration
    cues: dict[str, Cue]
    outer: int  # the index of the class that surrounds the others
    discounts: dict[str, Array]  # for each cooperative reading, its edge groups' slopes
    candidates: tuple[Candidate, ...]
    source: str  # the fingerprint of what it was taught on
    exposure: Exposure | None = None  # None takes brightness as it is
    channel_names: tuple[str, ...] = ()  # if its image's file gave them
    class_names: dict[int, str] = field(default_factory=dict)  # by value, for tables and files
    splitter: Splitter | None = None  # if it was taught with `objects`
    filters: tuple[Filter, ...] = ()  # on its objects
    filter_channels: tuple[str, ...] = ()  # what the filters' columns call the channels
    lends_discounts: bool = True  # to a stand-in that has none; else each image gives it its own

    @property
    def ndim(self) -> int:
        return len(self.spacing)

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @property
    def object_names(self) -> list[str]:
        return self._taught_splitter.names

    @property
    def _taught_splitter(self) -> Splitter:
        if self.splitter is None:
            raise ValueError("the model was taught without objects: teach it again with them")
        return self.splitter

    @property
    def transfers(self) -> list[bool]:
        """For each candidate, whether it works on an image that has no strokes."""
        return [candidate.recipe.transfers for candidate in self.candidates]

    @property
    def needs_scores(self) -> bool:
        return Scores.name in self.cues

    def transferable(self) -> "Model":
        """The same model, with look-alikes in place of each candidate that needs strokes."""
        discounts = dict(self.discounts)
        for recipe in (one.recipe for one in self.candidates):
            if self.lends_discounts and recipe.stand_in and recipe.reading in discounts:
                discounts.setdefault(recipe.stand_in.reading, discounts[recipe.reading])
        candidates = tuple(one.without_strokes() for one in self.candidates)
        return replace(self, candidates=candidates, discounts=discounts)

    def margin(self, spacing: Sequence[float] | None = None) -> tuple[int, ...]:
        """How many pixels the cues reach along each axis. Start blocks at even indices."""
        reach = max(cue.reach for cue in self.cues.values() if cue.reach < math.inf)
        return tuple(math.ceil(max(reach, _LEAST_REACH) / step) for step in self.steps(spacing))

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

        Its exposure is levelled with the taught image's, unless the setting `absolute` was on. An
        image that the model cannot be trusted on raises ValueError with the reason.

        Parameters
        ----------
        channel_axis, spacing
            By default the channels, if the model has several, are last, and the spacing is the
            model's.
        candidates
            Indices, from 0; by default all. One that rests on distance from the strokes needs
            `scribbles` of every class: see `transfers` and `transferable`.
        scribbles
            Hard constraints, of any of the model's classes.

        Returns
        -------
        (candidates, *shape), in the values of `classes`.
        """
        pixels = self._pixels(image, channel_axis)
        indices = range(len(self.names)) if candidates is None else np.ravel(candidates).tolist()
        if not indices:
            raise ValueError("choose at least one candidate")
        levelled, is_placed = self.level(pixels).require_trust(), self.has_every_class(scribbles)
        sources = self.sources(levelled, scribbles, scores, spacing, cancel)
        for index in indices:
            self._check_candidate(index, is_placed)
        return self.solve(sources, self.chosen(indices, is_placed))

    def apply_objects(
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
        """Like `apply`, but row k is candidate k of `Segmentation.objects`, after the filters."""
        pixels = self._pixels(image, channel_axis)
        levelled = self.level(pixels).require_trust()
        sources = self.sources(levelled, scribbles, scores, spacing, cancel)
        indices = None if candidates is None else np.ravel(candidates).tolist()
        return self.filter(self.separate(sources, None, indices), pixels, spacing).labels

    def separate(
        self, sources: Sources, labels: Array | None = None, indices: Sequence[int] | None = None
    ) -> Separation:
        """The unfiltered objects. `labels` are the class candidates, if they are solved already."""
        from ..objects.splitting import split_objects  # SciPy is slow to import
        from .objects import OBJECT_CUES, classified

        splitter = self._taught_splitter
        if labels is None:
            is_placed = len(np.unique(sources.strokes[sources.strokes != 0])) == len(self.classes)
            model = self if is_placed else self.transferable()
            labels = model.solve(sources, model.candidates[:OUTLINED])
        image = classified(gather(sources, OBJECT_CUES), self.classes, self.settings.border, labels)
        return split_objects(image, splitter, indices, sources.cancel)

    def with_filters(self, filters: Iterable[Filter], channels: Sequence[str] = ()) -> "Model":
        """The same model, keeping only the objects that pass. Sizes are in its spacing's unit.

        `channels` are the names in columns such as "mean DAPI"; by default `channel_names`, or
        else "1", "2", ...
        """
        names = tuple(channels or self.channel_names or map(str, range(1, self.channels + 1)))
        if len(names) != self.channels:
            raise ValueError(f"the model has {self.channels} channel(s), not {len(names)}")
        model = replace(self, filters=tuple(filters), filter_channels=names)
        empty = np.zeros([1] * self.ndim, np.int32)
        nothing = Separation(empty[None], [self.classes], [])
        model.filter(nothing, empty[None], None)  # refuses a column that it will never have
        return model

    def filter(
        self, found: Separation, pixels: Array, spacing: Sequence[float] | None
    ) -> Separation:
        """Without the objects that the filters drop. `pixels` have their channels first."""
        if not self.filters:
            return found
        from ..objects.measuring import grid_to_world
        from ..objects.tables import tabulate

        to_world = grid_to_world(self.spacing if spacing is None else spacing)
        image, kept = np.moveaxis(pixels, 0, -1), []
        for labels, classes in zip(found.labels, found.classes, strict=True):
            table = tabulate(
                labels, to_world, image.__getitem__, self.filter_channels, classes=classes
            )
            kept.append(filtered(labels, table, self.filters))
        return replace(found, labels=np.array(kept))

    def has_every_class(self, scribbles: ArrayLike | None) -> bool:
        values = np.asarray(0 if scribbles is None else scribbles)
        return bool(np.isin(self.classes, values[values != 0]).all())

    def chosen(self, indices: Iterable[int], has_every_class: bool) -> list[Candidate]:
        """Those candidates, as they are solved with or without strokes of every class."""
        return [
            one.without_strokes() if one.recipe.transfers and not has_every_class else one
            for one in map(self.candidates.__getitem__, indices)
        ]

    def level(self, pixels: Array, *, is_whole: bool = True) -> Levelled:
        """Pixels, with their channels first, on the taught image's scale of brightness."""
        if (len(pixels), pixels.ndim - 1) != (self.channels, self.ndim):
            raise ValueError(
                f"the model was taught on a {self.ndim}D image with {self.channels} channel(s), "
                f"but this one is {pixels.ndim - 1}D with {len(pixels)}"
            )
        space = self.calibration.colour_space
        if self.exposure:
            return self.exposure.level(pixels, space, is_whole=is_whole)
        # Without levelling only another dtype is suspect: an empty field has another range too.
        span = pixels.dtype.name != self.dtype and ColourSpace.fit(pixels).span.max()
        doubt = None
        if span and not 1 / MOST_RATIO < (taught := space.span.max()) / span < MOST_RATIO:
            doubt = (
                f"it has {pixels.dtype.name} values that span {span:.3g}, and the model was taught "
                f"on {self.dtype} values that span {taught:.3g}: rescale it"
            )
        return Levelled(pixels, space, 0.0, doubt)

    def sources(
        self,
        levelled: Levelled,
        scribbles: ArrayLike | None,
        scores: ArrayLike | None,
        spacing: Sequence[float] | None,
        cancel: Event | None,
    ) -> Sources:
        """What the cues draw on."""
        shape, count = levelled.pixels.shape[1:], len(self.classes)
        require_memory(estimate_memory(shape, self.channels, count, self.settings), "this image")
        _, strokes = number_strokes(scribbles, shape, self.classes)
        if scores is None and self.needs_scores:
            raise ValueError("the model was made with scores, so it needs this image's scores")
        costs = None if scores is None else read_scores(scores, shape)
        if costs is not None and len(costs) != count:
            raise ValueError(f"the scores have {len(costs)} classes and the model {count}")
        cues = self.cues if costs is None else self.cues | {Scores.name: Scores()}
        calibration = replace(self.calibration, colour_space=levelled.space)
        image = Description(levelled.pixels, self.steps(spacing), calibration)
        return Sources(image, strokes, count, self.settings, cancel, costs, cues, self.outer)

    def with_colours(self, space: ColourSpace) -> "Model":
        """The same model, reading every image in that colour space as it is."""
        calibration = replace(self.calibration, colour_space=space)
        return replace(self, calibration=calibration, exposure=None)

    def pool(self, sources: Sources, candidates: Iterable[Candidate]) -> Pool:
        """With the evidence that those candidates weigh."""
        names = dict.fromkeys(name for one in candidates for name in one.recipe.weights)
        return Pool(gather(sources, names), self.settings, dict(self.discounts))

    def solve(self, sources: Sources, candidates: Sequence[Candidate]) -> Array:
        answers = self.pool(sources, candidates).solve(candidates, sources.cancel)
        return as_values(answers, self.classes)

    def to_arrays(self) -> dict[str, Array]:
        return pack(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Model":
        return unpack(arrays, cls)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a NumPy .npz file, whole or not at all.

        Without `overwrite`, only an unedited model of the same image is replaced.
        """
        record = Record("model", self.source, {"settings": asdict(self.settings)})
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

    def _pixels(self, image: ArrayLike, channel_axis: int | None) -> Array:
        if channel_axis is None:
            channel_axis = colour_axis(np.shape(image), np.shape(image)[: self.ndim], self.channels)
        return channels_first(image, channel_axis)

    def _check_candidate(self, index: int, is_placed: bool) -> None:
        if not 0 <= index < len(self.candidates):
            raise ValueError(f"the model has {len(self.candidates)} candidates, not {index + 1}")
        if not is_placed and not self.transfers[index]:
            raise ValueError(
                f"candidate {index + 1} ({self.names[index]}) rests on distance from the strokes, "
                "so it needs strokes of every class on this image; choose others with "
                "candidates=, or put look-alikes in its place with transferable()"
            )
