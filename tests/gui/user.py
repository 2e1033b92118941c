"""Drives the widget as a person does: with the mouse, the keys and the buttons."""

import time
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from qtpy.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QOpenGLWidget, QPushButton

from napari_divmbest.gui.app import show_widget
from napari_divmbest.gui.panels.parts import Panel

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class User:
    def __init__(self, viewer):
        self.viewer = viewer
        self.open_widget()
        self.window = self.widget.window()
        self.canvas = self.window.findChild(QOpenGLWidget)

    def open_widget(self):
        self.widget = show_widget(self.viewer)
        self.editor = self.widget.editor
        self.project = self.editor.project

    def close_widget(self):
        self.viewer.window.remove_dock_widget(self.widget)
        self.widget.deleteLater()
        pause(1)

    def open(self, path):
        self.editor.attempt(lambda: self.editor.intake.open_file(path))
        self.wait()

    def wait(self, seconds=60):
        """Until the widget has nothing left to do."""
        deadline, idle = time.monotonic() + seconds, 0
        while idle < 2:
            pause(5)
            idle = 0 if self.widget.is_busy else idle + 1
            assert time.monotonic() < deadline, "the widget is still busy"

    @property
    def hint(self):
        return self.widget.banner.hint.text()

    @property
    def candidates(self):
        layers = [layer for layer in self.viewer.layers if layer.name.startswith("candidate ")]
        return sorted(layers, key=lambda layer: int(layer.name.split()[1].rstrip(":")))

    @property
    def labels(self):
        return np.stack([layer.data for layer in self.candidates])

    @property
    def shown(self):
        (layer,) = [layer for layer in self.candidates if layer.visible]
        return layer

    def button(self, text):
        buttons = [one for one in self.widget.findChildren(QPushButton) if one.text() == text]
        (button,) = [one for one in buttons if one.isVisible()] or buttons[:1]
        return button

    def press(self, button, wait=True):
        pause(5)
        button = self.button(button) if isinstance(button, str) else button
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT)
        if wait:
            self.wait()

    def segment(self):
        self.press("Segment")
        assert self.candidates, self.hint

    def choose(self, choice, text):
        self.wait()
        assert choice.findText(text) >= 0
        choice.setCurrentText(text)
        self.wait()

    def use_menu(self, button, text):
        self.wait()
        button.menu().aboutToShow.emit()
        (action,) = [action for action in button.menu().actions() if action.text() == text]
        action.trigger()
        self.wait()

    def choose_job(self, title):
        tabs = self.widget.tabs
        index = [tabs.tabText(index) for index in range(tabs.count())].index(title)
        QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(index).center())
        self.wait()

    def unfold(self, title):
        if not (fold := self.widget.drawers.folds[title]).isChecked():
            self.press(fold)

    def accept(self, how):
        self.choose(self.widget.keeping.accept_as, how)
        self.press("Accept")

    def add_folder(self, folder):
        self.choose_job("Run a folder")
        with patch.object(Panel, "ask_for_folder", return_value=folder):
            self.press("Add folder…")

    def run_folder(self, folder):
        self.add_folder(folder)
        self.press(self.widget.teaching.teach)

    @property
    def listed(self):
        """What the folder's list says of each image, from the top."""
        rows = self.widget.folder.rows
        return dict(rows.data(rows.index(row)).split("\n", 1) for row in range(rows.rowCount()))

    def go_to_listed(self, name):
        view, row = self.widget.folder.list, list(self.listed).index(name)
        view.scrollTo(index := view.model().index(row))
        QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())
        self.wait()

    def type_key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.canvas, key, modifier)
        self.wait()

    def undo(self):
        self.type_key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)

    @contextmanager
    def saving_to(self, path):
        with patch.object(Panel, "ask_where_to_save", return_value=path):
            yield

    def paint(self, value, *points, wait=True):
        """Click a class's Paint button, then drag through world points of the plane on show."""
        pause(5)
        self.press(self.widget.classes.rows[value].paint, wait=False)
        self.drag(*points, wait=wait)

    def drag(self, *points, wait=True):
        pause(1)
        camera = self.viewer.scene.camera
        middle = np.array([self.canvas.height(), self.canvas.width()]) / 2
        spots = (np.array(points) - camera.center[-2:]) * camera.zoom + middle
        self._mouse(QEvent.Type.MouseButtonPress, spots[0], LEFT, LEFT)
        for spot in spots[1:]:
            pause(20)  # napari drops moves that come too close together
            self._mouse(QEvent.Type.MouseMove, spot, NO_BUTTON, LEFT)
        pause(20 * (len(spots) > 1))
        self._mouse(QEvent.Type.MouseButtonRelease, spots[-1], LEFT, NO_BUTTON)
        if wait:
            self.wait()

    def _mouse(self, kind, spot, button, buttons):
        here = QPointF(spot[1], spot[0])
        modifiers = Qt.KeyboardModifier.NoModifier
        event = QMouseEvent(kind, here, self.canvas.mapToGlobal(here), button, buttons, modifiers)
        QApplication.sendEvent(self.canvas, event)
