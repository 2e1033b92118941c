"""The last step of counting: the count, the table, and their export."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtWidgets import QSizePolicy, QWidget

from ...arrays import Array
from ...objects import measuring
from ..accepting import AcceptAs, can_accept, undo
from ..results import HeadedTable, export_shown_objects, export_shown_table
from .objects_editing import EditStep
from .objects_filter import FilterStep
from .objects_table import TableView
from .parts import add, label, row
from .results import ask_for_labels, ask_for_table
from .steps import Step


class MeasureStep(Step):
    def __init__(
        self, editing: EditStep, filters: FilterStep, accept: Callable[[AcceptAs], object]
    ) -> None:
        super().__init__(editor := editing.editor, "Measure")
        self.filters, self.view = filters, TableView()
        self._listed: tuple[object, ...] = (None,)
        self._chosen: tuple[int, int | None] = 0, None
        self.count = label(name="total")
        self.count.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.export_table = self.button(
            "Export table…", "Write a row for each object, as CSV", self._export_table
        )
        self.export_labels = self.button(
            "Export labels…", "Write these objects as a TIFF, ROIs or more", self._export_labels
        )
        self.accept = self.button(
            "Accept all",
            "Keep these objects in a layer, whatever later strokes give",
            partial(accept, AcceptAs.INSTANCES),
        )
        self.undo = self.button("Undo", "Take back the last accept", partial(undo, editor))
        self.heading.addWidget(self.count, 1)
        finishing = row(self.export_table, self.export_labels, self.accept, self.undo)
        add(self.column, self.view, finishing)
        filters.previewed.connect(lambda preview: self._show_count(*preview))
        self.view.picked.connect(lambda one: editor.attempt(partial(editing.go_to, one)))
        editing.chosen.connect(self._select)
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        if not self.isVisible():
            return
        counter, tally = self.editor.counter, self.editor.counter.tally
        is_ready = tally is not None and can_accept(self.editor)
        self.accept.setEnabled(is_ready)
        self.undo.setEnabled(bool(self.project.accepts))
        for button in (self.export_table, self.export_labels):
            button.setEnabled(is_ready and tally is not None and tally.is_measured)
        if tally is None or tally.measured is None or counter.scene is None:
            known = f"{tally.counted(tally.count())}, " if tally and counter.is_settled else ""
            self.count.setText(f"{known}measuring…" if tally and counter.scene else "")
            self.view.show_table(HeadedTable([], {}))
            self._listed = (None,)
            return
        if self.filters.histogram.held is None:
            self._show_count(tally.measured.table, tally.kept)
        listed = tally.kept, self.project.classes
        if listed[0] is not self._listed[0] or listed[1:] != self._listed[1:]:
            self._listed, rows = listed, tally.rows()
            hidden = ("track",) if np.diff(rows["class"]).any() else ("track", "class", "inside")
            self.view.show_table(HeadedTable.of(rows, counter.scene, self.project.classes), hidden)
            self.view.select(*self._chosen)

    def due(self) -> QWidget:
        return self.export_table

    def _show_count(self, table: measuring.Table, kept: Array) -> None:
        numbers, tally = table.get("track", table["label"]), self.editor.counter.tally
        count, every = (int(np.count_nonzero(np.bincount(one))) for one in (numbers[kept], numbers))
        if tally is None or (canvas := self.editor.canvas) is None:
            return
        text = tally.counted(count) + f" of {every:,}" * (count < every)
        if "time" in table and self.editor.viewer.dims.ndim >= len(canvas.kept):
            now = canvas.from_viewer(self.editor.viewer, self.editor.viewer.dims.point)[0]
            here = kept & (table["time"] == round(now) + canvas.corner[0])
            text += f", {np.count_nonzero(here):,} here"
        self.count.setText(text)

    def _select(self, number: int, time: int | None) -> None:
        self._chosen = number, time
        self.view.select(number, time)

    def _export_table(self) -> None:
        if path := ask_for_table(self):
            export_shown_table(self.editor, path)

    def _export_labels(self) -> None:
        if path := ask_for_labels(self):
            export_shown_objects(self.editor, path)
