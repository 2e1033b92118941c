"""Writing labels for other programs, so that they lie on the image's file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..arrays import Array
from ..io import Legend, write_labels
from ..io.images import upright
from ..io.labels import CUTOUT, label_format
from ..io.project.records import OBJECTS, Result
from ..segmentation.stack import Stack
from .editor import Editor
from .saving import check_output
from .state.accepting import classes_on_show
from .state.classes import Classes
from .state.project import Project

_OUTLINES = (".zip", ".geojson")
# The EXIF orientations that do not undo themselves.
_UNDOING = {6: 8, 8: 6}


def legend_of_classes(classes: Classes) -> Legend:
    """For labels whose background is 0."""
    known = classes.known.values()
    names = {one.value * (one.value != classes.background): one.name for one in known}
    return Legend(names, classes.colours(background=False))


def legend_of_objects(classes: Classes, values: Mapping[int, int]) -> Legend:
    """`values` has the class of each object's number."""
    known = {n: classes.known[value] for n, value in values.items() if value in classes.known}
    names = {number: one.name for number, one in known.items()}
    return Legend(names, {number: one.colour for number, one in known.items()}, are_objects=True)


def labels_to_export(project: Project, result: Result | None) -> tuple[Array, Legend]:
    """Accepted labels as they now are, or else the candidate on show with its corrections."""
    classes = project.classes
    if result is None:
        labels, _ = classes_on_show(project.work, classes.background, project.label_dtype)
        return labels, legend_of_classes(classes)
    values = {number: known.value for number, known in result.objects.items()}
    legend = legend_of_objects(classes, values) if result.kind == OBJECTS else None
    return result.grid.view(result.labels.array), legend or legend_of_classes(classes)


def export_labels(editor: Editor, labels: Array, legend: Legend, path: Path) -> None:
    """`labels` cover the canvas. The user has agreed to replace whatever is at `path`."""
    canvas, ending = editor.images.require_canvas(), label_format(path)
    check_output(editor, path)
    orientation, name = editor.images.stated.orientation, editor.project.work.name
    if legend.are_objects and ending not in _OUTLINES:
        legend = replace(legend, colours={})  # in their class's colour, touching ones would merge

    def write(_: object) -> None:
        like, pixels = replace(canvas.geometry, name=name), labels
        if ending == CUTOUT:
            like = replace(canvas.image(), name=name)
        elif ending in _OUTLINES and orientation != 1 and labels.ndim == 2:
            # ImageJ and QuPath show a photo as it is stored.
            like = upright(Stack([labels], "YX", name=name, orientation=undoing(orientation)))
            pixels = like.pixels
        write_labels(path, pixels, like, legend=legend, overwrite=True, curated=True)

    editor.chores.start("Exporting", write, lambda _: editor.say(f"Wrote {path.name}."))


def undoing(orientation: int) -> int:
    """The EXIF orientation that turns an upright photo back."""
    return _UNDOING.get(orientation, orientation)
