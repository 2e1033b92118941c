"""Filtering objects by a column, over its histogram."""

from contextlib import suppress
from functools import partial

import numpy as np
from qtpy.QtCore import QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter
from qtpy.QtWidgets import QLineEdit, QWidget

from ...arrays import Array
from ...objects.filters import Filter, passing
from ..editor import Editor
from .objects_table import number_text
from .parts import Choice, add, row
from .steps import Step

_BINS, _MARGIN = 48, 6
_EDGE = "on edge"
_NO_MEASUREMENTS = ("label", "track", "parent", _EDGE)


class Histogram(QWidget):
    """A drag moves the nearer limit. At the very end of the bars, it is no limit."""

    dragged = Signal()
    released = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(44)
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.accent = QColor()
        self.limits: list[float | None] = [None, None]
        self.held: int | None = None
        self.show_values(np.empty(0))

    def show_values(self, values: Array) -> None:
        self._counts, self._edges = np.histogram(values[np.isfinite(values)].astype(float), _BINS)
        self.update()

    def _x(self, value: float) -> float:
        return float(np.interp(value, self._edges[[0, -1]], (_MARGIN, self.width() - _MARGIN)))

    def _handles(self) -> list[float]:
        pairs = zip(self.limits, self._edges[[0, -1]], strict=True)
        return [self._x(end if limit is None else limit) for limit, end in pairs]

    def paintEvent(self, event: object) -> None:
        painter, text = QPainter(self), self.palette().windowText().color()
        floor, faint = self.height() - self.fontMetrics().height(), QColor(text)
        faint.setAlpha(18)
        painter.fillRect(0, 0, self.width(), floor, faint)
        if not self._counts.any():
            return
        faint.setAlpha(70)
        left, right = self._handles()
        # Square roots, so that a lone outlier shows beside thousands of others.
        heights = np.sqrt(self._counts / self._counts.max()) * (floor - 2)
        for start, stop, height in zip(self._edges, self._edges[1:], heights, strict=False):
            bar = QRectF(self._x(start), floor - height, self._x(stop) - self._x(start) - 1, height)
            painter.fillRect(bar, faint)
            painter.fillRect(bar & QRectF(left, 0, right - left, floor), self.accent)
        for x in left, right:
            painter.fillRect(QRectF(x - 0.5, 0, 1, floor), text)
            painter.fillRect(QRectF(x - 3, floor / 2 - 7, 6, 14), text)
        faint.setAlpha(170)
        painter.setPen(faint)
        flags, below = Qt.AlignmentFlag, QRectF(2, floor, self.width() - 4, self.height() - floor)
        painter.drawText(below, flags.AlignLeft, number_text(self._edges[0]))
        painter.drawText(below, flags.AlignHCenter, "drag in from an end to leave some out")
        painter.drawText(below, flags.AlignRight, number_text(self._edges[-1]))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and self._counts.any():
            self.held = int(event.position().x() > np.mean(self._handles()))
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self.held is None:
            return
        ends = self._edges[[0, -1]]
        value = np.interp(event.position().x(), (_MARGIN, self.width() - _MARGIN), ends)
        limit = None
        if value != ends[self.held]:
            limit = float(round(value, 2 - int(np.floor(np.log10(ends[1] - ends[0])))))
            if (other := self.limits[1 - self.held]) is not None:
                limit = (min, max)[self.held](limit, other)
        self.limits[self.held] = limit
        self.update()
        self.dragged.emit()

    def mouseReleaseEvent(self, event: object) -> None:
        if self.held is not None:
            self.held = None
            self.released.emit()


class FilterStep(Step):
    """While a limit is dragged, `previewed` says which rows would stay."""

    previewed = Signal(object)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor, "Filter")
        self._name = "size"
        self._shown: object = None
        self.choice = Choice("The measurement to filter by. Those that have a filter are marked.")
        self.choice.chosen.connect(self._choose)
        self.boxes = [QLineEdit(), QLineEdit()]
        for side, (box, text) in enumerate(zip(self.boxes, ("from", "to"), strict=True)):
            box.setPlaceholderText(text)
            box.setFixedWidth(56)
            box.editingFinished.connect(partial(self._on_typed, side))
        self.histogram = Histogram()
        self.histogram.dragged.connect(self._on_drag)
        self.histogram.released.connect(lambda: editor.attempt(self._apply))
        self.edge = self.tick_box(
            "Leave out those on the edge",
            "The edge cuts them, so they are too small",
            self._filter_edge,
        )
        self.clear = self.button("Clear filters", "Keep every object", self._clear)
        self.heading.addWidget(self.choice, 1)
        add(self.heading, *self.boxes)
        add(self.column, self.histogram, edge := row(self.edge, self.clear))
        edge.setStretch(0, 1)
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        if not self.isVisible():
            return
        tally, scene, filters = (
            self.editor.counter.tally,
            self.editor.counter.scene,
            self._filters(),
        )
        for control in (self.choice, *self.boxes, self.histogram, self.edge):
            control.setEnabled(tally is not None)
        table = tally.measured.table if tally and tally.measured else {}
        self.edge.setChecked(_EDGE in filters)
        self.clear.setEnabled(bool(self.project.filters))
        shown = id(table), filters, self._name, scene
        if self.histogram.held is not None or shown == self._shown:
            return
        self._shown, self._table = shown, table
        names = [name for name in table if name not in _NO_MEASUREMENTS] or [self._name]
        self._name = self._name if self._name in names else "size"
        texts = ["● " * (one in filters) + (scene.heading(one) if scene else one) for one in names]
        self.choice.offer(list(zip(texts, names, strict=True)), self._name)
        one = filters.get(self._name, Filter(self._name))
        self.histogram.limits = [one.low, one.high]
        self.histogram.show_values(table.get(self._name, np.empty(0)))
        self._show_limits()

    def _filters(self) -> dict[str, Filter]:
        scene = self.editor.counter.scene
        return {one.column: one for one in scene.in_unit(self.project.filters)} if scene else {}

    def _show_limits(self) -> None:
        for box, limit in zip(self.boxes, self.histogram.limits, strict=True):
            box.setText("" if limit is None else f"{limit:.10g}")

    def _choose(self, name: str) -> None:
        self._name = name
        self.refresh()

    def _on_drag(self) -> None:
        self._show_limits()
        filters = self._filters() | {self._name: Filter(self._name, *self.histogram.limits)}
        known = [one for one in filters.values() if one.column in self._table]
        self.previewed.emit((self._table, passing(self._table, known)))

    def _on_typed(self, side: int) -> None:
        box = self.boxes[side]
        is_changed, text = box.isModified(), box.text().strip()
        box.setModified(False)
        box.clearFocus()

        def take() -> None:
            self._shown = None  # so that a refusal brings back what holds
            self.histogram.limits[side] = _number(text) if text else None
            self._apply()

        if is_changed:
            self.editor.attempt(take)

    def _apply(self) -> None:
        low, high = self.histogram.limits
        if low is not None and high is not None and low > high:
            raise ValueError(f"Nothing lies from {low:g} up to {high:g}.")
        if (scene := self.editor.counter.scene) is not None:
            self._set(scene.as_stored(Filter(self._name, low, high)))

    def _filter_edge(self, on: bool) -> None:
        self._set(Filter(_EDGE, high=0 if on else None))

    def _clear(self) -> None:
        for one in self.project.filters:
            self._set(Filter(one.column))

    def _set(self, one: Filter) -> None:
        self.editor.candidate_layers.is_veiled = False
        self.project.set_filter(one)


def _number(text: str) -> float:
    """A comma is refused, since 1,500 is two numbers to two readers."""
    with suppress(ValueError):
        if np.isfinite(number := float(text)):
            return number
    raise ValueError(f'"{text}" is no limit. Type a number such as 1500 or 0.8, with no comma.')
