"""Which of the viewer's layers are the image, its channels, the scribbles and the probabilities."""

import re
from math import prod
from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..outputs import check_spares_inputs
from ..segmentation.axes import SECONDS, guess_axes, unit_name
from .layers import CHANNEL, DOUBT, PURPOSE, find_layers, levels_of, load_labels, placement_of
from .opening import file_of
from .source import LARGEST_CANVAS, Canvas, Source

SCRIBBLES = "scribbles"
ALL_CLASSES = 0
# napari numbers a name that is taken.
_ADOPTED = re.compile(r"scribbles( \[\d+\])?", re.IGNORECASE)


class Inputs:
    """The user's choices, with sensible ones made for them until they choose.

    `scores` maps a class, or ALL_CLASSES, to a layer of probabilities. `update` derives
    `source` and `canvas`, or else a `problem` to tell the user.
    """

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.images: tuple[Image, ...] = ()
        self.scribbles: Labels | None = None
        self.scores: dict[int, Image] = {}
        self.source: Source | None = None
        self.canvas: Canvas | None = None
        self.doubt: str | None = None
        self.problem: str | None = None
        self._image_was_chosen = False
        self._arrivals: dict[object, int] = {}
        self._seen: set[object] = set()
        self._scribbles_of: dict[object, object] = {}

    def image_layers(self) -> list[Image]:
        return [
            layer
            for layer in self.viewer.layers
            if isinstance(layer, Image) and PURPOSE not in layer.metadata
        ]

    def label_layers(self) -> list[Labels]:
        candidates = find_layers(self.viewer, "candidate")
        labels = [layer for layer in self.viewer.layers if isinstance(layer, Labels)]
        return [layer for layer in labels if layer not in candidates]

    def companions(self, image: Image) -> list[Image]:
        """The layers that could be channels of one image with `image`, which is among them.

        They are in the order in which they came, because dragging a layer changes no result.
        """

        def grid(layer: Image) -> object:
            shapes = [level.shape[: layer.ndim] for level in levels_of(layer)]
            placement = placement_of(layer)
            return shapes, placement.scale, placement.translate, placement.rotate, placement.affine

        wanted, layers = grid(image), self.image_layers()
        for layer in layers:
            self._arrivals.setdefault(layer.unique_id, len(self._arrivals))
        layers.sort(key=lambda layer: self._arrivals[layer.unique_id])
        return [layer for layer in layers if grid(layer) == wanted]

    def choose_images(self, images: tuple[Image, ...]) -> None:
        self.images, self._image_was_chosen = images, True

    def choose_image(self, image: Image) -> None:
        """Switch to an image, with its other channels and, if it has some, its own scribbles."""
        self.choose_images(self._with_channels(image))
        self.scores = {}
        last = self._scribbles_of.get(self.images[0].unique_id)
        options = [layer for layer in self.label_layers() if layer.unique_id == last]
        options += [*filter(None, [self.scribbles]), *reversed(self._named_scribbles())]
        self.scribbles = next((one for one in options if self._fits(image, one)), self.scribbles)

    def update(self) -> None:
        layers = self.viewer.layers
        self.images = tuple(layer for layer in self.images if layer in layers)
        self.scores = {value: layer for value, layer in self.scores.items() if layer in layers}
        if self.scribbles is not None and self.scribbles not in layers:
            self.scribbles, self._seen = None, set()
        named = self._named_scribbles()
        fresh = [layer for layer in named if layer.unique_id not in self._seen]
        self._seen = {layer.unique_id for layer in named}
        if fresh:
            exact = [layer for layer in fresh if layer.name == SCRIBBLES]
            self.scribbles = (exact or fresh)[-1]
        self._pick_image(bool(fresh))

        self.source = self.canvas = self.doubt = self.problem = None
        if not self.images:
            return
        companions = self.companions(self.images[0])
        self.images = _in_file_order([one for one in self.images if one in companions])
        try:
            self.source, self.doubt = self._source(self.images, self.scribbles)
        except ValueError as error:
            self.problem = str(error)
            return
        if self.scribbles is None or is_too_large(self.scribbles):
            return
        self.canvas = self.source.locate(self.scribbles)
        if self.canvas is not None:
            self._scribbles_of[self.images[0].unique_id] = self.scribbles.unique_id
            if hasattr(self.scribbles.data, "dask"):  # napari cannot paint on it
                self.scribbles.data = load_labels(self.scribbles)

    def check_spared(self, output: Path) -> None:
        """Refuse to write over the file of an open image, or of ready-made scribbles."""
        layers = self.image_layers()
        if self.scribbles is not None and PURPOSE not in self.scribbles.metadata:
            layers.append(self.scribbles)
        check_spares_inputs(output, [file[0] for layer in layers if (file := file_of(layer))])

    def covering_image(self) -> Image | None:
        """Another image that hides the one being segmented."""
        images, used = self.image_layers(), [*self.images, *self.scores.values()]
        for layer in reversed(images):
            if layer in self.images:
                break
            if layer.visible and layer.opacity == 1 and layer.blending != "additive":
                return None if layer in used else layer
        return None

    def _pick_image(self, scribbles_are_new: bool) -> None:
        images, scribbles = self.image_layers(), self.scribbles
        if not images:
            return
        if scribbles is not None and (scribbles_are_new or not self.images):
            if self.images and self._image_was_chosen and self._fits(self.images[0], scribbles):
                return
            # Scribbles belong to an image that lies under them, if there is a choice.
            index = self.viewer.layers.index
            fitting = [image for image in images if self._fits(image, scribbles)]
            under = [image for image in fitting if index(image) < index(scribbles)]
            if fitting:
                self.images = self._with_channels(_likeliest(under or fitting))
                return
        if not self.images or (scribbles is None and not self._image_was_chosen):
            active = self.viewer.layers.selection.active
            self.images = self._with_channels(active if active in images else images[-1])
            self._image_was_chosen = False

    def _named_scribbles(self) -> list[Labels]:
        return [one for one in self.label_layers() if _ADOPTED.fullmatch(one.name)]

    def _with_channels(self, image: Image) -> tuple[Image, ...]:
        """napari gives the channels of a split image additive blending, except the lowest."""
        if CHANNEL in image.metadata:
            token, others = image.metadata[CHANNEL][-1], self.companions(image)
            return _in_file_order([one for one in others if token in one.metadata.get(CHANNEL, ())])
        group: list[Image] = []
        for layer in self.companions(image):
            if layer.blending != "additive" or layer.rgb or (group and group[0].rgb):
                if image in group:
                    break
                group = []
            group.append(layer)
        return tuple(group)

    def _fits(self, image: Image, scribbles: Labels) -> bool:
        try:
            return self._source((image,), scribbles)[0].locate(scribbles) is not None
        except ValueError:
            return False

    @staticmethod
    def _source(images: tuple[Image, ...], scribbles: Layer | None) -> tuple[Source, str | None]:
        image = images[0]
        scribble_shape = None if scribbles is None else tuple(scribbles.data.shape)
        # napari takes a small RGB image for a volume, so scribbles may show its "no" to be wrong.
        is_rgb = image.rgb or (None if scribble_shape == image.data.shape[:-1] else False)
        has_channels = scribbles is not None and scribbles.ndim < image.ndim
        names = image.axis_labels if has_channels else _axis_names(image)
        roles, doubt = guess_axes(image.data.shape, names, is_rgb, scribble_shape)
        if has_channels and not doubt and "C" not in guess_axes(image.data.shape, names, is_rgb)[0]:
            doubt = "The scribbles lack one of the image's axes, so it was taken for channels."
        return Source.of(images, roles[: image.ndim]), doubt or image.metadata.get(DOUBT)


def is_too_large(scribbles: Labels) -> bool:
    """Scribbles are read whole after every stroke, which a large lazy layer must never be."""
    is_lazy = not isinstance(scribbles.data, np.ndarray)
    return is_lazy and prod(scribbles.data.shape) > LARGEST_CANVAS


def _in_file_order(images: list[Image]) -> tuple[Image, ...]:
    return tuple(sorted(images, key=lambda image: image.metadata.get(CHANNEL, [np.inf])[0]))


def _axis_names(image: Image) -> list[str]:
    """A layer's axis labels. A leading axis that has none may show its role by its unit."""
    names = list(image.axis_labels)
    for axis in range(image.ndim - 2):
        unit = unit_name(image.units[axis])
        if names[axis].lstrip("-").isdigit() and unit in SECONDS:
            names[axis] = "t"
        elif names[axis].lstrip("-").isdigit() and unit and image.scale[axis] != 1:
            names[axis] = "z"
    return names


def _likeliest(images: list[Image]) -> Image:
    """The topmost image that is on show and does not look like a map of probabilities."""

    def rank(image: Image) -> tuple[bool, bool]:
        low, high = image.contrast_limits_range
        is_map = np.issubdtype(image.dtype, np.floating) and low >= 0 and high <= 1
        return not is_map, image.visible

    return max(reversed(images), key=rank)
