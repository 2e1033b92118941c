"""`divmbest gui`: napari with the widget open."""

import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..io.project import SUFFIX
from . import PLUGIN

WIDGET = "Diverse Segmentation"
_WINDOW, _TITLE_BAR = (1440, 860), 30


def run(arguments: Namespace) -> int:
    """Open the viewer, and return when the user closes it."""
    if arguments.image and not arguments.image.exists():
        raise FileNotFoundError(f"{arguments.image} does not exist.")
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        raise ImportError('The window needs the app extra: pip install ".[app]" in the checkout.')
    # Without a screen Qt ends the process at once.
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise OSError("There is no screen to open napari on. `divmbest segment` needs none.")
    import napari

    viewer = open_viewer(arguments.image, sample=arguments.sample, axes=arguments.axes)
    napari.run()
    del viewer
    return 0


def show_widget(viewer: Any) -> Any:
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, WIDGET)
    dock.show()
    return widget


def open_viewer(
    image: Path | None = None, *, sample: str | None = None, axes: str | None = None
) -> Any:
    """`image` is an image file or a project; `sample` is "micrograph", "photo" or "nuclei"."""
    import napari
    from qtpy.QtCore import QSize
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer(show=False)
    try:
        widget = show_widget(viewer)
        if image is not None and Path(image).suffix == SUFFIX:
            widget.open_project(Path(image))
        elif image is not None:
            widget.editor.intake.open_file(Path(image), axes)
        if sample is not None:
            viewer.open_sample(PLUGIN, sample)
    except BaseException:
        viewer.close()
        raise
    window = widget.window()
    viewer.show()
    # At napari's first size, the docks leave little room for the image.
    room = window.screen().availableSize() - QSize(0, _TITLE_BAR)
    window.resize(window.size().expandedTo(QSize(*_WINDOW)).boundedTo(room))
    QApplication.processEvents()
    viewer.reset_view()
    return viewer
