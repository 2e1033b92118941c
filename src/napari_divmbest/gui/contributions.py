"""The samples and the project reader that napari.yaml names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QTimer


def _sample(name: str) -> list[tuple[Any, dict[str, Any], str]]:
    from .. import samples
    from .layers import class_colormap
    from .session import Session

    image, scribbles = getattr(samples, name)()
    session = Session()
    for value in sorted({*scribbles[scribbles > 2].tolist()}):
        session.add_class(value)
    colormap = class_colormap(session.colours(background=True), "white")
    return [
        (image, {"name": name}, "image"),
        (scribbles, {"name": "scribbles", "colormap": colormap, "opacity": 0.9}, "labels"),
    ]


def micrograph() -> list[tuple[Any, dict[str, Any], str]]:
    return _sample("micrograph")


def photo() -> list[tuple[Any, dict[str, Any], str]]:
    return _sample("photo")


def project_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read_project if isinstance(path, str) else None


def _read_project(path: str) -> list[Any]:
    from .app import show_widget
    from .reopening import project_layers

    layers = project_layers(Path(path))
    if (viewer := napari.current_viewer()) is not None:
        QTimer.singleShot(0, lambda: show_widget(viewer))
    return layers
