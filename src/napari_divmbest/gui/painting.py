"""Classes and their strokes."""

from dataclasses import replace

import numpy as np
from napari.layers import Labels

from .layers import load_labels, use_viewer_units, write_undoably
from .session import MOST_CLASSES
from .workspace import Workspace


def brush_class(workspace: Workspace) -> int | None:
    """The class that a drag on the image would paint."""
    layer = workspace.scribbles
    is_active = layer is not None and workspace.viewer.layers.selection.active is layer
    return int(layer.selected_label) if is_active and layer.mode == "paint" else None


def paint_with(workspace: Workspace, value: int) -> None:
    workspace.need_canvas()
    layer = workspace.scribbles
    workspace.viewer.dims.ndisplay = 2
    workspace.viewer.layers.selection.active = layer
    if not layer.visible:
        layer.visible = True
    use_viewer_units(workspace.viewer, layer)
    layer.selected_label = value
    layer.mode = "paint"


def add_class(workspace: Workspace) -> None:
    if len(workspace.session.classes) >= MOST_CLASSES:
        raise ValueError(f"There can be at most {MOST_CLASSES} classes.")
    value = workspace.session.add_class()
    workspace.show_classes()
    if workspace.inputs.source is not None:
        paint_with(workspace, value)


def change_class(workspace: Workspace, value: int, **changes: str) -> None:
    """Set the name or the colour."""
    classes = workspace.session.classes
    classes[value] = replace(classes[value], **changes)  # type: ignore[arg-type]
    workspace.show_classes()


def make_background(workspace: Workspace, value: int) -> None:
    """The two default names describe roles, so they move with the role."""
    session = workspace.session
    old, new = session.classes[session.background], session.classes[value]
    if old.name == "background":
        session.classes[old.value] = replace(old, name="object")
        session.classes[value] = replace(new, name="background") if new.name == "object" else new
    session.background = value
    workspace.show_classes()


def clear_strokes(workspace: Workspace, value: int | None = None) -> None:
    """Erase one class or all, as one step that the scribble layer can undo."""
    if workspace.canvas is not None:
        data = np.asarray(workspace.scribbles.data)
        write_undoably(workspace.scribbles, np.nonzero(data if value is None else data == value), 0)
        workspace.sync()


def remove_class(workspace: Workspace, value: int) -> None:
    if len(workspace.session.classes) <= 2:
        raise ValueError("Two classes are the fewest that can be told apart.")
    clear_strokes(workspace, value)
    workspace.session.remove_class(value)
    workspace.show_classes()


def start_from_mask(workspace: Workspace, layer: Labels, *, keep_classes: bool) -> None:
    """Scribble the middle of each piece of a mask, whose 0 is the background.

    Its other values become one object class, unless `keep_classes` makes a class of each.
    """
    from ..objects.masks import cores

    canvas, session = workspace.need_canvas(), workspace.session
    grid = canvas.source.locate(layer)
    if grid is None:
        raise ValueError(f'"{layer.name}" does not have the shape and position of the image.')
    mask = canvas.resample(grid.view(load_labels(layer)), grid)
    values = np.unique(mask[mask != 0]).tolist()
    if not values:
        raise ValueError(f'"{layer.name}" is empty.')
    if keep_classes and len(values) >= MOST_CLASSES:
        raise ValueError(f'"{layer.name}" has {len(values)} values; take it as one object class.')
    others = [value for value in session.classes if value != session.background]
    while keep_classes and len(others) < len(values):
        others.append(session.add_class())
    lookup = np.array([session.background, *(others if keep_classes else others[:1] * len(values))])

    def work(_: object) -> np.ndarray:
        classes = lookup[np.where(mask != 0, np.searchsorted(values, mask) + 1, 0)]
        for time in np.ndindex(mask.shape[: canvas.source.time_axes]):
            classes[time] = cores(classes[time], canvas.spacing) if mask[time].any() else 0
        return classes

    def done(scribbles: np.ndarray) -> None:
        workspace.sync()
        if workspace.canvas == canvas:
            free = np.nonzero((scribbles != 0) & (canvas.view(workspace.scribbles.data) == 0))
            layer.visible = False
            write_undoably(workspace.scribbles, canvas.layer_indices(free), scribbles[free])

    workspace.chores.start("Reading the mask", work, done)
