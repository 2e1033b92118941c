"""One image region, loaded and kept ready for solving. Its slow parts run off the main thread."""

from dataclasses import replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image

from ..io.project import fingerprint
from ..memory import require_memory
from ..segmentation.editing.marks import Array, Box, Marks
from .inputs import ALL_CLASSES
from .source import Canvas, Source

if TYPE_CHECKING:
    from ..segmentation import Segmenter


class Problem:
    def __init__(
        self, canvas: Canvas, box: Box, mask: Array | None, scores: dict[int, Image]
    ) -> None:
        self.canvas, self.box, self.mask = canvas, box, mask
        self.shape = tuple(side.stop - side.start for side in box)
        self._score_grids = {value: self._grid_of(layer) for value, layer in scores.items()}
        self._checksum: int | None = None

    def _grid_of(self, layer: Image) -> Canvas:
        """Probabilities have the image's axes, with or without one more that lists the classes."""
        source = self.canvas.source
        shape = layer.data.shape[: layer.ndim]
        spatial = source.roles.replace("C", "")
        for roles in (spatial, "C" + spatial, spatial + "C"):
            if len(roles) == len(shape):
                scores = Source.of((layer,), roles)
                if (wanted := source.shapes[self.canvas.level]) in scores.shapes:
                    return replace(self.canvas, source=scores, level=scores.shapes.index(wanted))
        raise ValueError(
            f'The probabilities in "{layer.name}" have shape {tuple(shape)}, but the image has '
            f"{source.shapes[self.canvas.level]}. Choose another layer in the Image tab."
        )

    @cached_property
    def pixels(self) -> Array:
        source = self.canvas.source
        size = prod(self.shape) * len(source.channel_names()) * source.layers[0].dtype.itemsize
        require_memory(2 * size * source.is_lazy, "loading this region")
        return self.canvas.read(self.box)

    @cached_property
    def segmenter(self) -> "Segmenter":
        from ..segmentation import Segmenter

        pixels = self.pixels
        if not self.canvas.source.is_lazy:
            self._checksum = fingerprint(pixels)
        if self.mask is not None:
            pixels = np.where(self.mask[..., None], pixels, np.float32("nan"))
        return Segmenter(pixels, channel_axis=-1, spacing=self.canvas.geometry.spacing)

    def reload_if_changed(self) -> None:
        """napari sends no event when an array is changed in place."""
        if self._checksum is not None:
            pixels = self.canvas.read(self.box)
            if fingerprint(pixels) != self._checksum:
                self.pixels = pixels
                del self.segmenter

    def scribbles(self, strokes: Marks, dtype: Any) -> Array:
        return self.masked(strokes.write(np.zeros(self.canvas.shape, dtype))[self.box])

    def masked(self, labels: Array) -> Array:
        return labels if self.mask is None else labels * self.mask

    def scores(self, classes: list[int]) -> Array | None:
        """The probabilities, with the classes along the first axis."""
        if not self._score_grids:
            return None
        read = {value: grid.read(self.box) for value, grid in self._score_grids.items()}
        if ALL_CLASSES in read:
            return np.moveaxis(read[ALL_CLASSES], -1, 0)
        missing, given = set(classes) - read.keys(), sum(read.values(), np.float32(0))
        if len(missing) == 1 and np.nanmin(given) >= 0 and np.nanmax(given) <= 1.001:
            read[missing.pop()] = np.maximum(1 - given, 0)
        if missing:
            raise ValueError("Choose a layer of probabilities for every class in the Image tab.")
        return np.stack([read[value][..., 0] for value in classes])
