"""One image of a file, and how a layer that some reader made lies in it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from ..errors import USER_ERRORS
from ..io.images import PICTURE_SUFFIXES, as_image, is_image, list_images, read_stored
from ..io.project.pixels import MOST_BYTES_LOADED, Pixels, Stated, middle_block
from ..segmentation.stack import Stack, load
from . import PLUGIN
from .layers import levels_of


@dataclass(frozen=True)
class FileImage:
    """`stack` is what `read_image` gives, and `stored` has all the file's own axes.

    `name` is None for a file's only image. `among` counts its images if this one was not asked for.
    """

    path: Path
    name: str | None
    stack: Stack
    stored: Stack
    among: int = 0

    @classmethod
    def read(cls, path: Path, axes: str | None = None, name: str | None = None) -> "FileImage":
        entries = list_images(path) if name is None else []
        if entries[1:]:  # each file of a set of positions may describe all of them
            name = next((one for one in entries if path in one.files), entries[0]).name
        stored = read_stored(path, name)
        return cls(path, name, as_image(stored, axes).in_one_unit(), stored, len(entries))

    @classmethod
    def under(cls, layer: Image, pixels: Pixels) -> "FileImage | None":
        """The image from whose file napari's reader or ours made a layer."""
        reader = layer.source.reader_plugin
        if reader not in ("napari", PLUGIN) or len(pixels.files) != 1:
            return None
        path = pixels.files[0]
        is_flat = layer.data.shape[2:] in ((), (3,))  # so there is nothing to learn of a photo
        is_photo = is_flat and layer.ndim == 2 and path.name.lower().endswith(PICTURE_SUFFIXES)
        try:
            if not is_image(path) or (is_photo and reader != PLUGIN):
                return None
            image = cls.read(path)
        except USER_ERRORS:  # only napari reads it
            return None
        if reader == PLUGIN or image.stored.orientation == 1:
            return image
        unturned = replace(image.stored, orientation=1)
        return replace(image, stack=as_image(unturned).in_one_unit(), stored=unturned)

    def loaded(self) -> "FileImage":
        """With its finest level in memory, unless that is too large."""
        if self.stack.pixels.nbytes > MOST_BYTES_LOADED:
            return self
        return replace(self, stack=replace(self.stack, levels=[load(self.stack.pixels)]))

    @property
    def for_layers(self) -> Stack:
        """With channels first, the layers of labels line up with the image without that axis."""
        return self.stack.transposed(layer_order(self.stack))

    def pixels(self, layer: Image, channel: int | None = None) -> Pixels:
        """For a layer that shows this image, or one of its channels."""
        stack, count, turn = self.stack, self.stack.length("C"), self.stack.to_patient
        stated = Stated(
            layer_name=layer.name,
            channel_names=tuple(stack.channel_names),
            notes=tuple(stack.notes),
            among=self.among,
            files=tuple(stack.files) if stack.files[1:] else (),
            to_patient=None if turn is None else turn.tolist(),
            patient_axes=stack.patient_axes,
            orientation=self.stored.orientation,
            has_opacity=stack.rgb and count == 4,
        )
        whole = Pixels(
            tuple(levels_of(layer)[0].shape), (self.path,), None, self.name, stated=stated
        )
        return whole if channel is None else whole.of_channel(channel, count, layer.name)

    def geometry_of(self, layer: Image) -> Stack | None:
        """The layer's pixels with the roles and sizes of this image's axes, if it has them."""
        pixels = levels_of(layer)[0]
        for stack in self._arrangements():
            axes = stack.axes if stack.shape == pixels.shape else stack.label_axes
            if pixels.shape[: len(axes)] in (stack.shape, stack.label_shape):
                return self.stack.along(axes + "C" * (pixels.ndim - len(axes)), [pixels])
        return None

    def pixels_shown_by(self, layer: Image) -> Pixels | None:
        """None unless the layer holds this image, or one of its channels."""
        pixels = levels_of(layer)[0]
        for stack in self._arrangements():
            if stack.shape == pixels.shape and _look_alike(stack.pixels, pixels):
                return self.pixels(layer)
            for channel in range(stack.length("C")) if stack.label_shape == pixels.shape else ():
                if _look_alike(stack.take("C", channel).pixels, pixels):
                    return self.pixels(layer, channel if stack.length("C") > 1 else None)
        return None

    def _arrangements(self) -> list[Stack]:
        return [self.stack, self.stored.with_roles(), self.for_layers]


def layer_order(stack: Stack) -> str:
    return "".join(role for role in ("TZYXC" if stack.rgb else "CTZYX") if role in stack.axes)


def is_as_napari_reads(layer: Image, path: Path) -> bool:
    """Whether nobody has changed the pixels since napari's own reader gave them."""
    from napari_builtins.io import magic_imread  # type: ignore[import-untyped]

    if layer.source.reader_plugin != "napari":
        return False
    read, pixels = magic_imread(str(path)), levels_of(layer)[0]
    read = read[0] if isinstance(read, list) else read
    return read.shape == pixels.shape and _look_alike(read, pixels)


def _look_alike(first: Any, second: Any) -> bool:
    return np.array_equal(middle_block(first), middle_block(second), equal_nan=True)
