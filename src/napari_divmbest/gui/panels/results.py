"""The Results drawer: the accepted labels' table and exports, and applying the model further."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QLineEdit, QSizePolicy

from ...io import LABEL_FORMATS
from ...io.project.records import CLASSES, OBJECTS, Result, Work
from ..applying import Applier
from ..editor import Editor
from ..exporting import export_labels, labels_to_export
from ..results import HeadedTable, export_table, tabulate
from ..saving import name_beside_image
from ..state.review import accepted_of
from .objects_table import TableView
from .parts import Choice, Panel, add, captioned, label, row


def ask_for_table(panel: Panel) -> Path | None:
    suggestion = name_beside_image(panel.project.work, ".csv")
    return panel.ask_where_to_save("Export the table", suggestion, "CSV (*.csv)")


def ask_for_labels(panel: Panel) -> Path | None:
    patterns = ";;".join(f"{text} (*{ending})" for ending, text in LABEL_FORMATS.items())
    suggestion = name_beside_image(panel.project.work, "_labels.tif")
    return panel.ask_where_to_save("Export the labels", suggestion, patterns)


def can_export_labels(work: Work) -> bool:
    """Accepted ones, or else the classes of the candidate on show."""
    return bool(accepted_of(work) or (work.candidates and not work.candidates.objects))


class ResultsPanel(Panel):
    def __init__(self, editor: Editor, applier: Applier) -> None:
        super().__init__(editor)
        self.applier = applier
        self.layer = Choice("The accepted labels to measure and export")
        self.layer.setPlaceholderText("nothing accepted yet")
        self.layer.chosen.connect(self._choose)
        self.view = TableView()
        self.model = self.view.sheet
        self._listed: object = None
        self._remeasure = QTimer(self)
        self._remeasure.setSingleShot(True)
        self._remeasure.timeout.connect(self._measure)
        self.full_resolution = QCheckBox("The whole image at full resolution")
        self.full_resolution.setToolTip("Otherwise it is segmented at the level that you work at")
        self.cluster = QLineEdit()
        self.cluster.setPlaceholderText("none: use this computer")
        self.cluster.setToolTip(
            "A Dask scheduler, as tcp://HOST:8786. Its workers must see files at the same paths."
        )
        self.cluster.textChanged.connect(partial(setattr, applier, "cluster"))
        self.exports = [
            self.button("Export table…", "Write the table as CSV", self._export_table),
            self.button(
                "Export labels…",
                "Write the labels as TIFF, ROIs or another format",
                self.export_labels,
            ),
        ]
        add(
            self.column,
            captioned("Labels", self.layer),
            self.view,
            row(*self.exports),
            label("Apply the candidate on show to", name="heading"),
            row(
                self.button(
                    "Whole image…",
                    "Segment every pixel and time point, block by block, into OME-Zarr",
                    self._apply_to_image,
                ),
                self.button("Save model…", "For the command divmbest apply", self._save_model),
            ),
            self.full_resolution,
            captioned("Cluster", self.cluster),
        )
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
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
        self.exports[0].setEnabled(bool(results))
        self.exports[1].setEnabled(can_export_labels(work))
        listed = canvas, results, self.project.classes, work.name
        if listed == self._listed:
            return
        self._listed = listed
        kinds = [result.kind for result in results]
        newest = [one.after.kind for one in accepts[-1:] if one.after in results]
        chosen = next((kind for kind in (*newest, self.layer.value, *kinds) if kind in kinds), None)
        self.layer.offer([(result.name, result.kind) for result in results], chosen)
        self.full_resolution.setVisible(canvas is not None and canvas.level > 0)
        self.view.show_table(HeadedTable([], {}))
        self._remeasure.start(0)

    def _choose(self, _: object) -> None:
        self._remeasure.start(0)

    def _measure(self) -> None:
        def show(table: HeadedTable) -> None:
            if listed is self._listed:
                self.view.show_table(table)

        listed = self._listed
        if self.layer.value and self.editor.canvas and self.isVisible():
            tabulate(self.editor, self.result, show)

    def _suggest(self, ending: str) -> Path:
        return name_beside_image(self.project.work, ending)

    def _export_table(self) -> None:
        if path := ask_for_table(self):
            export_table(self.editor, self.result, path)

    def export_labels(self) -> None:
        labels, legend = labels_to_export(
            self.project, self.project.work.accepted(self.layer.value)
        )
        if path := ask_for_labels(self):
            export_labels(self.editor, labels, legend, path)

    def _apply_to_image(self) -> None:
        self.applier.need_model()
        suggestion = self._suggest("_labels.ome.zarr")
        if path := self.ask_where_to_save("Write the labels to", suggestion, "OME-Zarr (*.zarr)"):
            self.applier.apply_to_image(path, full_resolution=self.full_resolution.isChecked())

    def _save_model(self) -> None:
        self.applier.need_model()
        if path := self.ask_where_to_save("Save the model", self._suggest(".npz"), "Model (*.npz)"):
            self.applier.save_model(path)
