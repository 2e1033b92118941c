"""The part of a large image to work in: the current view, some shapes or a mask."""

from itertools import product
from math import prod
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer, Shapes
from scipy import ndimage

from ..arrays import Array, Window
from .layers import conversion, load_labels, placement_of
from .source import COMFORTABLE_PIXELS, Canvas

Region = tuple[Window, Array | None]


def region_in_view(viewer: Viewer, whole: Canvas) -> Region:
    """What is on screen, with as many slices and time points around it as are comfortable."""
    return _box(viewer, whole, _corners(viewer, whole), shrink_plane=True), None


def plane_in_view(viewer: Viewer, canvas: Canvas, region: Window) -> Window | None:
    """The part of a region that is on screen, in the region's own pixels. None in 3D."""
    if viewer.dims.ndisplay != 2:
        return None
    corners, plane = _corners(viewer, canvas), shown_axes(viewer, canvas)
    here = canvas.from_viewer(viewer, viewer.dims.point)
    view = []
    for axis, side in enumerate(region):
        seen = corners[:, axis] if axis in plane else here[[axis]]
        places = np.clip(seen.round(), side.start, side.stop - 1).astype(int) - side.start
        view.append(slice(int(places.min()), int(places.max()) + 1))
    return tuple(view)


def region_in_shapes(viewer: Viewer, whole: Canvas, layer: Shapes) -> Region:
    """The inside of the shapes, carried through the slices and time points around them."""
    if not layer.nshapes:
        raise ValueError(f'Draw a shape on "{layer.name}" first.')
    outlines = [on_canvas(viewer, whole, layer, vertices) for vertices in layer.data]
    box = _box(viewer, whole, np.concatenate(outlines), shrink_plane=False)
    plane = shown_axes(viewer, whole)[-2:]
    corner = np.array([box[axis].start for axis in plane])
    shape = [side.stop - side.start for side in box]
    flat = Shapes([one[:, plane] - corner for one in outlines], shape_type=layer.shape_type)
    inside = flat.to_labels([shape[axis] for axis in plane]) > 0
    if layer.shape_type == ["rectangle"] and inside[1:-1, 1:-1].all():
        return box, None
    inside = np.expand_dims(inside, tuple(range(2, len(box))))
    return box, np.broadcast_to(np.moveaxis(inside, (0, 1), plane), shape)


def on_canvas(viewer: Viewer, canvas: Canvas, layer: Layer, vertices: Any) -> Array:
    """A layer's coordinates in the canvas's pixels. Axes that it lacks are at the view's plane."""
    points = np.tile(np.array(viewer.dims.point, float), (len(vertices), 1))
    points[:, -layer.ndim :] = [layer.data_to_world(vertex) for vertex in vertices]
    points[:, -layer.ndim :] *= conversion(layer.units, viewer.dims.units)
    return np.array([canvas.from_viewer(viewer, point) for point in points])


def region_in_mask(whole: Canvas, layer: Labels) -> Region:
    """The pixels that are not 0."""
    canvas = whole.source.find(placement_of(layer), layer.data.shape)
    if canvas is None or layer.multiscale:
        raise ValueError(f'"{layer.name}" does not have the shape and position of the image.')
    inside = canvas.grid.view(load_labels(layer)) != 0
    if not inside.any():
        raise ValueError(f'"{layer.name}" is empty. Paint the region on it first.')
    ratios = whole.source.factors(canvas.level) / whole.source.factors(whole.level)
    tight = canvas.in_level(ndimage.find_objects(inside.view(np.uint8))[0])
    box = tuple(
        slice(int(side.start * ratio), min(int(np.ceil(side.stop * ratio)), size))
        for side, ratio, size in zip(tight, ratios, whole.shape, strict=True)
    )
    return box, whole.source.canvas(whole.level, box).resample(inside, canvas)


def bring_into_view(viewer: Viewer, canvas: Canvas) -> None:
    """Fit the view to one image. napari would fit it to the hidden ones as well."""
    viewer.reset_view()
    edges = [(-0.5, size - 0.5) for size in canvas.shape]
    corners = np.array(list(product(*edges, [1])))
    points = np.tile(viewer.dims.point, (len(corners), 1)).astype(float)
    points[:, canvas.world_axes] = (corners @ canvas.to_viewer(viewer).T)[:, :-1]
    low, high, shown = points.min(axis=0), points.max(axis=0), list(viewer.dims.displayed)
    is_inside = (low <= viewer.dims.point) & (viewer.dims.point <= high)
    # A slider that has just appeared is at its start, where a volume is often dark.
    is_inside &= np.array(viewer.dims.current_step) > 0
    viewer.dims.point = tuple(np.where(is_inside, viewer.dims.point, (low + high) / 2))
    if len(shown) == 2 and (high > low)[shown].all():
        viewer.scene.camera.center = tuple((low + high)[shown] / 2)
        viewer.scene.camera.zoom = 0.95 * np.min(viewer.canvas.size / (high - low)[shown])


def shown_axes(viewer: Viewer, canvas: Canvas) -> list[int]:
    """The canvas's axes that are on screen, in the viewer's order; failing two, its last two."""
    shown = [axis - viewer.dims.ndim for axis in viewer.dims.displayed]
    axes = [canvas.world_axes.index(axis) for axis in shown if axis in canvas.world_axes]
    return axes if len(axes) >= 2 else [len(canvas.shape) - 2, len(canvas.shape) - 1]


def _corners(viewer: Viewer, canvas: Canvas) -> Array:
    """Those of the screen, in the canvas's pixels."""
    centre = np.array(viewer.dims.point)
    shown = list(viewer.dims.displayed)
    centre[shown] = viewer.scene.camera.center[-len(shown) :]
    half = np.divide(viewer.canvas.size, 2 * viewer.scene.camera.zoom)
    corners = np.tile(centre, (4, 1))
    corners[:, shown[-2:]] += half * [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    return np.array([canvas.from_viewer(viewer, corner) for corner in corners])


def _box(viewer: Viewer, whole: Canvas, points: Array, *, shrink_plane: bool) -> Window:
    plane = shown_axes(viewer, whole)[-2:]
    starts, stops = np.zeros(len(whole.shape), int), np.array(whole.shape)
    starts[plane] = np.maximum(points.min(axis=0).round()[plane], 0)
    stops[plane] = np.minimum(points.max(axis=0).round() + 1, stops)[plane]
    if (stops <= starts).any():
        raise ValueError("That region lies outside the image.")
    sizes = (stops - starts).tolist()
    centre = whole.from_viewer(viewer, viewer.dims.point)
    centre[plane] = (starts + stops)[plane] / 2
    others = [axis for axis in range(len(sizes)) if axis not in plane]
    for axes in [*([axis] for axis in others), *([plane] if shrink_plane else [])]:
        excess = max(prod(sizes) / COMFORTABLE_PIXELS, 1) ** (1 / len(axes))
        for axis in axes:
            sizes[axis] = max(int(sizes[axis] / excess), 1)
    starts = np.clip((centre - np.divide(sizes, 2) + 0.5).round(), starts, stops - sizes)
    return tuple(slice(int(a), int(a) + size) for a, size in zip(starts, sizes, strict=True))
