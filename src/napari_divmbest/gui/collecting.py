"""Keeping Python's garbage collector from holding the window."""

import gc
from typing import Any
from weakref import WeakSet

import numpy as np
from napari import Viewer
from napari.layers import Image
from qtpy.QtCore import QObject


class Freezer(QObject):
    """Has the collector pass over the objects that exist now: napari's and its libraries'.

    Going through them takes 0.2 s, in which no thread runs, and napari has that done whenever a
    layer is removed. This ends when the window or one of its present layers goes, to free that.
    """

    def __init__(self, viewer: Viewer, window: QObject) -> None:
        super().__init__(window)
        self._layers = WeakSet(viewer.layers)
        Image(np.eye(2))  # The first layer loads further libraries, in another 0.15 s.
        gc.collect()
        gc.freeze()
        viewer.layers.events.removing.connect(self._on_removing)
        window.destroyed.connect(lambda: gc.unfreeze())

    def _on_removing(self, event: Any) -> None:
        if event.source[event.index] in self._layers:
            gc.unfreeze()
