"""The Diverse Segmentation dock widget."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import QApplication, QSizePolicy, QTabBar, QWidget

from ..io.project import SUFFIX
from ..io.project.storage import read_project
from .accepting import AcceptAs, accept
from .applying import Applier
from .comparing import Comparison
from .editor import Editor, Message
from .folder.job import FolderJob
from .hints import next_step
from .object_tracks import TracksLayer
from .panels import style
from .panels.banner import Banner
from .panels.candidates import PickStep
from .panels.classes import PaintStep
from .panels.drawers import Drawers
from .panels.folder import FolderStep
from .panels.folder_review import CheckStep, TablesStep, TeachStep
from .panels.image import ImagePanel
from .panels.keeping import KeepStep
from .panels.mixing import MixStep
from .panels.objects import MeasureStep
from .panels.objects_editing import EditStep
from .panels.objects_filter import FilterStep
from .panels.opening import OpenStep
from .panels.parts import add, column, mark
from .panels.recovery import RecoveryPanel
from .panels.results import ResultsPanel
from .panels.screen import guard_removals
from .panels.settings import SettingsPanel
from .panels.steps import Step, Steps
from .runner import Runner, cancel_runs
from .saving import name_beside_image, save_project
from .solving import Solver
from .state.jobs import Job, JobSwitch, job_of

_KEYS = {",": -1, ".": 1}


class DiverseSegmentation(QWidget):
    """Scribble on an image, compare several segmentations of it, and accept one."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # napari's proxy would make every layer a new object each time that it is read.
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        editor = self.editor = Editor.of(self.viewer)
        self._is_open, self._image = False, editor.project.shown
        self.solver = Solver(editor, self)
        self.comparison = Comparison(editor, self)
        self.applier = Applier(editor, self.solver)
        self.job = FolderJob(editor, self.applier)
        self._runners: tuple[Runner, ...] = (self.solver.runner, self.applier.runner, editor.chores)
        self._runners += (self.job.runner, self.solver.encoder.runner)
        self.switch, self.tracks = JobSwitch(editor.project), TracksLayer(editor, self)
        self._make_panels()
        self._lay_out()
        self._keys = {key: partial(self._step, by) for key, by in _KEYS.items()}
        self._keys |= {key: partial(self._press, act) for key, act in self.checking.keys.items()}

        self._ticker = QTimer(self)
        self._ticker.setSingleShot(True)
        self._ticker.timeout.connect(self._show_status)
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.timeout.connect(editor.sync_soon)
        self._redraw.timeout.connect(editor.changed)
        editor.changed.connect(self._show_status)
        editor.shown.connect(self._on_shown)
        for runner in (*self._runners, editor.counter.runner):
            runner.changed.connect(self._show_status)
        # Python waits for running jobs when it exits, so they must not outlive the window.
        solving = self.solver.runner, self.solver.encoder.runner, editor.counter.runner
        for runner in (*solving, self.applier.runner, *self.folder.runners):
            self.destroyed.connect(partial(cancel_runs, runner.runs))
            if (application := QApplication.instance()) is not None:
                application.aboutToQuit.connect(runner.cancel)
        self._open()

    def _make_panels(self) -> None:
        editor, solver, comparison = self.editor, self.solver, self.comparison
        self.banner, self.recovery = Banner(editor, self._cancel), RecoveryPanel(editor)
        self.image, self.settings = ImagePanel(editor), SettingsPanel(editor, solver)
        self.results = ResultsPanel(editor, self.applier)
        self.opening, self.classes = OpenStep(editor), PaintStep(solver, self.switch)
        self.candidates = PickStep(editor, solver, comparison)
        self.mixing = MixStep(editor, comparison)
        self.keeping = KeepStep(
            editor, self.results, self._accept, lambda: self.drawers.unfold("Results")
        )
        self.editing, self.filters = EditStep(editor, comparison), FilterStep(editor)
        self.objects = MeasureStep(self.editing, self.filters, self._accept)
        self.folder = FolderStep(self.job, solver)
        self.teaching, self.tables = TeachStep(self.folder), TablesStep(self.folder)
        self.checking = CheckStep(self.folder, comparison, self._accept)
        for step in (self.opening, self.folder):
            step.project_chosen.connect(lambda to: editor.attempt(partial(self.open_project, to)))

    def _lay_out(self) -> None:
        self.tabs = QTabBar()
        self.tabs.setDrawBase(False)
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for job in Job:
            self.tabs.addTab(job.value)
        self.tabs.currentChanged.connect(self._on_tab)
        self.tabs.tabBarClicked.connect(lambda _: self.drawers.unfold(None))
        self.steps = Steps(
            *(self.opening, self.folder, self.classes, self.candidates, self.mixing, self.keeping),
            *(self.teaching, self.checking, self.editing, self.filters, self.objects, self.tables),
        )
        pages: dict[str, tuple[str, QWidget]] = {
            "Image setup": ("Axes, pixel size, channels and region", self.image),
            "Settings": ("Smoothness, diversity, thin structures and more", self.settings),
            "Results": ("What you accepted; the whole of a large image; the model", self.results),
        }
        self.drawers = Drawers(self.steps, pages)
        self.settings.resized.connect(self.drawers.fit)
        tooltip = "Save the work on every image, with the job, the classes and the settings"
        add(self.drawers.foot, self.results.button("Save project…", tooltip, self._save_project))
        layout = column(self.tabs, self.banner, self.recovery, self.drawers, parent=self)
        layout.setContentsMargins(4, 0, 4, 2)
        layout.setStretch(3, 1)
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
        self._stop_comparing()
        for runner in (self.applier.runner, *self.folder.runners):
            runner.cancel()
        self.comparison.remove_overlays()
        self.editor.close()
        self.editing.tools.follow()  # These give back the keys, the mouse and the Tracks layer.
        self.tracks.follow()
        self.solver.follow()
        for key, callback in list(self.viewer.keymap.items()):
            if callback in self._keys.values():
                self.viewer.bind_key(key, None)
        for emitter, callback in self._connections():
            emitter.disconnect(callback)

    def _apply_theme(self, *_: object) -> None:
        self.setStyleSheet(style.style_sheet(self.viewer.theme))
        self.filters.histogram.accent = accent = style.accent(self.viewer.theme)
        self.candidates.set_accent(accent)

    def _on_tab(self, index: int) -> None:
        if (job := list(Job)[index]) is not job_of(self.editor.project):
            self.editor.attempt(partial(self._choose_job, job))

    def _choose_job(self, job: Job) -> None:
        """No tool stays in hand whose button is out of sight."""
        self._stop_comparing()
        if self.editing.tools.tool:
            self.editing.tools.choose(None)
        self.switch.choose(job)

    def _on_shown(self) -> None:
        """The last image's results must not hide the steps for the next."""
        was, self._image = self._image, self.editor.project.shown
        if was != self._image and self.drawers.unfolded == "Results":
            self.drawers.unfold(None)

    def _on_view(self, _: object) -> None:
        self._redraw.start(0)

    def _step(self, by: int, _viewer: Viewer) -> None:
        self.editor.attempt(partial(self.comparison.step, by))

    def _press(self, action: Callable[[], object], _viewer: Viewer) -> None:
        if self.editor.project.batch.is_open:
            self.editor.attempt(action)

    def _cancel(self) -> None:
        for runner in self._runners:
            runner.cancel()
        self.editor.say(f"Cancelled. {self._next_step().text}")

    def _next_step(self) -> Message:
        step = next_step(self.editor, self.solver, self.comparison)
        if self.candidates.large is not None and not step.is_problem:
            return Message(
                "Scroll to zoom and drag to pan. Double-click the best to go on with it."
            )
        return self.folder.next_step(step) if self.editor.project.batch.is_open else step

    def _accept(self, how: AcceptAs) -> None:
        accept(self.editor, how)
        self._stop_comparing()

    def _stop_comparing(self) -> None:
        self.comparison.set_mixing(False)
        self.comparison.show_disagreement(False)
        self.comparison.hide_suggestion()
        self.candidates.show_side_by_side(False)

    def open_project(self, path: Path) -> None:
        self.editor.message = None
        self.editor.open_project(saved := read_project(path))
        self.editor.project_file = path
        work = self.editor.project.work
        # Opening a file is no request to download the network that it names.
        may_fetch = saved.settings.features == "deep" or saved.batch.model is not None
        if work.strokes and work.candidates is None and not may_fetch:
            self.editor.attempt(self.solver.segment)

    def _save_project(self) -> None:
        editor, pattern = self.editor, f"DivMBest project (*{SUFFIX})"
        suggestion = editor.project_file or name_beside_image(editor.project.work, SUFFIX)
        if path := self.results.ask_where_to_save("Save the project", suggestion, pattern):
            save_project(editor, path)

    def _steps_of(self, job: Job) -> list[Step]:
        if job is Job.FOLDER:
            editing = [self.editing] * self.editor.project.settings.objects
            return [self.folder, self.classes, self.teaching, self.checking, *editing, self.tables]
        first = [self.opening, self.classes, self.candidates]
        if job is Job.COUNT:
            return [*first, self.editing, self.filters, self.objects]
        return [*first, self.mixing, self.keeping]

    def _show_status(self) -> None:
        job, long = job_of(self.editor.project), self.applier.runner.runs or self.job.runner.runs
        self.tabs.setCurrentIndex(list(Job).index(job))
        self.steps.show_only(self._steps_of(job))
        self.steps.stress_the_next()
        is_unsure = self.editor.images.doubt is not None or self.solver.needs_region
        mark(self.drawers.folds["Image setup"], "due", is_unsure)
        self.banner.show_message(Message(long[0].text) if long else self._next_step())
        self.banner.show_progress([run for runner in self._runners for run in runner.runs])
        if self.is_busy:
            self._ticker.start(100)

    @property
    def is_busy(self) -> bool:
        adding = self.editor.is_adding
        unasked = self.job.reader, self.editor.counter.runner  # Cancel leaves these alone.
        return adding or any(runner.runs for runner in (*self._runners, *unasked))
