"""Small jobs on napari layers."""

from collections.abc import Iterator, Sequence
from colorsys import hsv_to_rgb
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from napari.utils import CyclicLabelColormap, DirectLabelColormap
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from napari.utils.transforms import CompositeAffine

from ..arrays import Array
from ..io.project.pixels import Pixels
from ..io.project.records import LabelGrid, Picture, Placement
from ..memory import require_memory
from ..segmentation.axes import MICROMETERS, SECONDS, unit_name
from ..segmentation.stack import load
from . import PLUGIN

GEOMETRY = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
# Bright, and far apart for neighbouring numbers; napari's own begin with dark brown.
OBJECT_COLOURS = [hsv_to_rgb((0.42 + 0.382 * n) % 1, 0.9 - n % 3 / 5, 1) for n in range(48)]


def placement_of(layer: Layer) -> Placement:
    return Placement(
        scale=np.asarray(layer.scale, float).tolist(),
        translate=np.asarray(layer.translate, float).tolist(),
        rotate=np.asarray(layer.rotate, float).tolist(),
        shear=np.asarray(layer.shear, float).tolist(),
        affine=np.asarray(layer.affine.affine_matrix, float).tolist(),
        units=[str(unit) for unit in layer.units],
        axis_labels=list(layer.axis_labels),
    )


def layer_options(placement: Placement) -> dict[str, Any]:
    """Keyword arguments that give a new layer this placement."""
    options = vars(placement) | {"affine": np.array(placement.affine)}
    return options | {"rotate": np.array(placement.rotate)}


def place(layer: Layer, placement: Placement) -> None:
    now, options = placement_of(layer), layer_options(placement)
    for name in GEOMETRY:
        if getattr(now, name) != getattr(placement, name):
            setattr(layer, name, options[name])


def labels_layer(data: Array, grid: LabelGrid, **options: Any) -> Labels:
    """What its polygon and its brush draw takes most of the time of adding it, and so waits."""
    layer = Labels(data, **layer_options(grid.placement), **options)
    for overlay in layer._overlays.values():
        if overlay.visible and not getattr(overlay, "enabled", True):
            overlay.visible = False
            overlay.events.enabled.connect_setattr(overlay, "visible", maxargs=1)
    return layer


def picture_of(layer: Image, pixels: Pixels) -> Picture:
    low, high = map(float, layer.contrast_limits)
    looks = bool(layer.rgb), layer.colormap.name, (low, high), layer.blending
    plugin, key = layer.source.sample or (None, None)
    sample = key if plugin == PLUGIN else None
    return Picture(layer.name, pixels, placement_of(layer), *looks, sample=sample)


def picture_layer(picture: Picture) -> Image:
    levels = picture.pixels.levels
    return Image(
        levels if levels[1:] else levels[0],
        name=picture.name,
        rgb=picture.rgb,
        multiscale=len(levels) > 1,
        colormap=picture.colormap if picture.colormap in AVAILABLE_COLORMAPS else "gray",
        contrast_limits=picture.contrast_limits,
        blending=picture.blending,
        visible=picture.scores is None,
        **layer_options(picture.placement),
    )


def data_to_physical(placement: Placement) -> CompositeAffine:
    """The part of a placement that comes before its affine."""
    options = layer_options(placement)
    del options["affine"]
    return CompositeAffine(**options)


def data_to_world(placement: Placement, axes: list[int]) -> Array:
    """The homogeneous matrix of a placement, for some of its axes."""
    kept = np.ix_([*axes, -1], [*axes, -1])
    matrix: Array = (np.array(placement.affine) @ data_to_physical(placement).affine_matrix)[kept]
    return matrix


def conversion(units: Sequence[object], wanted: Sequence[object] | None) -> Array:
    """The factors from `units` to the last of `wanted`; 1 where they are not of one kind."""
    factors = np.ones(len(units))
    for axis, (old, new) in enumerate(zip(units[::-1], (wanted or ())[::-1], strict=False), 1):
        for sizes in (MICROMETERS, SECONDS):
            if (given := unit_name(old)) in sizes and (target := unit_name(new)) in sizes:
                factors[-axis] = sizes[given] / sizes[target]
    return factors


def use_viewer_units(viewer: Viewer, layer: Layer) -> None:
    """Restate a layer's position. In other units than the viewer's, napari's brush misses it."""
    factors = conversion(layer.units, viewer.dims.units)
    if (factors != 1).any():
        stretch = np.diag([*factors, 1])
        units = viewer.dims.units[-layer.ndim :]
        layer.affine = stretch @ layer.affine.affine_matrix @ np.linalg.inv(stretch)
        layer.scale, layer.translate = layer.scale * factors, layer.translate * factors
        layer.units = units


def levels_of(layer: Image | Labels) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def load_labels(layer: Labels) -> Array:
    if not isinstance(layer.data, np.ndarray):
        require_memory(2 * layer.data.nbytes, f'loading "{layer.name}"')
    return load(layer.data)


def class_colormap(colours: dict[int, str], others: str = "transparent") -> Any:
    if max(map(abs, colours), default=0) < 2**15:
        return DirectLabelColormap(color_dict={None: others, 0: "transparent"} | colours)
    # Without numba, napari cannot look up larger values. A cycle in which none collide will do.
    period = next(n for n in count(50) if len({value % n for value in colours}) == len(colours))
    placed = {(value - 1) % period: colour for value, colour in colours.items()}
    return CyclicLabelColormap(["transparent", *(placed.get(n, others) for n in range(period))])


def object_colormap() -> CyclicLabelColormap:
    return CyclicLabelColormap([(0, 0, 0, 0), *((*rgb, 1) for rgb in OBJECT_COLOURS)])


def add_layer(viewer: Viewer, layer: Layer, under: Layer | None = None) -> None:
    """Add a layer without taking the selection, and so the brush, from the user."""
    selected, active = set(viewer.layers.selection), viewer.layers.selection.active
    index = viewer.layers.index(under) if under in viewer.layers else len(viewer.layers)
    viewer.layers.insert(index, layer)
    if active is not None:
        viewer.layers.selection.active = active
    elif selected:
        viewer.layers.selection = selected


def remove_layer(viewer: Viewer, layer: Layer | None) -> None:
    if layer in viewer.layers:
        viewer.layers.remove(layer)


@contextmanager
def removing_together(viewer: Viewer) -> Iterator[None]:
    """napari collects garbage after each removal; inside this, once after all of them."""
    removing = viewer.layers.events.removing
    with ExitStack() as batch:

        def begin(_: object) -> None:
            removing.disconnect(begin)
            batch.enter_context(viewer.layers.batched_update())

        removing.connect(begin)
        try:
            yield
        finally:
            removing.disconnect(begin)


def write_undoably(layer: Labels, data: Array) -> None:
    """Make the layer hold `data`, as one step of its undo history."""
    if not (changed := remember_step(layer, layer.data, data)).any():
        return
    layer.data[changed] = data[changed]
    if layer.visible:
        layer.refresh(extent=False)
    else:
        layer.visible = True


def remember_step(layer: Labels, before: Array, after: Array) -> Array:
    """Add a change to the layer's undo history, and return the mask of it.

    The public `data_setitem` takes 0.15 s to list the pixels of half a camera's frame.
    """
    if (changed := np.asarray(after != before)).any():
        layer._save_history((changed, before[changed], after[changed]))
    return changed


def forget_history(layer: Labels) -> None:
    """Drop undo steps that no longer fit the data; napari does so when editing is turned off."""
    mode = layer.mode
    layer.editable = False
    layer.editable = True
    layer.mode = mode
