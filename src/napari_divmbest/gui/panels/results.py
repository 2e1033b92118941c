"""The Results tab: the table, exports, the project, and applying the model to more images."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QTableView

from ...io.finding import without_suffixes
from ...io.project import SUFFIX
from ..accepting import Acceptance
from ..applying import Applier
from ..layers import CLASSES, OBJECTS
from ..opening import PLUGIN, file_of
from ..results import Table, export_labels, export_table, tabulate
from ..saving import save_project
from ..workspace import Workspace
from .parts import Choice, Panel, add, captioned, label, row

if TYPE_CHECKING:
    from ...segmentation import Model


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table([], [])

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def rowCount(self, parent: object = None) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: object = None) -> int:
        return len(self.table.header)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        cell = self.table.rows[index.row()][index.column()]
        if isinstance(cell, float):
            return f"{cell:.4g}" if abs(cell) < 1e3 else f"{cell:,.0f}"
        return str(cell)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.table.header[section] if is_title else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        backwards = order == Qt.SortOrder.DescendingOrder
        rows = sorted(self.table.rows, key=lambda cells: cells[column], reverse=backwards)
        self.show(Table(self.table.header, rows))


class ResultsPanel(Panel):
    def __init__(self, workspace: Workspace, acceptance: Acceptance, applier: Applier) -> None:
        super().__init__(workspace)
        self.acceptance, self.applier = acceptance, applier
        self.layer = Choice("The accepted labels to measure and export")
        self.layer.setPlaceholderText("nothing accepted yet")
        self.layer.chosen.connect(self._choose)
        self.model = TableModel()
        self.view = QTableView()
        self.view.setModel(self.model)
        self.view.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.view.setSortingEnabled(True)
        self.view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.view.setShowGrid(False)
        if (numbers := self.view.verticalHeader()) is not None:
            numbers.hide()
            numbers.setDefaultSectionSize(20)
        self._watched: Any = None
        self._remeasure = QTimer(self)
        self._remeasure.setSingleShot(True)
        self._remeasure.timeout.connect(self._measure)
        self.full_resolution = QCheckBox("The whole image at full resolution")
        self.full_resolution.setToolTip("Otherwise it is segmented at the level that you work at")
        self.cluster = QLineEdit()
        self.cluster.setPlaceholderText("none, or tcp://HOST:8786")
        self.cluster.setToolTip(
            "The address of a Dask scheduler. Its workers must see the files at the same paths."
        )
        self.cluster.textChanged.connect(partial(setattr, applier, "cluster"))
        self.exports = [
            self.button("Export table…", "Write the table as CSV", self._export_table),
            self.button(
                "Export labels…", "Write the labels as TIFF, with their pixel size", self._export
            ),
        ]
        add(
            self.column,
            captioned("Labels", self.layer),
            self.view,
            row(*self.exports),
            label("Project", name="heading"),
            row(
                self.button(
                    "Save project…",
                    "Save the strokes, classes, settings, mixes and accepted labels",
                    self._save,
                ),
                self.button("Open project…", "You can also drag one into the window", self._open),
            ),
            label("Apply the candidate on show to", name="heading"),
            row(
                self.button(
                    "Whole image…",
                    "Segment every pixel and time point, block by block, into OME-Zarr",
                    self._apply_to_image,
                ),
                self.button(
                    "A folder…",
                    "Segment every image in a folder or plate",
                    partial(applier.with_portable_model, self._apply_to_folder),
                ),
                self.button("Save model…", "For the command divmbest apply", self._save_model),
            ),
            self.full_resolution,
            captioned("Cluster", self.cluster),
        )
        workspace.layers_changed.connect(self.refresh)
        acceptance.accepted.connect(self.refresh)

    def showEvent(self, event: object) -> None:
        self.refresh()

    def refresh(self) -> None:
        canvas, layers = self.workspace.canvas, self.acceptance.layers()
        self.full_resolution.setVisible(canvas is not None and canvas.level > 0)
        self.layer.offer([(layer.name, layer) for layer in layers], layers[0] if layers else None)
        for button in self.exports:
            button.setEnabled(bool(layers))
        if self._watched is not None:
            self._watched.events.disconnect(self._measure_soon)
        self._watched = self.layer.value
        if self._watched is not None:
            for emitter in (self._watched.events.paint, self._watched.events.set_data):
                emitter.connect(self._measure_soon)
        self._remeasure.start(0)

    def _choose(self, layer: object) -> None:
        self.acceptance.latest = CLASSES if layer is self.acceptance.layer(CLASSES) else OBJECTS
        self.refresh()

    def _measure_soon(self, _: object) -> None:
        self._remeasure.start(300)

    def _measure(self) -> None:
        self.workspace.sync()
        if self.layer.value is None or self.workspace.canvas is None:
            self._show(Table([], []))
        elif self.isVisible():
            tabulate(self.workspace, self.layer.value, self._show)

    def _show(self, table: Table) -> None:
        self.model.show(table)
        self.view.resizeColumnsToContents()

    def _suggest(self, ending: str) -> Path:
        """A file name beside the image."""
        image = self.workspace.need_canvas().source.layers[0]
        file = file_of(image)
        beside = file[0] if file else Path.cwd() / image.name.replace("/", "_")
        return beside.with_name(without_suffixes(beside).name + ending)

    def _export_table(self) -> None:
        if path := self.ask_where_to_save("Export the table", self._suggest(".csv"), "CSV (*.csv)"):
            export_table(self.workspace, self.layer.value, path)

    def _export(self) -> None:
        suggestion = self._suggest("_labels.tif")
        if path := self.ask_where_to_save("Export the labels", suggestion, "TIFF (*.tif *.tiff)"):
            export_labels(self.workspace, self.layer.value, path)

    def _save(self) -> None:
        pattern = f"DivMBest project (*{SUFFIX})"
        if path := self.ask_where_to_save("Save the project", self._suggest(SUFFIX), pattern):
            if path.suffix != SUFFIX:
                raise ValueError(f"A project's name must end in {SUFFIX}.")
            save_project(self.workspace, self.acceptance.layers(), path)

    def _open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a project", "", f"Project (*{SUFFIX})")
        if path:
            self.workspace.viewer.open(path, plugin=PLUGIN)

    def _apply_to_image(self) -> None:
        self.applier.need_model()
        suggestion = self._suggest("_labels.ome.zarr")
        if path := self.ask_where_to_save("Write the labels to", suggestion, "OME-Zarr (*.zarr)"):
            self.applier.apply_to_image(path, full_resolution=self.full_resolution.isChecked())

    def _apply_to_folder(self, model: "Model") -> None:
        images = self.ask_for_folder("The folder or plate to segment", self._suggest(SUFFIX).parent)
        if images and (parent := self.ask_for_folder("Where to put its labels", images.parent)):
            self.applier.apply_to_folder(model, images, parent)

    def _save_model(self) -> None:
        self.applier.need_model()
        if path := self.ask_where_to_save("Save the model", self._suggest(".npz"), "Model (*.npz)"):
            self.applier.save_model(path)
