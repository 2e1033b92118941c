"""Gives images that napari's own reader opened the axes and pixel size that their files state."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..io.images import TIFF_SUFFIXES
from .opening import stored_image


class Calibrator:
    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self._scaled: set[object] = set()

    def calibrate(self, new: Sequence[Image], own: Sequence[Layer]) -> None:
        """Layers that lay on such an image go with it, and labels of its shape that come later."""
        images = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        fresh = [image for image in new if _restate(image)]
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


def _restate(image: Image) -> bool:
    """Whatever the user has set stays. Returns whether the image got a pixel size."""
    if image.source.reader_plugin != "napari" or image.source.path is None:
        return False
    path, ndim = Path(image.source.path), image.ndim
    if path.suffix.lower() not in (*TIFF_SUFFIXES, ".zarr") or not _is_plain(image):
        return False
    stack = stored_image(path)
    if stack is None or stack.shape[:ndim] != tuple(image.data.shape[:ndim]):
        return False
    stack = stack.in_one_unit()
    if not stack.doubt and all(name.lstrip("-").isdigit() for name in image.axis_labels):
        image.axis_labels = tuple(stack.axes[:ndim].lower())
    if stack.spacing is None:
        return False
    image.scale, image.translate = stack.scale[:ndim], stack.translate[:ndim]
    image.units = [unit or "pixel" for unit in stack.units[:ndim]]
    return True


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
