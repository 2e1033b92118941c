"""Gives layers back the axes and pixel size that napari's reader or its Split Stack dropped."""

from collections.abc import Mapping, Sequence

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..io.project.pixels import Pixels
from .file_images import FileImage


class Calibrator:
    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self._scaled: set[object] = set()

    def calibrate(self, new: Mapping[Image, FileImage], own: Sequence[Layer]) -> None:
        """Layers that lay on such an image go with it, and labels of its shape that come later."""
        images = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        fresh = [layer for layer, image in new.items() if _restate(layer, image)]
        self._scaled |= {image.unique_id for image in fresh}
        scaled = [image for image in images if image.unique_id in self._scaled]
        plain = [image for image in images if image.visible and _is_plain(image)]
        for layer in self.viewer.layers if scaled else ():
            if isinstance(layer, Image) or layer in own or not _is_plain(layer):
                continue
            if any(_shared_axes(layer, image) for image in plain):
                continue
            for image in reversed(scaled if isinstance(layer, Labels) else fresh):
                if image.visible and (axes := _shared_axes(layer, image)):
                    for name in ("scale", "translate", "units"):
                        setattr(layer, name, [getattr(image, name)[axis] for axis in axes])
                    break
        if fresh:
            self.viewer.reset_view()


def _restate(layer: Image, image: FileImage) -> bool:
    """Whatever the user has set stays. Returns whether the layer got a pixel size."""
    if not _is_plain(layer) or (stack := image.geometry_of(layer)) is None:
        return False
    ndim = layer.ndim
    if not stack.doubt and all(name.lstrip("-").isdigit() for name in layer.axis_labels):
        layer.axis_labels = tuple(stack.axes[:ndim].lower())
    if stack.spacing is None:
        return False
    layer.scale, layer.translate = stack.scale[:ndim], stack.translate[:ndim]
    layer.units = [unit or "pixel" for unit in stack.units[:ndim]]
    return True


def split_from(layer: Image, gone: Mapping[Image, Pixels]) -> Pixels | None:
    """If Split Stack has just made the layer of another, it gets that one's units and file."""
    name, _, number = layer.name.rpartition(" layer ")
    for whole, pixels in gone.items():
        if whole.name == name and number.isdigit() and pixels.shape[1:] == layer.data.shape:
            layer.units, layer.axis_labels = whole.units[1:], whole.axis_labels[1:]
            if whole.axis_labels[0].lower() in ("t", "z"):  # a plane or a frame is no channel
                return Pixels(layer.data.shape, pixels.files, image=pixels.image)
            return pixels.of_channel(int(number), pixels.shape[0], layer.name)
    return None


def _is_plain(layer: Layer) -> bool:
    in_pixels = all(str(unit) == "pixel" for unit in layer.units)
    return in_pixels and bool(np.all(layer.scale == 1)) and not np.any(layer.translate)


def _shared_axes(layer: Layer, image: Image) -> list[int]:
    """The image's axes that another layer has, which may leave out the channels."""
    axes = list(range(image.ndim))
    if layer.ndim < image.ndim:
        axes = [axis for axis in axes if image.axis_labels[axis] != "c"]
    if isinstance(layer, Labels):
        return axes if list(layer.data.shape) == [image.data.shape[axis] for axis in axes] else []
    return axes if layer.ndim == len(axes) else []
