"""The Results tab: the table, exports, the project, and applying the model to more images."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, QTimer, Signal
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QTableView

from ...io.finding import without_suffixes
from ...io.project import SUFFIX
from ...io.project.records import CLASSES, OBJECTS, Result
from ..applying import Applier
from ..editor import Editor
from ..results import Table, export_labels, export_table, tabulate
from ..saving import save_project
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
    opened = Signal(object)

    def __init__(self, editor: Editor, applier: Applier) -> None:
        super().__init__(editor)
        self.applier = applier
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
        self._listed: object = None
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
                    "Save the work on every image, with the classes and settings",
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
        editor.shown.connect(self.refresh)

    def showEvent(self, event: object) -> None:
        self._remeasure.start(0)

    @property
    def result(self) -> Result:
        result = self.project.work.accepted(self.layer.value)
        assert result is not None
        return result

    def refresh(self) -> None:
        canvas, work, accepts = self.editor.canvas, self.project.work, self.project.accepts
        results = [result for kind in (OBJECTS, CLASSES) if (result := work.accepted(kind))]
        listed = canvas, results, self.project.classes, work.name
        if listed == self._listed:
            return
        self._listed = listed
        kinds = [result.kind for result in results]
        newest = [one.after.kind for one in accepts[-1:] if one.after in results]
        chosen = next((kind for kind in (*newest, self.layer.value, *kinds) if kind in kinds), None)
        self.layer.offer([(result.name, result.kind) for result in results], chosen)
        self.full_resolution.setVisible(canvas is not None and canvas.level > 0)
        for button in self.exports:
            button.setEnabled(bool(results))
        self._show(Table([], []))
        self._remeasure.start(0)

    def _choose(self, _: object) -> None:
        self._remeasure.start(0)

    def _measure(self) -> None:
        def show(table: Table) -> None:
            if listed is self._listed:
                self._show(table)

        listed = self._listed
        if self.layer.value and self.editor.canvas and self.isVisible():
            tabulate(self.editor, self.result, show)

    def _show(self, table: Table) -> None:
        self.model.show(table)
        self.view.resizeColumnsToContents()

    def _suggest(self, ending: str) -> Path:
        """A file name beside the image."""
        work = self.project.work
        beside = next(iter(work.files), Path.cwd() / (work.name.replace("/", "_") or "project"))
        return beside.with_name(without_suffixes(beside).name + ending)

    def _export_table(self) -> None:
        if path := self.ask_where_to_save("Export the table", self._suggest(".csv"), "CSV (*.csv)"):
            export_table(self.editor, self.result, path)

    def _export(self) -> None:
        suggestion = self._suggest("_labels.tif")
        if path := self.ask_where_to_save("Export the labels", suggestion, "TIFF (*.tif *.tiff)"):
            export_labels(self.editor, self.result, path)

    def _save(self) -> None:
        pattern = f"DivMBest project (*{SUFFIX})"
        suggestion = self.editor.project_file or self._suggest(SUFFIX)
        if path := self.ask_where_to_save("Save the project", suggestion, pattern):
            save_project(self.editor, path)

    def _open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a project", "", f"Project (*{SUFFIX})")
        if path:
            self.opened.emit(Path(path))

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
