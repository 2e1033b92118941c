"""The Count tab: finding, correcting, filtering, measuring and exporting objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QMenu, QSizePolicy, QWidget

from ...arrays import Array
from ...objects import measuring
from ..comparing import Comparison
from ..editor import Editor
from ..object_tools import TOOLS, ObjectTools
from ..object_tracks import TracksLayer
from ..painting import need_canvas
from ..results import HeadedTable, export_shown_objects, export_shown_table, pixel_centres
from ..solving import Solver
from .gallery import Spread
from .objects_filter import FilterPanel
from .objects_setup import SetupPanel
from .objects_table import TableView
from .parts import Panel, add, column, label, row
from .results import ask_for_labels, ask_for_table
from .screen import find_screen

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


class ObjectsPanel(Panel):
    def __init__(
        self, editor: Editor, solver: Solver, comparison: Comparison, accept: Callable[[], object]
    ) -> None:
        super().__init__(editor)
        self.comparison = comparison
        self.tools, self.tracks = ObjectTools(editor, comparison, self), TracksLayer(editor, self)
        self.setup, self.filters, self.view = (
            SetupPanel(editor, solver),
            FilterPanel(editor),
            TableView(),
        )
        self._trace: Trace | None = None
        self._listed: tuple[object, ...] = (None,)
        self._chosen: tuple[int, int | None] = 0, None
        self._visited: tuple[object, set[tuple[int, int | None]]] = None, set()

        self.count = label(name="total")
        self.count.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.undo = self.button("Undo edit", "Take back the last edit (Ctrl+Z)", self.tools.undo)
        self.redo = self.button("Redo", "Make it again (Ctrl+Shift+Z)", self.tools.redo)
        self.buttons = {
            tool: self.toggle(tool.capitalize(), use, partial(self._choose, tool))
            for tool, (use, _) in TOOLS.items()
        }
        self.doubtful = self.button(
            "Next doubt", "Go to the object that the candidates agree on least", self._next_doubt
        )
        self.outline = self.toggle("Outlines", "Draw outlines, not fills", comparison.set_outline)
        self.export = self.menu_button(
            "Export", "Write these objects to a file", self._fill_exports
        )
        self.accept = self.button(
            "Accept all", "Keep these objects, whatever later solves give", accept
        )
        self.accept.setObjectName("main")
        counting, self._work = row(self.count, self.undo, self.redo), QWidget()
        counting.setStretch(0, 1)
        finishing = row(self.outline, self.doubtful, self.export, self.accept)
        tools = row(*self.buttons.values())
        column(counting, tools, self.filters, self.view, finishing, parent=self._work)
        add(self.column, self.setup, self._work)

        self.setup.strip.picked.connect(lambda k: editor.attempt(partial(comparison.pick, k)))
        self.filters.previewed.connect(lambda preview: self._show_count(*preview))
        self.view.picked.connect(lambda one: editor.attempt(partial(self._go_to, one)))
        self.tools.clicked.connect(self._on_click)
        self.tools.traced.connect(self._draw)
        self.tools.changed.connect(self.refresh)
        editor.changed.connect(self.refresh)

    def showEvent(self, event: object) -> None:
        self.refresh()

    def let_go(self) -> None:
        """Give back the keys, the mouse and the Tracks layer, once the editor is closed."""
        self.tools.follow()
        self.tracks.follow()

    def set_accent(self, colour: QColor) -> None:
        self.setup.strip.accent = self.filters.histogram.accent = colour

    def show_spread(self, spread: Spread | None) -> None:
        if spread is not None and spread.colours is None:
            tiles = [  # There is room for the count, and the name without its number.
                replace(one, title=one.detail.split()[0], detail=one.title.partition(" ")[2])
                for one in spread.tiles
            ]
            self.setup.strip.show_spread(replace(spread, tiles=tiles))
        else:
            self.setup.strip.show_spread(None)

    def refresh(self) -> None:
        if not self.isVisible():
            return
        counter, work, tally = self.editor.counter, self.project.work, self.editor.counter.tally
        self.setup.refresh()
        self.filters.refresh()
        self._work.setEnabled(tally is not None)
        for tool, button in self.buttons.items():
            button.setChecked(tool == self.tools.tool)
        self.undo.setEnabled(bool(work.object_edits))
        self.redo.setEnabled(bool(work.undone_edits))
        is_fresh = work.candidates is not None and not work.candidates.is_stale
        self.accept.setEnabled(is_fresh and counter.is_settled)
        self.export.setEnabled(is_fresh and tally is not None and tally.is_measured)
        self.outline.setChecked(self.editor.candidate_layers.outline)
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
        self._chosen = number, time
        self.view.select(number, time)
        self.comparison.hide_suggestion()

    def _go_to(self, row: measuring.Table) -> None:
        canvas, self._chosen = need_canvas(self.editor), _key(row, 0)
        self.comparison.pick(self.project.work.current)
        width = 1.3 * row["length"][0] / canvas.spacing[-1]
        self.comparison.point_at(pixel_centres(canvas, row)[0], "chosen object", width)

    def _next_doubt(self) -> None:
        table, census = self.view.sheet.table.columns, self.editor.counter.census
        if self._visited[0] is not census:
            self._visited = census, set()
        agreed, visited = table.get("agreement", np.empty(0)), self._visited[1]
        doubtful = np.argsort(agreed, kind="stable")[: np.count_nonzero(agreed < _DOUBTFUL)]
        left = [index for index in doubtful.tolist() if _key(table, index) not in visited]
        if not left:
            visited.clear()
            self.comparison.hide_suggestion()
            self.editor.say("No doubtful object is left to see. Look for missed ones, then export.")
            return
        self._go_to({name: one[left[:1]] for name, one in table.items()})
        self.view.select(*self._chosen)
        visited.add(self._chosen)
        self.editor.say(
            f"Object {self._chosen[0]} has an agreement of {agreed[left[0]]:.2f}. Correct it if it "
            f"is wrong, and go on: {len(left) - 1} more in doubt."
        )

    def _fill_exports(self, menu: QMenu) -> None:
        self.add_action(menu, "The table, as CSV…", self._export_table)
        self.add_action(menu, "The objects, as TIFF or ROIs…", self._export_labels)

    def _export_table(self) -> None:
        if path := ask_for_table(self):
            export_shown_table(self.editor, path)

    def _export_labels(self) -> None:
        if path := ask_for_labels(self):
            export_shown_objects(self.editor, path)


def _key(table: measuring.Table, index: int) -> tuple[int, int | None]:
    return int(table["label"][index]), int(table["time"][index]) if "time" in table else None
