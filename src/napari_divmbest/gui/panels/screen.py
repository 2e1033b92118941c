"""The Qt widget in which napari draws its layers."""

from napari import Viewer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QMainWindow, QOpenGLWidget, QWidget


def find_screen(docked: QWidget) -> QOpenGLWidget | None:
    window = docked.parentWidget()
    while window is not None and not isinstance(window, QMainWindow):
        window = window.parentWidget()
    centre = window.centralWidget() if window is not None else None
    return centre.findChild(QOpenGLWidget) if centre is not None else None


class RemovalGuard(QObject):
    """Keeps napari 0.10 from crashing after a layer is removed.

    On removal it sends its queued OpenGL commands to whichever context is current, and after
    any repaint that is the one in which Qt composes the window. The guard stays with the
    viewer, because our layers may be removed after the widget has closed.
    """

    def __init__(self, viewer: Viewer, screen: QOpenGLWidget) -> None:
        super().__init__(screen)
        self._screen = screen
        viewer.layers.events.removing.connect(self._make_current)
        viewer.layers.events.end_batch.connect(self._make_current, position="first")

    def _make_current(self, _: object) -> None:
        self._screen.makeCurrent()


def guard_removals(viewer: Viewer, docked: QWidget) -> None:
    screen = find_screen(docked)
    if screen is not None and screen.findChild(RemovalGuard) is None:
        RemovalGuard(viewer, screen)
