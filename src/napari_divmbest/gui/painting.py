"""The brush, and the grid and region that it paints on."""

from collections.abc import Sequence
from math import prod

import numpy as np
from napari.layers import Labels

from ..arrays import Array, Window
from ..io.project.records import NO_MARKS
from ..segmentation.axes import SECONDS, unit_name
from ..segmentation.marks import Marks
from .editor import Editor
from .layers import load_labels
from .regions import region_in_view
from .source import LARGEST_CANVAS, Canvas, is_too_large
from .state.classes import MOST_CLASSES


def need_canvas(editor: Editor) -> Canvas:
    """The canvas with its scribble layer, which is made if there is none."""
    if editor.project.work.grid is None and editor.stray is None:
        new_scribbles(editor)
    if editor.canvas and editor.labels.scribbles is None:
        editor.add_scribbles()
    return editor.images.require_canvas()


def brush_class(editor: Editor) -> int | None:
    """The class that a drag on the image would paint."""
    layer = editor.labels.scribbles
    is_active = layer is not None and editor.viewer.layers.selection.active is layer
    return int(layer.selected_label) if is_active and layer.mode == "paint" else None


def paint_with(editor: Editor, value: int) -> None:
    need_canvas(editor)
    layer = editor.labels.scribbles
    editor.viewer.dims.ndisplay = 2
    editor.viewer.layers.selection.active = layer
    if not layer.visible:
        layer.visible = True
    if not np.can_cast(dtype := editor.project.label_dtype, layer.data.dtype):
        layer.data = layer.data.astype(np.result_type(dtype, layer.data.dtype))
    editor.labels.restate_units()
    layer.selected_label = value
    layer.mode = "paint"


def add_class(editor: Editor) -> None:
    value = editor.project.add_class()
    if editor.images.source is not None:
        paint_with(editor, value)


def new_scribbles(
    editor: Editor, level: int | None = None, box: Window | None = None, *, carry: bool = False
) -> None:
    """Start again on `box` of a level, with no strokes unless they are to `carry` over."""
    source, old = editor.images.require_source(), editor.canvas
    if level is None:
        level = old.level if old else source.comfortable_level()
    canvas = source.canvas(level)
    if prod(canvas.shape) > LARGEST_CANVAS:
        canvas = source.canvas(level, box or region_in_view(editor.viewer, canvas)[0])
    strokes = _strokes_for(editor, canvas) if carry else None
    if (stray := editor.stray) is not None:
        stray.name, stray.visible, editor.stray = f"unmatched {stray.name}", False, None
    editor.project.start_over(canvas.grid, NO_MARKS if strokes is None else Marks.of(strokes))
    editor.add_scribbles()


def _strokes_for(editor: Editor, canvas: Canvas) -> Array | None:
    """The present strokes on another canvas, where it is clear how they lie on it."""
    work, stray = editor.project.work, editor.stray
    if work.grid and (work.strokes or stray is None):
        old = work.grid.layer_data(work.strokes, editor.project.label_dtype)
        if editor.canvas is not None:
            return canvas.resample(work.grid.view(old), editor.canvas)
    elif stray is None or stray.multiscale or is_too_large(stray):
        return None
    else:
        old = load_labels(stray)
    roles, image, grid = canvas.source.roles, canvas.source.layers[0], canvas.grid
    if canvas.shape != canvas.source.shapes[0]:
        return None
    if "C" in roles and old.shape == image.data.shape[: image.ndim]:
        return grid.view(np.max(old, roles.index("C")).reshape(grid.layer_shape))
    if np.squeeze(old).shape == tuple(size for size in grid.layer_shape if size > 1):
        return grid.view(old.reshape(grid.layer_shape))
    return None


def set_region(
    editor: Editor, level: int, box: Window | None = None, mask: Array | None = None
) -> None:
    """Work in `box` of a level, or in all of it, moving the strokes there if need be."""
    canvas = editor.canvas
    if canvas is None or canvas.level != level or (box and not canvas.holds(box)):
        new_scribbles(editor, level, box, carry=True)
    sides = zip(box or (), need_canvas(editor).corner, strict=False)
    inside = tuple(slice(side.start - start, side.stop - start) for side, start in sides)
    editor.project.set_region(inside or None, mask)


def use_current_view(editor: Editor) -> None:
    canvas = need_canvas(editor)
    whole = canvas.source.canvas(canvas.level)
    set_region(editor, canvas.level, *region_in_view(editor.viewer, whole))


def set_axes(editor: Editor, roles: str) -> None:
    """Correct the image's axes. Its layers keep the answer, as their axis labels."""
    for layer in editor.images.channels:
        layer.axis_labels = tuple(roles.lower())
        units, scale = list(layer.units), list(layer.scale)
        depth, width = roles.find("Z"), roles.index("X")
        if depth >= 0 and unit_name(units[depth]) in SECONDS:
            units[depth], scale[depth] = "pixel", 1
        # As in a file, slices whose distance is not known are as far apart as columns.
        if depth >= 0 and unit_name(units[width]) and not unit_name(units[depth]):
            scale[depth] = abs(scale[width]) if scale[depth] == 1 else scale[depth]
        layer.scale, layer.units = scale, units
    editor.project.update(doubt=None)
    editor.reread()
    if editor.canvas is None and not editor.project.work.strokes:
        editor.project.start_over(None)


def set_pixel_size(editor: Editor, sizes: Sequence[float], unit: str | None) -> None:
    """Correct the size along each axis of space. The image keeps its directions and origin."""
    source = editor.images.require_source()
    whole, axes = source.canvas(0), source.axes[source.time_axes :]
    ratios = np.ones(len(source.roles))
    ratios[axes] = np.divide(sizes, whole.steps[source.time_axes :])
    own = [editor.images.layer_of(picture) for picture in editor.project.work.pictures]
    for layer in editor.images.companions():
        if layer in own:
            layer.scale, layer.translate = layer.scale * ratios, layer.translate * ratios
            layer.units = [
                (unit or "pixel") if n in axes else old for n, old in enumerate(layer.units)
            ]
    editor.reread()


def start_from_mask(editor: Editor, layer: Labels, *, keep_classes: bool) -> None:
    """Scribble the middle of each piece of a mask, whose 0 is the background.

    Its other values become one object class, unless `keep_classes` makes a class of each.
    """
    from ..objects.masks import cores

    canvas, project = need_canvas(editor), editor.project
    lies_on = canvas.source.locate(layer)
    if lies_on is None:
        raise ValueError(f'"{layer.name}" does not have the shape and position of the image.')
    mask = canvas.resample(lies_on.grid.view(load_labels(layer)), lies_on)
    values = np.unique(mask[mask != 0]).tolist()
    if not values:
        raise ValueError(f'"{layer.name}" is empty.')
    if keep_classes and len(values) >= MOST_CLASSES:
        raise ValueError(f'"{layer.name}" has {len(values)} values; take it as one object class.')
    background, image = project.classes.background, project.shown
    others = [value for value in project.classes.known if value != background]
    while keep_classes and len(others) < len(values):
        others.append(project.add_class())
    lookup = np.array([background, *(others if keep_classes else others[:1] * len(values))])

    def work(_: object) -> Marks:
        classes = lookup[np.where(mask != 0, np.searchsorted(values, mask) + 1, 0)]
        for time in np.ndindex(mask.shape[: canvas.source.time_axes]):
            classes[time] = cores(classes[time], canvas.spacing) if mask[time].any() else 0
        return Marks.of(classes)

    def done(strokes: Marks) -> None:
        if (project.shown, editor.canvas) == (image, canvas):
            layer.visible = False
            project.set_strokes(strokes.updated(project.work.strokes))

    editor.chores.start("Reading the mask", work, done)
