"""One image region, loaded and kept ready for solving. Its slow parts run off the main thread."""

from dataclasses import replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image

from ..arrays import Array, Window
from ..io.project.pixels import fingerprint
from ..io.project.records import ALL_CLASSES
from ..memory import require_memory
from ..segmentation.marks import Marks
from ..segmentation.stack import Stack, join_channels, load
from .source import Canvas, Source

if TYPE_CHECKING:
    from ..segmentation.series import SeriesSegmenter


class LoadedRegion:
    def __init__(
        self, canvas: Canvas, box: Window, mask: Array | None, scores: dict[int, Image]
    ) -> None:
        self.canvas, self.box, self.mask = canvas, box, mask
        self.shape = tuple(side.stop - side.start for side in box)
        self._scores = {value: self._as_scores(layer) for value, layer in scores.items()}
        self._checksum: int | None = None

    def _as_scores(self, layer: Image) -> Source:
        """Probabilities have the image's axes, with or without one more that lists the classes."""
        source = self.canvas.source
        plain, wanted = source.roles.replace("C", ""), source.shapes[self.canvas.level]
        for roles in (plain, "C" + plain, plain + "C"):
            if len(roles) == layer.ndim and wanted in (scores := Source.of((layer,), roles)).shapes:
                return scores
        raise ValueError(
            f'The probabilities in "{layer.name}" have shape {tuple(layer.data.shape)}, but the '
            f"image has {wanted}. Choose another layer under Image setup."
        )

    @cached_property
    def pixels(self) -> Array:
        source = self.canvas.source
        size = prod(self.shape) * len(source.channel_names()) * source.layers[0].dtype.itemsize
        require_memory(2 * size * source.is_lazy, "loading this region")
        return self.canvas.read(self.box)

    @property
    def is_at_hand(self) -> bool:
        """Whether `pixels` can be had without holding the window."""
        return "pixels" in vars(self) or not self.canvas.source.is_lazy

    @cached_property
    def segmenter(self) -> "SeriesSegmenter":
        return self.new_segmenter()

    def new_segmenter(self) -> "SeriesSegmenter":
        from ..segmentation.series import SeriesSegmenter

        source = self.canvas.source
        if not source.is_lazy:
            self._checksum = fingerprint(self.pixels)
        image = self.canvas.geometry.along(source.letters + "C", [self.pixels])
        return SeriesSegmenter(replace(image, rgb=image.rgb and len(source.layers) == 1), self.mask)

    def reload_if_changed(self) -> None:
        """napari sends no event when an array is changed in place."""
        if self._checksum is not None:
            pixels = self.canvas.read(self.box)
            if fingerprint(pixels) != self._checksum:
                self.pixels, self._checksum = pixels, None
                vars(self).pop("segmenter", None)

    def scribbles(self, strokes: Marks, dtype: Any) -> Array:
        return strokes.write(np.zeros(self.canvas.shape, dtype))[self.box]

    def scores(self, classes: list[int]) -> Array | None:
        """The region's probabilities, with the classes along the first axis."""
        window = self.canvas.in_level(self.box)
        stack = self.whole_scores(classes, self.canvas.level, window)
        return None if stack is None else load(stack.transposed("C" + stack.label_axes).pixels)

    def whole_scores(
        self, classes: list[int], level: int, window: Window | None = None
    ) -> Stack | None:
        """A channel for each class. One class may be left out: it gets what the others leave."""
        shape, stacks = self.canvas.source.shapes[level], {}
        for value, scores in self._scores.items():
            if shape not in scores.shapes:
                raise ValueError(f'"{scores.layers[0].name}" has no level of shape {shape}.')
            stack = scores.stacks[0].at_level(scores.shapes.index(shape))
            stacks[value] = stack.crop(window or (slice(None),) * len(shape))
        if not stacks or ALL_CLASSES in stacks:
            return stacks.get(ALL_CLASSES)
        missing = set(classes) - stacks.keys()
        ranges = [scores.layers[0].contrast_limits_range for scores in self._scores.values()]
        if len(missing) == 1 and np.min(ranges) >= 0 and np.max(ranges) <= 1:
            first, *others = stacks.values()
            given = sum((other.pixels for other in others), first.pixels)
            stacks[missing.pop()] = replace(first, levels=[np.maximum(1 - given, 0)])
        if missing:
            raise ValueError("Choose a layer of probabilities for every class under Image setup.")
        return join_channels([stacks[value] for value in classes])
