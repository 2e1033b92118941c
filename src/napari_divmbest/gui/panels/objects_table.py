"""A table of measurements that stays quick however many rows it has."""

from collections.abc import Collection
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QSizePolicy, QTableView

from ...arrays import Array
from ..results import HeadedTable

_EXPLAINED = {
    "agreement": "How well the other candidates agree on it, from 0 to 1. What you edited has 1.",
    "inside": "The object of another class that surrounds it, or 0",
    "parent": "The track that it divided from, or 0",
    "diameter": "That of a disc or ball of the same size",
    "roundness": "About 1 for a disc, and less for anything else",
}


def number_text(number: float) -> str:
    if np.isnan(number):
        return ""
    return f"{number:.4g}" if abs(number) < 1e3 else f"{number:,.0f}"


class TableModel(QAbstractTableModel):
    """`order` lists the table's rows as they are shown."""

    def __init__(self) -> None:
        super().__init__()
        self._sorted_by = "label", False
        self.show(HeadedTable([], {}))

    def show(self, table: HeadedTable) -> None:
        self.beginResetModel()
        self.table, self._names = table, list(table.columns)
        name, backwards = self._sorted_by
        keys = table.columns.get(name, table.columns.get("label", np.empty(0)))
        self.order: Array = np.argsort(keys, kind="stable")[:: -1 if backwards else 1]
        self.endResetModel()

    def rowCount(self, parent: object = None) -> int:
        return len(self.order)

    def columnCount(self, parent: object = None) -> int:
        return len(self._names)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        cell = self.table.columns[self._names[index.column()]][self.order[index.row()]]
        if isinstance(cell, np.bool_):
            return "yes" if cell else "no"
        return number_text(cell) if isinstance(cell, float) else str(cell)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.ToolTipRole:
            return _EXPLAINED.get(self._names[section])
        return self.table.header[section] if role == Qt.ItemDataRole.DisplayRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._names):
            self._sorted_by = self._names[column], order == Qt.SortOrder.DescendingOrder
            self.show(self.table)


class TableView(QTableView):
    """`picked` gives the columns of the one row that the user went to."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.sheet = TableModel()
        self.setModel(self.sheet)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setMinimumHeight(24)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        if (numbers := self.verticalHeader()) is not None:
            numbers.hide()
            numbers.setDefaultSectionSize(20)
        if (titles := self.horizontalHeader()) is not None:
            titles.setHighlightSections(False)
            titles.setResizeContentsPrecision(5)  # rows
        self.clicked.connect(self._pick)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def show_table(self, table: HeadedTable, hidden: Collection[str] = ()) -> None:
        is_new = table.header != self.sheet.table.header
        self.sheet.show(table)
        for index, name in enumerate(table.columns):
            self.setColumnHidden(index, name in hidden)
        if is_new:
            self.resizeColumnsToContents()

    def select(self, number: int, time: int | None) -> None:
        """The row of that object, or none."""
        columns, order = self.sheet.table.columns, self.sheet.order
        found = (columns.get("label", order) == number) & (columns.get("time", time) == time)
        self.clearSelection()
        for row in np.flatnonzero(found[order])[:1].tolist():
            self.selectRow(row)
            self.scrollTo(self.currentIndex(), QTableView.ScrollHint.PositionAtCenter)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """The arrows go from object to object. Other keys are napari's and the widget's."""
        if event is not None and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            super().keyPressEvent(event)
            self._pick(self.currentIndex())
        elif event is not None:
            event.ignore()

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid():
            row = self.sheet.order[index.row() : index.row() + 1]
            self.picked.emit({name: one[row] for name, one in self.sheet.table.columns.items()})
