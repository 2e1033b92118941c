"""Strokes from Shapes and Points layers, and from ImageJ's and QuPath's files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Points, Shapes

from ..io import Legend
from ..io.drawings import BACKGROUND, NUMBERED, Drawing, read_drawing
from ..io.images import upright
from ..io.shapes import Shape, rasterise
from ..segmentation.marks import Marks
from ..segmentation.stack import Stack
from .editor import Editor
from .exporting import undoing
from .painting import need_canvas
from .regions import on_canvas
from .source import Canvas
from .state.classes import Classes
from .state.project import Project


def add_from_layer(editor: Editor, layer: Shapes | Points, value: int) -> None:
    """Its shapes or points become strokes of one class, where and as wide as they are shown."""
    if not len(layer.data):
        raise ValueError(f'Draw something on "{layer.name}" first.')
    canvas = need_canvas(editor)
    strokes = rasterise(_shapes(editor.viewer, canvas, layer, value), canvas.shape)
    if not strokes:
        raise ValueError(f'Nothing on "{layer.name}" lies on the image.')
    layer.visible = False
    _add(editor, strokes, f'"{layer.name}"')


def add_from_file(editor: Editor, path: Path, value: int | None = None) -> None:
    """Its shapes become strokes of that class, or else of those that the file names."""
    canvas, project = need_canvas(editor), editor.project
    drawing = _read(editor, canvas, path)
    values = dict.fromkeys(drawing.legend.names, value or 0)
    if value is None:
        classes, values = _matched(project, drawing.legend)
        project.set_classes(classes)
    theirs = sorted(values)
    ours = np.array([values[one] for one in theirs])[np.searchsorted(theirs, drawing.marks.values)]
    _add(editor, replace(drawing.marks, values=ours), path.name, *drawing.notes)


def _add(editor: Editor, strokes: Marks, origin: str, *notes: str) -> None:
    project = editor.project
    project.set_strokes(project.work.strokes.updated(strokes))
    editor.viewer.layers.selection.active = editor.labels.scribbles  # for napari's undo
    names = ", ".join(project.classes.known[value].name for value in np.unique(strokes.values))
    editor.say(" ".join([f"Added {origin} as strokes of {names}. Ctrl+Z takes them back.", *notes]))


def _shapes(viewer: Viewer, canvas: Canvas, layer: Shapes | Points, value: int) -> Iterator[Shape]:
    origin, step = np.zeros(layer.ndim), np.eye(layer.ndim)[-1]
    pixel = np.linalg.norm(np.diff(on_canvas(viewer, canvas, layer, [origin, step]), axis=0))
    if isinstance(layer, Points):
        shown = zip(layer.data[layer.shown], layer.size[layer.shown], strict=True)
        parts = [("point", [point], size) for point, size in shown]
    else:
        parts = list(zip(layer.shape_type, layer.data, layer.edge_width, strict=True))
    for kind, vertices, width in parts:
        yield Shape(kind, on_canvas(viewer, canvas, layer, vertices), value, width * pixel)


def _read(editor: Editor, canvas: Canvas, path: Path) -> Drawing:
    orientation, work = editor.images.stated.orientation, editor.project.work
    if orientation != 1 and len(canvas.shape) == 2:  # ImageJ and QuPath show a photo as stored
        blank = np.zeros(canvas.shape, bool)
        stored = upright(Stack([blank], "YX", name=work.name, orientation=undoing(orientation)))
        drawing = read_drawing(path, stored)
        turned = upright(Stack([drawing.marks.dense(stored.shape)], "YX", orientation=orientation))
        return replace(drawing, marks=Marks.of(turned.pixels))
    # ImageJ numbers the planes of all channels, also of those that are other layers here.
    image, split = canvas.geometry, work.channels[0].pixels.channel
    shape = (*canvas.shape, split[1] if split else image.length("C"))
    image = replace(
        image.along(image.label_axes + "C", [np.broadcast_to(0, shape)]), name=work.name
    )
    # A selection without a plane goes on the one on show. QuPath means the first by that.
    at = canvas.from_viewer(editor.viewer, editor.viewer.dims.point)
    plane = {
        role: round(index * image.grid_in_file(role)[0] + image.grid_in_file(role)[1])
        for role, index in zip(image.label_axes[:-2], at, strict=False)
    }
    return read_drawing(path, image, None if "json" in path.suffix.lower() else plane)


def _matched(project: Project, legend: Legend) -> tuple[Classes, dict[int, int]]:
    """The classes with those of a file, and each of its values among them.

    A new name takes the place of "object" as long as nothing was painted with that.
    """
    classes, values = project.classes, {}
    is_unused = all(work.is_blank for work in project.images.values())
    spare = [one.value for one in classes.known.values() if one.name == "object"]
    spare *= "object" not in map(str.casefold, legend.names.values())
    for theirs, name in legend.names.items():
        named = [
            one.value for one in classes.known.values() if one.name.casefold() == name.casefold()
        ]
        if named or BACKGROUND.fullmatch(name):
            values[theirs] = named[0] if named else classes.background
        elif len(legend.names) == 1 and NUMBERED.fullmatch(name):  # it names no class
            values[theirs] = next(value for value in classes.known if value != classes.background)
        elif all(map(NUMBERED.fullmatch, legend.names.values())):
            classes, values[theirs] = classes.including([theirs]), theirs
        else:
            value = values[theirs] = spare.pop() if spare and is_unused else classes.free_value()
            colour = {"colour": legend.colours[theirs]} if theirs in legend.colours else {}
            classes = classes.including([value]).changed(value, name=name, **colour)
    return classes, values
