"""The samples and the readers that napari.yaml names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from ..errors import USER_ERRORS

_NO_LAYERS = [(None,)]  # napari's sign that a reader has none for it to add


def _sample(name: str) -> list[tuple[Any, dict[str, Any], str]]:
    from .. import samples
    from .layers import class_colormap
    from .state.classes import Classes

    image, scribbles = getattr(samples, name)()
    classes = Classes().including(set(scribbles[scribbles > 0].tolist()))
    colormap = class_colormap(classes.colours(background=True), "white")
    return [
        (image, {"name": name}, "image"),
        (scribbles, {"name": "scribbles", "colormap": colormap, "opacity": 0.9}, "labels"),
    ]


def micrograph() -> list[tuple[Any, dict[str, Any], str]]:
    return _sample("micrograph")


def photo() -> list[tuple[Any, dict[str, Any], str]]:
    return _sample("photo")


def nuclei() -> list[tuple[Any, dict[str, Any], str]]:
    editor = _open_editor()
    if editor and all(work.is_blank for work in editor.project.images.values()):
        editor.project.change_settings(objects=True)  # the job that it is a sample of
    return _sample("nuclei")


def project_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read_project if isinstance(path, str) else None


def _read_project(path: str) -> list[Any]:
    from .app import show_widget

    if (viewer := napari.current_viewer()) is None:
        raise ValueError("A project needs a napari window to open in.")
    widget = show_widget(viewer)
    widget.editor.attempt(lambda: widget.open_project(Path(path)))
    return _NO_LAYERS


def image_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    """Of files that are opened as a stack, it takes those that hold one image together."""
    from ..io import is_image, list_images

    first, *others = (Path(one).resolve() for one in ([path] if isinstance(path, str) else path))
    if not is_image(first) or (others and not {*others} <= {*list_images(first)[0].files}):
        return None
    return lambda _: _read_image(first)


def _read_image(path: Path) -> list[Any]:
    from napari.utils.notifications import show_error, show_warning

    from .file_images import FileImage
    from .opening import read_layers
    from .runner import as_sentence

    if (editor := _open_editor()) is not None:
        if not editor.intake.shows_series_of(path):
            editor.attempt(lambda: editor.intake.open_file(path))
        return _NO_LAYERS
    try:
        image = FileImage.read(path)
    except USER_ERRORS as error:  # napari would show only that the reader failed
        if napari.current_viewer() is None:
            raise
        show_error(as_sentence(error))
        return _NO_LAYERS
    first = (
        f"This is {image.stack.name}, one of {image.among}: Diverse Segmentation lists them all."
    )
    for note in filter(None, [first * (image.among > 1), image.stack.doubt, *image.stack.notes]):
        show_warning(note)
    return [layer for layer, _ in read_layers(image)]


def drawing_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read_drawing if isinstance(path, str) else None


def _read_drawing(path: str) -> list[Any]:
    from .app import show_widget
    from .importing import add_from_file

    if (viewer := napari.current_viewer()) is None:
        raise ValueError("Strokes need a napari window with their image.")
    editor = show_widget(viewer).editor
    editor.attempt(lambda: add_from_file(editor, Path(path)))
    return _NO_LAYERS


def _open_editor() -> Any:
    """That of the widget, if it is open in the current viewer."""
    from .editor import Editor

    viewer = napari.current_viewer()
    editor = viewer and viewer.window._qt_window.findChild(Editor)
    return editor if editor and editor.is_open else None
