"""Teaching one model on several images, for images that have no strokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, spread_indices
from ..cancellation import check_cancelled
from ..candidates.trials import LeftOut, best_candidates
from ..evidence.gathering import gather
from ..settings import Settings, with_implied_method
from .excerpts import excerpts
from .fingerprints import fingerprint
from .inputs import as_spacing, channels_first, implied_channel_axis, in_units, number_strokes
from .learning import LEARNING_BYTES
from .marks import Marks
from .model import Model
from .segmenter import Progress, Segmenter
from .stack import Stack
from .teaching import Example

_MOST_IMAGES = 24  # Of more, an even selection teaches.
_MOST_LEFT_OUT = 3
_FEW_IMAGES, _FEW_PIXELS = 4, 2**22


@dataclass(frozen=True, eq=False)
class _Taught:
    """One image, with its channels first. `labels` are its strokes over any accepted labels."""

    pixels: Array
    spacing: tuple[float, ...]
    scribbles: Array
    labels: Array

    @property
    def classes(self) -> Array:
        return np.unique(self.scribbles[self.scribbles != 0])


def train(
    images: Sequence[ArrayLike],
    scribbles: Sequence[ArrayLike | None],
    channel_axis: int | None = None,
    spacing: Sequence[float] | Sequence[Sequence[float] | None] | None = None,
    *,
    labels: Sequence[ArrayLike | None] | None = None,
    cancel: Event | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
    """A model whose candidates all work without strokes, the best guess first.

    The candidates are chosen by how well they do on each image when only the others teach.

    Parameters
    ----------
    images, channel_axis
        As for `segment`. Their sizes may differ, but not their channels or their number of axes.
    scribbles
        For each image, or None. Each class needs strokes or labels on only one of them.
    spacing
        One for all the images, or one for each.
    labels
        For each image its accepted classes, in the scribbles' values, or None. 0 is unknown.
    **settings
        Fields of `Settings`.
    """
    chosen = Settings(**with_implied_method(settings))
    # These mean nothing where there are no strokes.
    if chosen.reading in ("touched", "nearest", "likeliest_touched"):
        chosen = replace(chosen, reading="auto")

    def report(fraction: float, text: str) -> None:
        check_cancelled(cancel)
        if progress:
            progress(fraction, text)

    taught = _read(images, scribbles, labels, channel_axis, spacing, chosen)
    classes = np.unique(np.concatenate([one.classes for one in taught]))
    for index, one in enumerate(taught):
        report(0.3 * index / len(taught), f"Learning from image {index + 1} of {len(taught)}")
        taught[index] = _completed(one, classes, chosen, cancel)
    report(0.3, "Learning from all the images")
    model = _model(taught, replace(chosen, objects=False), cancel).transferable()
    trials, left_out = [], spread_indices(len(taught), _MOST_LEFT_OUT).tolist()
    for turn, index in enumerate(left_out):
        report(0.4 + 0.4 * turn / len(left_out), "Trying the model on the images that it left out")
        others = taught[:index] + taught[index + 1 :]
        if others and len(np.unique(np.concatenate([o.classes for o in others]))) == len(classes):
            without = _model(others, replace(chosen, m=1, objects=False), cancel)
            without = replace(without, outer=model.outer)
            for drift in (0,) if chosen.absolute else (0, 1.5 * (-1) ** turn):
                trials.append(_trial(without, model, taught[index], drift, cancel))
    report(0.8, "Choosing the candidates")
    trials = trials or [_trial(model, model, taught[0], 0, cancel)]
    candidates = best_candidates(model.candidates, trials, model.classes, cancel)
    source = fingerprint(*(one.pixels for one in taught))
    model = replace(model, settings=chosen, candidates=candidates, source=source)
    model = _with_objects(model, taught, cancel) if chosen.objects else model
    report(1.0, "Done")
    return model


def _read(
    images: Sequence[ArrayLike],
    scribbles: Sequence[ArrayLike | None],
    labels: Sequence[ArrayLike | None] | None,
    channel_axis: int | None,
    spacing: Any,
    settings: Settings,
) -> list[_Taught]:
    """Those that have strokes or labels, cut down to what can be learnt from."""
    count = len(images)
    is_shared = spacing is None or all(np.isscalar(step) for step in spacing)
    given = scribbles, labels or [None] * count, [spacing] * count if is_shared else spacing
    for name, each in zip(("scribbles", "labels", "spacings"), given, strict=True):
        if len(each) != count:
            raise ValueError(f"there are {count} images but {len(each)} {name}: give one for each")
    marked = [i for i in range(count) if any(np.any(each[i]) for each in given[:2])]
    if not marked:
        raise ValueError("there are no scribbles: paint on the object and on the background")
    taught: list[_Taught] = []
    for place in spread_indices(len(marked), _MOST_IMAGES):
        index = marked[place]
        strokes, accepted, steps = (each[index] for each in given)
        axis = implied_channel_axis(
            images[index], accepted if strokes is None else strokes, channel_axis
        )
        try:
            pixels = channels_first(images[index], axis)
            if taught and (len(pixels), pixels.ndim) != (
                len(taught[0].pixels),
                taught[0].pixels.ndim,
            ):
                raise ValueError(
                    f"it is {pixels.ndim - 1}D with {len(pixels)} channel(s), but image "
                    f"{marked[0] + 1} is {taught[0].pixels.ndim - 1}D with {len(taught[0].pixels)}"
                )
            memory = 2 * LEARNING_BYTES / min(len(marked), _MOST_IMAGES)
            taught.append(_cut(pixels, strokes, accepted, steps, settings, memory))
        except ValueError as error:
            raise ValueError(f"image {index + 1}: {error}") from error
    return taught


def _cut(
    pixels: Array,
    scribbles: ArrayLike | None,
    labels: ArrayLike | None,
    spacing: Sequence[float] | None,
    settings: Settings,
    memory: float,
) -> _Taught:
    shape = pixels.shape[1:]
    steps = as_spacing(spacing, len(shape))
    strokes, accepted = (_in_values(*number_strokes(one, shape)) for one in (scribbles, labels))
    both = np.where(strokes, strokes, accepted)
    if len(np.unique(strokes[strokes != 0])) < len(classes := np.unique(both[both != 0])):
        from ..objects.masks import cores  # SciPy is slow to import

        strokes = np.where(strokes, strokes, cores(accepted, steps))
    image = Stack([pixels], "C" + "ZYX"[-len(shape) :], (1, *steps))
    marks = Marks.of(strokes)
    (part,) = excerpts(image, {0: marks}, max(len(classes), 2), settings, memory)
    cut = (part.scribbles(one, shape) for one in (marks, Marks.of(both)))
    return _Taught(part.pixels(image), steps, *cut)


def _in_values(classes: Array, strokes: Array) -> Array:
    return np.insert(classes, 0, 0).take(strokes)


def _completed(one: _Taught, classes: Array, settings: Settings, cancel: Event | None) -> _Taught:
    """Strokes of every class stand for the labels that they give on their own image."""
    if len(one.classes) < len(classes) or not np.array_equal(one.labels, one.scribbles):
        return one
    segmenter = Segmenter(one.pixels, 0, one.spacing)
    found = segmenter.segment(one.scribbles, settings, cancel=cancel, objects=False, reading="auto")
    # The strokes may have meant only the touched objects, which says nothing of other images.
    first = next((k for k, transfers in enumerate(found.model.transfers) if transfers), 0)
    return replace(one, labels=found.labels[first])


def _leading(taught: Sequence[_Taught]) -> _Taught:
    return max(taught, key=lambda one: len(one.classes))


def _model(taught: Sequence[_Taught], settings: Settings, cancel: Event | None) -> Model:
    first = _leading(taught)
    segmenter = Segmenter(first.pixels, 0, first.spacing)
    # A few images are also shown a little off, which many would show by themselves.
    is_few = len(taught) <= _FEW_IMAGES and sum(one.labels.size for one in taught) <= _FEW_PIXELS
    drifts = (0, 1, -1) if is_few and not settings.absolute else (0,)
    examples = [
        Example(one.pixels, one.labels, steps=in_units(one.spacing, segmenter.unit), drift=drift)
        for drift in drifts
        for one in taught
    ]
    return segmenter.segment(first.scribbles, settings, examples=examples, cancel=cancel).model


def _trial(
    without: Model, whole: Model, one: _Taught, drift: float, cancel: Event | None
) -> LeftOut:
    """What a model that was taught `without` the image sees in it, and what it should find."""
    levelled = without.level(one.pixels)
    levelled = replace(levelled, space=levelled.space.drifted(drift))
    sources = without.sources(levelled, None, None, one.spacing, cancel)
    evidence = gather(sources, [name for one in whole.candidates for name in one.recipe.weights])
    _, truth = number_strokes(one.labels, one.labels.shape, whole.classes)
    return LeftOut(evidence, whole.settings, dict(whole.discounts), truth)


def _with_objects(model: Model, taught: Sequence[_Taught], cancel: Event | None) -> Model:
    from ..objects.splitting import learn_objects  # SciPy is slow to import
    from .objects import OBJECT_CUES, classified

    first = _leading(taught)
    levelled = model.level(first.pixels)
    sources = model.sources(levelled, first.scribbles, None, first.spacing, cancel)
    labels = model.solve(sources, model.candidates)
    image = classified(gather(sources, OBJECT_CUES), model.classes, model.settings.border, labels)
    return replace(model, splitter=learn_objects(image, model.settings.m, cancel)[0])
