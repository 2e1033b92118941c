"""The Diverse Segmentation dock widget."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QApplication,
    QCheckBox,
    QFrame,
    QProgressBar,
    QScrollArea,
    QSizePolicy,
    QTabWidget,
    QWidget,
)

from ..io.project.storage import read_project
from .accepting import AcceptAs, accept, undo
from .applying import Applier
from .comparing import Comparison
from .editor import Editor, Message
from .folder.job import FolderJob
from .hints import next_step
from .panels.candidates import CandidatesPanel
from .panels.classes import ClassesPanel
from .panels.folder import FolderPanel
from .panels.forms import SettingsForm
from .panels.image import ImagePanel
from .panels.objects import ObjectsPanel
from .panels.parts import Choice, Panel, add, column, label, row
from .panels.recovery import RecoveryPanel
from .panels.results import ResultsPanel
from .panels.screen import guard_removals
from .runner import Runner, cancel_runs
from .solving import Solver

_KEYS = {",": -1, ".": 1}
_STYLE = """
QLabel, QPushButton, QComboBox, QCheckBox, QLineEdit, QTableView, QHeaderView, QListView,
QTabBar::tab {{ font-size: {font_size}; }}
QTabBar::tab {{ padding: 3px 3px; }}
QPushButton {{ padding: 3px 5px; }}
QComboBox {{ padding: 2px 8px; }}
#plain QSpinBox {{ padding: 0 8px; }}
QTabWidget::pane {{ border: 0; }}
Gallery {{ font-size: 8pt; }}
#main {{ background: {current}; font-weight: bold; }}
#main:hover {{ background: {highlight}; }}
#main:disabled {{ background: {foreground}; }}
#more {{ min-width: 14px; }}
#more::menu-indicator {{ image: none; width: 0; }}
#caption, #plain QLabel {{ min-width: 84px; max-width: 84px; }}
#advanced QLabel {{ min-width: 118px; }}
#plain QDoubleSpinBox {{ min-width: 34px; max-width: 34px; padding: 1px 0; }}
#count {{ min-width: 60px; }}
#count, #faint {{ color: {faint}; }}
#total {{ font-weight: bold; }}
Histogram {{ font-size: 8pt; }}
#heading {{ font-weight: bold; padding-top: 8px; }}
#hint {{ background: {foreground}; border-left: 3px solid {current}; border-radius: 2px; }}
#hint[problem="true"] {{ border-left-color: {warning}; }}
#hint QLabel {{ background: transparent; }}
QProgressBar {{ border: 0; background: transparent; }}
QProgressBar::chunk {{ background: {current}; }}
"""


class DiverseSegmentation(QWidget):
    """Scribble on an image, compare several segmentations of it, and accept one."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # napari's proxy would make every layer a new object each time that it is read.
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        editor = self.editor = Editor.of(self.viewer)
        self._is_open = self._are_objects = False
        self.solver = Solver(editor, self)
        self.comparison = Comparison(editor, self)
        self.applier = Applier(editor, self.solver)
        self.job = FolderJob(editor, self.applier)
        self._runners: tuple[Runner, ...] = (self.solver.runner, self.applier.runner, editor.chores)
        self._runners += (self.job.runner, self.solver.encoder.runner)
        self._lay_out()
        self._keys = {key: partial(self._step, by) for key, by in _KEYS.items()}
        self._keys |= {key: partial(self._press, act) for key, act in self.folder.keys.items()}

        self._ticker = QTimer(self)
        self._ticker.setSingleShot(True)
        self._ticker.timeout.connect(self._show_status)
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.timeout.connect(editor.sync_soon)
        self._redraw.timeout.connect(editor.changed)
        editor.changed.connect(self._show_status)
        self.tabs.currentChanged.connect(self._on_view)
        for runner in (*self._runners, editor.counter.runner):
            runner.changed.connect(self._show_status)
        # Python waits for running jobs when it exits, so they must not outlive the window.
        solving = self.solver.runner, self.solver.encoder.runner, editor.counter.runner
        for runner in (*solving, self.applier.runner, *self.folder.runners):
            self.destroyed.connect(partial(cancel_runs, runner.runs))
            if (application := QApplication.instance()) is not None:
                application.aboutToQuit.connect(runner.cancel)
        self._open()

    def _lay_out(self) -> None:
        editor = self.editor
        tools = Panel(editor)
        self.hint = label(wrap=True)
        self.hint.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.offer = tools.button("", "", lambda: self._offered())
        self._banner = QFrame()
        self._banner.setObjectName("hint")
        self._banner.setMinimumHeight(51)
        self.cancel = tools.button("Cancel", "Stop the work under way", self._cancel)
        hinting = row(column(self.hint, self.offer), self.cancel, parent=self._banner)
        hinting.setContentsMargins(7, 2, 4, 3)
        hinting.setStretch(0, 1)
        self.progress = QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(4)

        self.segment = tools.button("Segment", "Find the candidates", self.solver.segment)
        self.live = QCheckBox("Live")
        self.live.setToolTip("Update the candidates after every stroke")
        self.live.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.live.setChecked(True)
        self.live.toggled.connect(partial(setattr, self.solver, "live"))
        self.accept_as = Choice(
            "Classes keep their values. The next object gets a number of its own and clears the "
            "strokes. Instances are numbered one by one, with touching objects split."
        )
        self.accept_as.offer([(how.value, how) for how in AcceptAs], AcceptAs.CLASSES)
        self.accept = tools.button("Accept", "Keep the candidate on show", self._accept)
        self.undo = tools.button("Undo", "Take back the last accept", partial(undo, editor))
        for button in (self.segment, self.accept):
            button.setObjectName("main")

        self.recovery = RecoveryPanel(editor)
        self.classes = ClassesPanel(editor)
        self.settings = SettingsForm(editor, self.solver, advanced=False)
        self.advanced = SettingsForm(editor, self.solver, advanced=True)
        self.candidates = CandidatesPanel(editor, self.solver, self.comparison)
        instances = partial(self._accept, AcceptAs.INSTANCES)
        self.objects = ObjectsPanel(editor, self.solver, self.comparison, instances)
        self.candidates.spread_out.connect(self.objects.show_spread)
        self.image = ImagePanel(editor)
        self.results = ResultsPanel(editor, self.applier)
        self.results.opened.connect(lambda path: editor.attempt(partial(self.open_project, path)))
        self.folder = FolderPanel(self.job, self.solver, self._accept)
        solving, accepting = (
            row(self.segment, self.live),
            row(self.accept, self.accept_as, self.undo),
        )
        solving.setStretch(0, 1)
        accepting.setStretch(0, 1)
        accepting.setStretch(1, 2)
        add(tools.column, self.classes, self.settings, solving, self.candidates, accepting)
        tools.column.setSpacing(6)
        tools.column.setStretch(3, 1)

        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        pages = {
            "Paint": tools,
            "Count": self.objects,
            "Folder": self.folder,
            "Image": self.image,
            "Advanced": self.advanced,
        }
        for title, page in (pages | {"Results": self.results}).items():
            page.column.setContentsMargins(0, 5, 0, 0)
            scroller = QScrollArea()
            scroller.setWidgetResizable(True)
            scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            scroller.setWidget(page)
            self.tabs.addTab(scroller, title)
        self.tabs.currentChanged.connect(editor.changed)
        layout = column(self._banner, self.recovery, self.progress, self.tabs, parent=self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(1)
        self.setMinimumWidth(320)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(344, 640)

    def event(self, event: QEvent | None) -> bool:
        # napari closes a dock by taking the widget out of it, and sends no close event.
        if event is not None and event.type() == QEvent.Type.ParentChange:
            self._close() if self.parent() is None else self._open()
        return super().event(event)

    def closeEvent(self, event: object) -> None:
        self._close()

    def showEvent(self, event: object) -> None:
        guard_removals(self.viewer, self)
        self._open()

    def _connections(self) -> list[tuple[Any, Any]]:
        dims = self.viewer.dims.events
        return [
            (self.viewer.events.theme, self._apply_theme),
            (dims.point, self._on_view),
            (dims.order, self._on_view),
            (self.viewer.layers.selection.events.active, self._on_view),
        ]

    def _open(self) -> None:
        if self._is_open:
            return
        self._is_open = True
        for key, step in self._keys.items():
            self.viewer.bind_key(key, step, overwrite=True)
        for emitter, callback in self._connections():
            emitter.connect(callback)
        self._apply_theme()
        self.editor.open()
        self.solver.follow()

    def _close(self) -> None:
        if not self._is_open:
            return
        self._is_open = False
        self.comparison.set_mixing(False)
        self.candidates.show_side_by_side(False)
        for runner in (self.applier.runner, *self.folder.runners):
            runner.cancel()
        self.comparison.remove_overlays()
        self.editor.close()
        self.objects.let_go()
        self.solver.follow()
        for key, callback in list(self.viewer.keymap.items()):
            if callback in self._keys.values():
                self.viewer.bind_key(key, None)
        for emitter, callback in self._connections():
            emitter.disconnect(callback)

    def _apply_theme(self, *_: object) -> None:
        theme = get_theme(self.viewer.theme)
        faint = "rgba({}, {}, {}, 170)".format(*theme.text.as_rgb_tuple())
        self.setStyleSheet(_STYLE.format(faint=faint, **theme.to_rgb_dict()))
        for panel in self.objects, self.candidates:
            panel.set_accent(QColor(*theme.current.as_rgb_tuple()[:3]))

    def _on_view(self, _: object) -> None:
        self._redraw.start(0)

    def _step(self, by: int, _viewer: Viewer) -> None:
        self.editor.attempt(partial(self.comparison.step, by))

    def _press(self, action: Callable[[], object], _viewer: Viewer) -> None:
        if self.folder.isVisible():
            self.editor.attempt(action)

    def _cancel(self) -> None:
        for runner in self._runners:
            runner.cancel()
        self.editor.say(f"Cancelled. {self._next_step().text}")

    def _next_step(self) -> Message:
        is_counting = self.objects.isVisible()
        step = next_step(self.editor, self.solver, self.comparison, is_counting=is_counting)
        return self.folder.next_step(step) if self.folder.isVisible() else step

    def _accept(self, how: AcceptAs | None = None) -> None:
        accept(self.editor, how or self.accept_as.value)
        self.comparison.set_mixing(False)
        self.comparison.show_disagreement(False)
        self.comparison.hide_suggestion()
        self.candidates.show_side_by_side(False)

    def open_project(self, path: Path) -> None:
        self.editor.open_project(saved := read_project(path))
        self.editor.project_file = path
        work = self.editor.project.work
        # Opening a file is no request to download the network that it names.
        may_fetch = saved.settings.features == "deep" or saved.batch.model is not None
        if work.strokes and work.candidates is None and not may_fetch:
            self.editor.attempt(self.solver.segment)

    def _show_status(self) -> None:
        message, counter = self._next_step(), self.editor.counter
        self.hint.setText(message.text)
        self.offer.setVisible(message.offer is not None)
        text, self._offered = message.offer or ("", lambda: None)
        self.offer.setText(text)
        if self._banner.property("problem") != message.is_problem and (style := self.style()):
            self._banner.setProperty("problem", message.is_problem)
            style.polish(self._banner)
        self.accept.setEnabled(not self.solver.is_stale and counter.is_settled)
        if (are_objects := self.editor.project.settings.objects) != self._are_objects:
            self._are_objects = are_objects
            how = AcceptAs.INSTANCES if are_objects else AcceptAs.CLASSES
            self.accept_as.setCurrentText(how.value)
        self.undo.setEnabled(bool(self.editor.project.accepts))
        self.cancel.setEnabled(self.is_busy)
        self.cancel.setVisible(any(runner.runs for runner in self._runners))
        if self.is_busy:
            self._ticker.start(100)
        self._show_progress()

    @property
    def is_busy(self) -> bool:
        adding = self.editor.candidate_layers.is_adding
        unasked = self.job.reader, self.editor.counter.runner  # Cancel leaves these alone.
        return adding or any(runner.runs for runner in (*self._runners, *unasked))

    def _show_progress(self) -> None:
        runs = [run for runner in self._runners for run in runner.runs]
        if (value := max(round(100 * runs[0].fraction), 3) if runs else 0) != self.progress.value():
            # Otherwise Qt repaints the whole window, canvas included, before setValue returns.
            self.progress.setUpdatesEnabled(False)
            self.progress.setValue(value)
            self.progress.setUpdatesEnabled(True)
        self.progress.setToolTip(runs[0].text if runs else "")
        if long := self.applier.runner.runs or self.job.runner.runs:
            self.hint.setText(long[0].text)
