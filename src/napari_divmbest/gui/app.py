"""`divmbest gui`: napari with the widget open."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication

from ..io.project import SUFFIX
from .opening import PLUGIN, open_image

WIDGET = "Diverse Segmentation"
_WINDOW = QSize(1440, 860)
_TITLE_BAR = 30


def show_widget(viewer: napari.Viewer) -> Any:
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, WIDGET)
    dock.show()
    return widget


def open_viewer(
    image: Path | None = None, *, sample: str | None = None, axes: str | None = None
) -> napari.Viewer:
    """`image` is an image file or a project; `sample` is "micrograph" or "photo"."""
    viewer = napari.Viewer(show=False)
    try:
        if image is not None and Path(image).suffix == SUFFIX:
            viewer.open(image, plugin=PLUGIN)
        elif image is not None:
            open_image(viewer, Path(image), axes)
        if sample is not None:
            viewer.open_sample(PLUGIN, sample)
    except BaseException:
        viewer.close()
        raise
    window = show_widget(viewer).window()
    viewer.show()
    # At napari's first size, the docks leave little room for the image.
    room = window.screen().availableSize() - QSize(0, _TITLE_BAR)
    window.resize(window.size().expandedTo(_WINDOW).boundedTo(room))
    QApplication.processEvents()
    viewer.reset_view()
    return viewer


def launch(
    image: Path | None = None, *, sample: str | None = None, axes: str | None = None
) -> None:
    """Open the viewer, and return when the user closes it."""
    viewer = open_viewer(image, sample=sample, axes=axes)
    napari.run()
    del viewer
