"""Image files as napari layers, with the axes and pixel size that the file states."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from ..io import read_image
from ..io.project.pixels import Pixels
from ..io.project.records import Work
from ..segmentation.stack import Stack, numbered_channels
from .file_images import FileImage, layer_order
from .layers import levels_of

_CHANNEL_COLOURS = ("gray", "magenta", "cyan", "yellow", "red", "blue")


def read_layers(image: FileImage, *, split: bool = True) -> list[tuple[Image, Pixels]]:
    """A few channels become a layer each; many stay one layer, with a slider."""
    stack = image.loaded().for_layers
    count = stack.length("C")
    if stack.rgb or not (split and 1 < count <= len(_CHANNEL_COLOURS)):
        return [(layer := _layer(stack), image.pixels(layer))]
    names = stack.channel_names or [f"{stack.name} channel {n + 1}" for n in range(count)]
    opened = []
    for channel, name in enumerate(names):
        blending = "additive" if channel else "translucent_no_depth"
        looks = {"name": name, "colormap": _CHANNEL_COLOURS[channel], "blending": blending}
        layer = _layer(stack.take("C", channel), **looks)
        opened.append((layer, image.pixels(layer, channel)))
    return opened


def _layer(stack: Stack, **looks: str) -> Image:
    ndim, multiscale = len(stack.axes) - stack.rgb, len(stack.levels) > 1
    layer = Image(
        list(stack.levels) if multiscale else stack.pixels,
        rgb=stack.rgb,
        multiscale=multiscale,
        scale=stack.scale[:ndim],
        translate=stack.translate[:ndim],
        units=[unit or "pixel" for unit in stack.units[:ndim]],
        axis_labels=list(stack.axes[:ndim].lower()),
        **{"name": stack.name} | looks,
    )
    if type(data := layer.data) is np.ndarray and not layer.rgb:
        # A few bright pixels would leave most micrographs too dark to paint on.
        sample = data.flat[:: data.size // 100_003 + 1]
        if len(sample := sample[np.isfinite(sample)]):
            low, high = np.percentile(sample.astype(float), (0.05, 99.9))
            layer.contrast_limits = (low, high) if low < high else layer.contrast_limits
    return layer


def pixels_of(layer: Image | Labels) -> Pixels:
    """A layer's pixels with the files that they seem to come from. Saving checks that."""
    data, path = levels_of(layer)[0], layer.source.path
    path = path or getattr(data, "filename", None)  # of a memory map
    path = path or getattr(getattr(data, "store", None), "root", None)  # of a Zarr array
    files = _stacked_files(data) or ([str(path)] if isinstance(path, str | Path) else [])
    return Pixels(tuple(data.shape), tuple(Path(file).resolve() for file in files))


def _stacked_files(data: Any) -> list[str]:
    """napari names only the first file of a stack. Its lazy array's tasks name them all."""
    if not hasattr(data, "dask") or data.npartitions != len(data):
        return []
    from dask.core import flatten, get_dependencies

    graph, files = dict(data.dask), []
    for key in flatten(data.__dask_keys__()):  # type: ignore[no-untyped-call]
        while len(needed := get_dependencies(graph, key)) == 1:
            (key,) = needed
        first = next(iter(getattr(graph[key], "args", ())), None)
        if not isinstance(first, str | Path):
            return []
        files.append(str(first))
    return files


def stored_image(path: Path, image: str | None = None) -> Stack | None:
    """The image as its file states it."""
    try:
        return read_image(path, image=image)
    except (ValueError, OSError, MemoryError):  # it is gone, or only another plugin reads it
        return None


def channel_names_in_file(work: Work, channels: int) -> tuple[str, ...]:
    """Names by which an image's `channels` can be taken from other files, if it needs any."""
    pixels = [picture.pixels for picture in work.channels]
    places, files = [one.channel for one in pixels if one.channel], pixels[0].files
    if len(pixels) == 1 and not places:
        count, ticked = channels, list(range(channels))
    elif len(places) == len(pixels) and all(one.files == files for one in pixels):
        count, ticked = places[0][1], [place[0] for place in places]
    else:  # The layers come from several files, or from none.
        return ()
    stack = stored_image(files[0], work.image) if count > 1 and len(files) == 1 else None
    names = stack.channel_names if stack else ()
    if len(set(names)) != count:
        if len(ticked) == count:
            return ()
        names = numbered_channels(count)
    return tuple(names[index] for index in ticked)


def corrected_axes(work: Work, layer: Image, roles: str) -> str | None:
    """The axes of an image's file with its layer's `roles`, if those are not the file's own."""
    files = work.channels[0].pixels.files
    if len(files) != 1 or (stack := stored_image(files[0], work.image)) is None:
        return None
    unmatched = list(layer_order(stack) if work.file else stack.axes)
    axes = [(role, size) for role, size in zip(roles, layer.data.shape, strict=False) if size > 1]
    if len(unmatched) > len(axes) and "C" in unmatched:
        unmatched.remove("C")
    given = {}
    for role, length in axes:
        stated = next((one for one in unmatched if stack.length(one) == length), None)
        if stated is None:
            return None
        unmatched.remove(stated)
        given[stated] = role
    # The axis that the layer lacks holds its colours, or was split into layers.
    corrected = "".join(given.get(stated, "C") for stated in stack.axes)
    return corrected if corrected != stack.axes and corrected.count("C") <= 1 else None
