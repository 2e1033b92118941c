"""Image files as napari layers, with the axes and pixel size that the file states."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image
from napari.layers.utils.stack_utils import split_channels

from ..io import read_image
from ..io.project import fingerprint
from ..segmentation.stack import Stack, load
from .layers import CHANNEL, DOUBT, FILE, conversion

PLUGIN = "napari-divmbest"
_CHANNEL_COLOURS = ("gray", "magenta", "cyan", "yellow", "red", "blue")
_MOST_BYTES_LOADED = 2**28

_IDENTITIES: WeakKeyDictionary[Image, object] = WeakKeyDictionary()

LayerData = tuple[Any, dict[str, Any]]


def read_layers(path: Path, axes: str | None = None) -> list[LayerData]:
    """A few channels become a layer each; many stay one layer, with a slider."""
    stack = in_one_unit(read_image(path, axes=axes))
    stack = stack.transposed(_layer_order(stack))
    if stack.pixels.nbytes <= _MOST_BYTES_LOADED:
        stack = replace(stack, levels=[load(stack.pixels)])
    count = stack.length("C")
    if stack.rgb or not 1 < count <= len(_CHANNEL_COLOURS):
        return [_layer_data(stack.take("C", 0) if count == 1 else stack, path)]
    names = stack.channel_names or [f"{stack.name} channel {n + 1}" for n in range(count)]
    layers = [
        _layer_data(
            stack.take("C", channel),
            path,
            name=name,
            colormap=_CHANNEL_COLOURS[channel],
            blending="additive" if channel else "translucent_no_depth",
        )
        for channel, name in enumerate(names)
    ]
    token = uuid4()
    for channel, (_, options) in enumerate(layers):
        options["metadata"][CHANNEL] = channel, count, token
    return layers


def _layer_order(stack: Stack) -> str:
    """With channels first, the layers of labels line up with the image without that axis."""
    return "".join(role for role in ("TZYXC" if stack.rgb else "CTZYX") if role in stack.axes)


def in_one_unit(stack: Stack) -> Stack:
    """napari cannot paint on a layer whose lengths are in several units."""
    unit = stack.units[stack.axes.index("X")]
    factors = conversion(stack.units, [unit] * len(stack.axes))
    return replace(
        stack,
        scale=(stack.scale * factors).tolist(),
        translate=(stack.translate * factors).tolist(),
        units=[old if f == 1 else unit for old, f in zip(stack.units, factors, strict=True)],
    )


def _layer_data(stack: Stack, path: Path, **options: str) -> LayerData:
    ndim, multiscale = len(stack.axes) - stack.rgb, len(stack.levels) > 1
    return list(stack.levels) if multiscale else stack.pixels, {
        "name": stack.name,
        "rgb": stack.rgb,
        "multiscale": multiscale,
        "scale": stack.scale[:ndim],
        "translate": stack.translate[:ndim],
        "units": [unit or "pixel" for unit in stack.units[:ndim]],
        "axis_labels": list(stack.axes[:ndim].lower()),
        "metadata": {FILE: (path.resolve(), PLUGIN), DOUBT: stack.doubt},
        **options,
    }


def read_with(reader: str, path: Path) -> list[LayerData]:
    """The images that a napari plugin finds in a file."""
    import npe2

    if reader == PLUGIN:
        return read_layers(path)
    images: list[LayerData] = []
    for data, *rest in npe2.read([str(path)], stack=False, plugin_name=reader):
        options: dict[str, Any] = dict(rest[0]) if rest else {}  # type: ignore[arg-type]
        if (axis := options.pop("channel_axis", None)) is None:
            images.append((data, options))
        else:
            split = split_channels(data, axis, multiscale=isinstance(data, list))
            images += [layer[:2] for layer in split]
    return images


def open_image(viewer: Any, path: Path, axes: str | None = None) -> None:
    for data, options in read_layers(path, axes):
        layer = Image(data, **options)
        if type(data) is np.ndarray and not layer.rgb:
            # A few bright pixels would leave most micrographs too dark to paint on.
            sample = data.flat[:: data.size // 100_003 + 1]
            if len(sample := sample[np.isfinite(sample)]):
                low, high = np.percentile(sample.astype(float), (0.05, 99.9))
                layer.contrast_limits = (low, high) if low < high else layer.contrast_limits
        viewer.layers.append(layer)


def file_of(layer: Image) -> tuple[Path, str] | None:
    """The file that a layer was read from, and the plugin that read it."""
    if FILE in layer.metadata:
        file: tuple[Path, str] | None = layer.metadata[FILE]
        return file
    path, reader = layer.source.path, layer.source.reader_plugin
    return (Path(path).resolve(), reader) if path and reader else None


def identity(layer: Image) -> object:
    """A key that an image keeps while it is open, and gets again when it is opened anew."""
    if layer not in _IDENTITIES:
        file = file_of(layer)
        if type(layer.data) is np.ndarray:
            _IDENTITIES[layer] = file and file[0], layer.name, fingerprint(layer.data)
        else:
            _IDENTITIES[layer] = (file[0], layer.name) if file else layer.unique_id
    return _IDENTITIES[layer]


def stored_image(layer: Image) -> Stack | None:
    """The image as the layer's file states it."""
    try:
        return read_image(file[0]) if (file := file_of(layer)) else None
    except (ValueError, OSError, MemoryError):  # it is gone, or only another plugin reads it
        return None


def corrected_axes(layer: Image, roles: str) -> str | None:
    """The axes of a layer's file with the layer's `roles`, if those are not the file's own."""
    if (stack := stored_image(layer)) is None or (file := file_of(layer)) is None:
        return None
    unmatched = list(_layer_order(stack) if file[1] == PLUGIN else stack.axes)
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
