"""The Tracks layer of the objects on show."""

import numpy as np
from napari.layers import Tracks
from qtpy.QtCore import QObject

from .editor import Editor
from .layers import add_layer, layer_options
from .results import pixel_centres


class TracksLayer(QObject):
    """It only shows the table, and so is remade whenever that changes."""

    def __init__(self, editor: Editor, parent: QObject) -> None:
        super().__init__(parent)
        self.editor = editor
        self._layer: Tracks | None = None
        self._drawn: object = None
        self._canvas: object = None
        editor.shown.connect(self.follow)

    def follow(self) -> None:
        editor, tally, canvas = self.editor, self.editor.counter.tally, self.editor.canvas
        # napari takes a Tracks layer's first axis for time.
        is_due = editor.is_open and tally and tally.is_series and canvas and canvas.axes[0] == 0
        if not is_due or canvas != self._canvas:
            self._remove()
        if not (is_due and tally and canvas and tally.is_measured) or tally.kept is self._drawn:
            return
        from ..objects.tracking import for_napari

        table, self._drawn, self._canvas = tally.rows(), tally.kept, canvas
        if not len(table["label"]):
            self._remove()
            return
        places = np.zeros((len(table["label"]), len(canvas.kept)))
        places[:, canvas.axes] = pixel_centres(canvas, table)
        data, graph = for_napari(table, places)
        if self._layer is not None and self._layer in editor.viewer.layers:
            self._layer.data, self._layer.graph = data, graph
        else:
            self._layer = Tracks(
                data, graph=graph, name="tracks", **layer_options(canvas.placement)
            )
            add_layer(editor.viewer, self._layer, under=editor.top_layer())

    def _remove(self) -> None:
        layer, self._layer, self._drawn = self._layer, None, None
        if layer is not None and layer in self.editor.viewer.layers:
            self.editor.viewer.layers.remove(layer)
