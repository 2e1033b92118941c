"""The samples and the project reader that napari.yaml names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari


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
    return _sample("nuclei")


def project_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read_project if isinstance(path, str) else None


def _read_project(path: str) -> list[Any]:
    """The widget makes a project's layers, so napari gets its sign for "none to add"."""
    from .app import show_widget

    if (viewer := napari.current_viewer()) is None:
        raise ValueError("A project needs a napari window to open in.")
    show_widget(viewer).open_project(Path(path))
    return [(None,)]
