"""Segmenting a `Stack`, which may have a time axis and may be lazy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, Window
from ..evidence.encodings import Encodings
from ..memory import require_memory
from ..settings import Settings, with_implied_method
from .axes import shape_text
from .fingerprints import fingerprint
from .footprint import estimate_memory
from .frames import Frame, Solved, distrust_notes, frames
from .learning import learn
from .marks import Marks, whole
from .model import Model
from .result import Segmentation
from .segmenter import Progress, Segmenter
from .stack import Stack, load


class SeriesSegmenter:
    """`Segmenter` for a `Stack`: scribbles and labels have the image's `label_axes`.

    One model is learnt from all scribbled time points, and their strokes are followed through the
    others. Each time point is then solved by itself, so nothing is smoothed across time. Outside
    `mask`, strokes are ignored and the labels are 0.
    """

    def __init__(self, image: Stack, mask: NDArray[np.bool_] | None = None) -> None:
        self.image, self.shape = image, image.label_shape
        self._mask = mask
        self._time_axis = image.label_axes.find("T")
        self._kept: tuple[int, Segmenter] | None = None
        self._encodings = Encodings()

    def prepare(self, settings: Settings | None = None, *, cancel: Event | None = None) -> None:
        """Do the work that needs no strokes, unless it depends on which time point gets them."""
        if self.image.length("T") == 1:
            self._segmenter(0, settings).prepare(settings, cancel=cancel)

    def preview(
        self,
        scribbles: NDArray[Any],
        settings: Settings | None = None,
        *,
        scores: Any = None,
        previous: Array | None = None,
        view: Window | None = None,
        cancel: Event | None = None,
    ) -> NDArray[Any]:
        """As `Segmenter.preview`. Time points out of view or without two classes stay as before."""
        scribbles, window = self._inside(scribbles), list(view or whole(self.shape))
        times = range(self.image.length("T"))
        times = times if self._time_axis < 0 else times[window.pop(self._time_axis)]

        def guess(time: int) -> Array:
            given = {"scores": self._at(scores, time), "previous": self._at(previous, time)}
            return self._segmenter(time, settings).preview(
                self._frame(scribbles, time), settings, view=tuple(window), cancel=cancel, **given
            )

        if self._time_axis < 0:
            return self._inside(guess(0))
        labels = np.zeros(self.shape, scribbles.dtype) if previous is None else np.array(previous)
        for time in times:
            strokes = self._frame(scribbles, time)
            if len(np.unique(strokes[strokes != 0])) > 1:
                labels = labels.astype(np.result_type(labels, found := guess(time)), copy=False)
                self._frame(labels, time)[...] = found
        return self._inside(labels)

    def segment(
        self,
        scribbles: NDArray[Any] | None,
        settings: Settings | None = None,
        *,
        scores: Any = None,
        previous: Array | None = None,
        cancel: Event | None = None,
        progress: Progress | None = None,
        **overrides: Any,
    ) -> Segmentation:
        """As `Segmenter.segment`. `scores`, lazy or not, are (classes, *label_shape)."""
        settings = replace(settings or Settings(), **with_implied_method(overrides))
        require_memory(series_memory(self.image, settings), self.image.name)
        self._require_room(settings)
        strokes = self._inside(np.zeros(self.shape, np.uint8) if scribbles is None else scribbles)
        with self._encodings.in_use():
            return self._segment(strokes, settings, scores, previous, cancel, progress)

    def _segment(
        self,
        strokes: Array,
        settings: Settings,
        scores: Any,
        previous: Array | None,
        cancel: Event | None,
        progress: Progress | None,
    ) -> Segmentation:
        scribbled, count = self._scribbled(strokes), self.image.length("T")
        share = min(1, max(1, len(scribbled)) / count) if len(scribbled) < 2 else 0.3

        def report(fraction: float, text: str) -> None:
            if progress and (fraction < 1 or count == 1):
                progress(fraction * share, text)

        options: dict[str, Any] = {"cancel": cancel, "progress": report}
        layers = None if scores is None else self.image.labelled(scores, ["scores"])
        solved = {}
        if len(scribbled) < 2:
            time = scribbled[0] if scribbled else 0
            options |= {"scores": self._at(scores, time), "previous": self._at(previous, time)}
            segmenter = self._segmenter(time, settings)
            result = segmenter.segment(self._frame(strokes, time), settings, **options)
            if self._time_axis < 0:
                return self._masked(result)
            if previous is None:  # Otherwise all frames are mended in one way.
                solved[time] = Solved(result.labels, result.energies, result.separation)
        else:
            result = learn(self.image, Marks.of(strokes), settings, scores=layers, **options)
        model = replace(result.model, source=fingerprint(self.image.pixels))
        every = list(frames(self.image, Marks.of(strokes), layers, cancel))

        def solve(frame: Frame) -> Solved:
            time = frame.time
            if progress:
                progress(share + (1 - share) * time / count, f"Time point {time + 1} of {count}")
            return solved.pop(time, None) or frame.solve(
                model, cancel, None, self._at(previous, time)
            )

        joined = self._joined(model, every, solve, None, cancel)
        if progress:
            progress(1.0, "Done")
        return replace(joined, energies=result.energies, notes=result.notes + joined.notes)

    def apply(
        self,
        model: Model,
        scribbles: NDArray[Any] | None = None,
        *,
        spacing: Sequence[float] | None = None,
        previous: Array | None = None,
        cancel: Event | None = None,
    ) -> Segmentation:
        """The candidates of a model that was taught on other images. Nothing is learnt.

        Strokes of any of its classes hold. Where it cannot be trusted, the `notes` say why.
        """
        require_memory(series_memory(self.image, model.settings), self.image.name)
        self._require_room(model.settings)
        marks = None if scribbles is None else Marks.of(self._inside(scribbles))
        model, every = model.transferable(), list(frames(self.image, marks, None, cancel))

        def solve(frame: Frame) -> Solved:
            return frame.solve(model, cancel, spacing, self._at(previous, frame.time))

        return self._joined(model, every, solve, spacing, cancel)

    def _joined(
        self,
        model: Model,
        every: Sequence[Frame],
        solve: Callable[[Frame], Solved],
        spacing: Sequence[float] | None,
        cancel: Event | None,
    ) -> Segmentation:
        """The frames' candidates as one result."""
        labels = np.empty((len(model.names), *self.shape), model.classes.dtype)
        energies, mended, separations, doubts = np.zeros(len(labels)), None, [], {}
        for frame in every:
            found = solve(frame)
            self._frame(labels, frame.time)[...] = found.labels
            energies += found.energies
            if found.mended is not None:
                mended = np.zeros(self.shape, bool) if mended is None else mended
                self._frame(mended, frame.time)[...] = found.mended
            if found.separation:
                mask = None if self._mask is None else self._frame(self._mask, frame.time)
                separations.append(
                    found.separation if mask is None else found.separation.within(mask)
                )
            if found.doubt:
                doubts[frame.time] = found.doubt
        notes = distrust_notes(doubts, len(every))
        separation = separations[0] if separations else None
        if separations and self._time_axis >= 0:
            from .objects import through_time  # SciPy is slow to import

            separation = through_time(
                separations, spacing or model.spacing, self._time_axis, cancel
            )

        def rescale(diversity: float) -> NDArray[Any]:
            settings = replace(model.settings, diversity=diversity)
            moved, rows = replace(model, settings=settings, splitter=None), np.empty_like(labels)
            for frame in every:
                self._frame(rows, frame.time)[...] = frame.solve(moved, None, spacing).labels
            rows[0] = rows[0] if mended is None else labels[0]
            return rows

        time_axis = None if self._time_axis < 0 else self._time_axis
        return self._masked(
            Segmentation(labels, energies, notes, model, rescale, mended, separation, time_axis)
        )

    def _masked(self, result: Segmentation) -> Segmentation:
        if (mask := self._mask) is None:
            return result
        return replace(
            result,
            labels=result.labels * mask,
            separation=result.separation and result.separation.within(mask),
            _rescale=lambda diversity: result.with_diversity(diversity) * mask,
        )

    def _segmenter(self, time: int, settings: Settings | None) -> Segmenter:
        if self._kept is None or self._kept[0] != time:
            self._kept = None
            self._require_room(settings)
            self._kept = time, Segmenter(self.image.read(time), -1, self.image.spacing)
        return self._kept[1]

    def _require_room(self, settings: Settings | None) -> None:
        """Refuse a time point that cannot be solved, before it is read."""
        if self._kept is None:
            require_memory(frame_memory(self.image, 2, settings), self.image.name)

    def _inside(self, labels: NDArray[Any]) -> NDArray[Any]:
        if labels.shape != self.shape:
            raise ValueError(
                f"The scribbles are {shape_text(labels.shape)}, but {self.image.name} "
                f"({self.image.axes}) needs {shape_text(self.shape)}."
            )
        return load(labels if self._mask is None else labels * self._mask)

    def _scribbled(self, scribbles: NDArray[Any]) -> list[int]:
        return [t for t in range(self.image.length("T")) if self._frame(scribbles, t).any()]

    def _frame(self, array: Any, time: int) -> Any:
        """A view of one time point of an array whose last axes are the label axes."""
        if self._time_axis < 0:
            return array
        return array[(..., time) + (slice(None),) * (len(self.shape) - self._time_axis - 1)]

    def _at(self, array: Any, time: int) -> NDArray[Any] | None:
        return None if array is None else load(self._frame(array, time))


def frame_memory(image: Stack, classes: int, settings: Settings | None) -> int:
    """The bytes that reading and solving one time point takes."""
    channels = image.length("C")
    pixels = int(np.prod(image.space_shape)) * channels * image.pixels.dtype.itemsize
    is_loaded = isinstance(image.pixels, np.ndarray)
    return estimate_memory(image.space_shape, channels, classes, settings) + (
        0 if is_loaded else 2 * int(pixels)
    )


def series_memory(image: Stack, settings: Settings) -> int:
    """The bytes that the candidates of all time points take, with their disagreement."""
    if image.length("T") == 1:
        return 0
    return int(np.prod(image.label_shape)) * ((2 + 10 * settings.objects) * settings.m + 8)
