"""Which of a viewer's Image layers belong to which of the project's images."""

from collections.abc import Sequence
from dataclasses import replace

from napari import Viewer
from napari.layers import Image, Layer

from ..io.project.pixels import Pixels, Stated
from ..io.project.records import ALL_CLASSES, Picture, Work
from .layers import levels_of, picture_of, remove_layer
from .recognising import extent_of
from .state.project import Project, afresh


class HeldLayers:
    """`pixels` has what the project knows each layer by, and `data` what the layer held then."""

    def __init__(self, viewer: Viewer, project: Project) -> None:
        self.viewer, self.project = viewer, project
        self.pixels: dict[Image, Pixels] = {}
        self.data: dict[Image, object] = {}
        self.borrowed: set[Image] = set()  # made to show the project, and removed again
        self.opened: set[Image] = set()  # made from a file that the user opened
        self._hidden: set[Layer] = set()

    @property
    def layers(self) -> list[Image]:
        """In the order in which they came, because dragging a layer changes no result."""
        return list(self.pixels)

    @property
    def channels(self) -> tuple[Image, ...]:
        return self.channels_of(self.project.work)

    @property
    def scores(self) -> dict[int, Image]:
        """Maps a class, or ALL_CLASSES, to a layer of probabilities."""
        pairs = ((one.scores, self.layer_of(one)) for one in self.project.work.pictures)
        return {value: layer for value, layer in pairs if value is not None and layer is not None}

    def layer_of(self, picture: Picture) -> Image | None:
        return next((layer for layer, one in self.pixels.items() if one is picture.pixels), None)

    def channels_of(self, work: Work) -> tuple[Image, ...]:
        return tuple(layer for one in work.channels if (layer := self.layer_of(one)) is not None)

    def work_of(self, layer: Image) -> Work | None:
        pixels, works = self.pixels.get(layer), self.project.images.values()
        return next((w for w in works if any(one.pixels is pixels for one in w.pictures)), None)

    @property
    def stated(self) -> Stated:
        """What the file of the image on show says beyond its layers."""
        return next((one.pixels.stated for one in self.project.work.channels), Stated())

    def companions(self) -> list[Image]:
        """The layers that could be channels of the image on show."""
        wanted = [extent_of(layer) for layer in self.channels[:1]]
        return [layer for layer in self.layers if extent_of(layer) in wanted]

    def choose_channels(self, layers: Sequence[Image]) -> None:
        work = self.project.work
        others = [other for other in self.project.images.values() if other is not work]
        theirs = {one.pixels for other in others for one in other.channels}
        pictures = [
            replace(one, is_channel=self.layer_of(one) in layers)
            for one in self._pictures_with(layers)
        ]
        kept = (
            p for p in pictures if p.is_channel or p.scores is not None or p.pixels not in theirs
        )
        self.project.put(replace(afresh(work), pictures=tuple(kept)))

    def choose_scores(self, value: int, layer: Image | None) -> None:
        pictures = [
            one
            for one in self.project.work.pictures
            if one.scores is None
            or (one.scores != value and ALL_CLASSES not in (one.scores, value))
        ]
        if layer is not None:
            pictures.append(replace(self.picture_of(layer), is_channel=False, scores=value))
        self.project.put(replace(afresh(self.project.work), pictures=tuple(pictures)))

    def remove_image(self) -> None:
        """Drop the image on show, with its work and those of its layers that are only its own."""
        layers = [self.layer_of(picture) for picture in self.project.work.pictures]
        self.project.remove(self.project.work.id)
        for layer in layers:
            if layer in self.pixels and self.work_of(layer) is None:
                self.remove(layer)

    def picture_of(self, layer: Image) -> Picture:
        return picture_of(layer, self.pixels[layer])

    def _pictures_with(self, layers: Sequence[Image]) -> list[Picture]:
        pictures = list(self.project.work.pictures)
        known = [self.layer_of(one) for one in pictures]
        return pictures + [self.picture_of(layer) for layer in layers if layer not in known]

    def add(self, layer: Image, pixels: Pixels, *, borrowed: bool = False) -> None:
        self.hold(layer, pixels)
        if borrowed:
            self.borrowed.add(layer)
        self.viewer.layers.append(layer)

    def hold(self, layer: Image, pixels: Pixels) -> None:
        if pixels.levels is None:
            pixels.hold(levels_of(layer))
        self.pixels[layer], self.data[layer] = pixels, layer.data

    def remove(self, layer: Image) -> None:
        self.forget(layer)
        remove_layer(self.viewer, layer)

    def forget(self, layer: Image) -> None:
        self.pixels.pop(layer).close()
        del self.data[layer]
        self.borrowed.discard(layer)
        self.opened.discard(layer)
        self._hidden.discard(layer)
