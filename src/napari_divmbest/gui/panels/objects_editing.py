"""The step in which single objects are split, joined, deleted and added."""

from functools import partial

import numpy as np
from qtpy.QtCore import QPointF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from ...objects import measuring
from ..comparing import Comparison
from ..editor import Editor
from ..object_tools import TOOLS, ObjectTools
from ..painting import need_canvas
from ..results import pixel_centres
from .parts import add, row
from .screen import find_screen
from .steps import Step

_DOUBTFUL = 0.7  # an agreement


class Trace(QWidget):
    """The line that is being drawn, over the canvas."""

    def __init__(self, screen: QWidget) -> None:
        super().__init__(screen)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setGeometry(screen.rect())
        self.spots: list[tuple[float, float]] = []

    def paintEvent(self, event: object) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, width in ("black", 4), ("white", 2):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawPolyline([QPointF(*map(float, spot)) for spot in self.spots])


class EditStep(Step):
    """`chosen` gives the number and the time point of the object that the user went to."""

    chosen = Signal(int, object)

    def __init__(self, editor: Editor, comparison: Comparison) -> None:
        super().__init__(editor, "Correct")
        self.comparison, self.tools = comparison, ObjectTools(editor, comparison, self)
        self._trace: Trace | None = None
        self._visited: tuple[object, set[tuple[int, int | None]]] = None, set()
        self.doubtful = self.button(
            "Next doubt", "Go to the object that the candidates agree on least", self._next_doubt
        )
        self.undo = self.button("Undo edit", "Take back the last edit (Ctrl+Z)", self.tools.undo)
        self.redo = self.button("Redo", "Make it again (Ctrl+Shift+Z)", self.tools.redo)
        self.buttons = {
            tool: self.toggle(tool.capitalize(), use, partial(self._choose, tool))
            for tool, (use, _) in TOOLS.items()
        }
        add(self.heading, self.doubtful, self.undo, self.redo)
        add(self.column, row(*self.buttons.values()))
        self.tools.clicked.connect(self._on_click)
        self.tools.traced.connect(self._draw)
        self.tools.changed.connect(self.refresh)
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        work, tally = self.project.work, self.editor.counter.tally
        for tool, button in self.buttons.items():
            button.setEnabled(tally is not None)
            button.setChecked(tool == self.tools.tool)
        self.doubtful.setEnabled(tally is not None and tally.is_measured)
        self.undo.setEnabled(tally is not None and bool(work.object_edits))
        self.redo.setEnabled(tally is not None and bool(work.undone_edits))

    def go_to(self, row: measuring.Table) -> None:
        """Ring the object of a table's one row."""
        canvas = need_canvas(self.editor)
        self.comparison.pick(self.project.work.current)
        width = 1.3 * row["length"][0] / canvas.spacing[-1]
        self.comparison.point_at(pixel_centres(canvas, row)[0], "chosen object", width)
        self.chosen.emit(*_key(row, 0))

    def _choose(self, tool: str, on: bool) -> None:
        self.tools.choose(tool if on else None)
        if on:
            self.editor.say(f"{TOOLS[tool][0]} Hold Space to pan.")

    def _draw(self, spots: list[tuple[float, float]]) -> None:
        if self._trace is None and spots and (screen := find_screen(self)) is not None:
            self._trace = Trace(screen)
            self._trace.show()
        if self._trace is not None and spots:
            self._trace.spots = spots
            self._trace.update()
        elif self._trace is not None:
            self._trace.deleteLater()
            self._trace = None

    def _on_click(self, number: int, time: int | None) -> None:
        self.comparison.hide_suggestion()
        self.chosen.emit(number, time)

    def _next_doubt(self) -> None:
        counter = self.editor.counter
        table = counter.tally.rows() if counter.tally and counter.tally.is_measured else {}
        if self._visited[0] is not counter.census:
            self._visited = counter.census, set()
        agreed, visited = table.get("agreement", np.empty(0)), self._visited[1]
        doubtful = np.argsort(agreed, kind="stable")[: np.count_nonzero(agreed < _DOUBTFUL)]
        left = [index for index in doubtful.tolist() if _key(table, index) not in visited]
        if not left:
            visited.clear()
            self.comparison.hide_suggestion()
            self.editor.say("No doubtful object is left to see. Look for missed ones, then go on.")
            return
        self.go_to({name: one[left[:1]] for name, one in table.items()})
        visited.add(key := _key(table, left[0]))
        self.editor.say(
            f"Object {key[0]} has an agreement of {agreed[left[0]]:.2f}. Correct it if it "
            f"is wrong, and go on: {len(left) - 1} more in doubt."
        )


def _key(table: measuring.Table, index: int) -> tuple[int, int | None]:
    return int(table["label"][index]), int(table["time"][index]) if "time" in table else None
