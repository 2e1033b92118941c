"""The first step of a folder: the list of its images, and what has become of each."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QModelIndex, Signal
from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from .. import practice
from ..editor import Message
from ..folder import hints
from ..folder.job import FolderJob, show_file
from ..solving import Solver
from ..state.review import State
from .image_list import ImageList, ImageRows
from .opening import ask_for_project
from .parts import Choice, add, label, row
from .steps import Step


class FolderStep(Step):
    """`counts` says how many images are in each state, as of the last `refreshed`."""

    refreshed = Signal()
    project_chosen = Signal(object)

    def __init__(self, job: FolderJob, solver: Solver) -> None:
        super().__init__(editor := job.editor, "Images")
        self.job, self.solver = job, solver
        self.counts: Counter[State] = Counter()
        self.rows = ImageRows(job)
        self.list = ImageList(self.rows)
        self.list.pressed.connect(self._on_row)
        self.summary = label(name="faint", wrap=True)
        self.order = Choice("Doubt is high if the candidates disagree or the image is unfamiliar")
        self.order.offer([("doubtful first", True), ("as added", False)], True)
        self.order.chosen.connect(self._sort)
        self.add = self.button("Add folder…", "A folder of images, or a plate", self._add_folder)
        files = self.button("Add files…", "Some image files", self._add_files)
        self.more = self.menu_button("…", "A project, a run made elsewhere, the model", self._fill)
        self.runners = job.runner, job.reader, self.rows.runner, solver.predictor.runner
        self._followed: object = None
        add(self.heading, self.add, files, self.more)
        add(self.column, self.list, below := row(self.summary, self.order))
        below.setStretch(0, 3)
        below.setStretch(1, 2)
        editor.changed.connect(self.refresh)
        job.runner.changed.connect(self.refresh)
        job.advanced.connect(self.refresh)
        job.settled.connect(self._arrange)
        job.ended.connect(self._go_to_the_top)

    def showEvent(self, event: object) -> None:
        self.rows.stop_loading()
        self.refresh()

    @property
    def can_teach(self) -> bool:
        return bool(self.counts[State.TAUGHT] or self.counts[State.ACCEPTED])

    def due(self) -> QWidget | None:
        return self.add if hints.lacks_images(self.project) else None

    def next_step(self, usual: Message) -> Message:
        return hints.next_step(self.job, self.solver, usual, self._try_sample)

    def step(self, by: int) -> None:
        order, shown = self.rows.order, self.project.shown
        place = order.index(shown) + by if shown in order else 0
        if 0 <= place < len(order):
            self.project.show(order[place])
        elif by > 0 and order:
            self.editor.say("That was the last image. Teach again, or make the tables.")

    def refresh(self, *_: object) -> None:
        project = self.project
        if project.images.keys() != set(self.rows.order):
            self.rows.arrange()
        self._follow()
        if not project.batch.is_open:
            return
        counts = self.counts = Counter(map(self.job.state_of, project.images))
        states = ", ".join(f"{counts[state]} {state.value}" for state in State if counts[state])
        self.summary.setText(states or "No images yet.")
        self.order.setVisible(project.batch.model is not None)
        self.rows.redraw()
        self.refreshed.emit()

    def _follow(self) -> None:
        """Mark the image on show, and have its neighbours ready once it has its own candidates."""
        order, project = self.rows.order, self.project
        followed = project.shown, project.batch.model, order, bool(self.solver.runner.runs)
        if followed == self._followed:
            return
        self._followed, neighbours = followed, []
        if project.shown in order:
            place = order.index(project.shown)
            self.list.setCurrentIndex(self.rows.index(place))
            neighbours = order[place + 1 : place + 2] + order[max(place - 1, 0) : place]
        self.solver.predictor.prepare(neighbours, now=not self.solver.runner.runs)

    def _arrange(self) -> None:
        self.rows.arrange()
        self._followed = None
        self.refresh()

    def _go_to_the_top(self) -> None:
        if self.rows.by_doubt and self.rows.order and self.project.batch.is_open:
            self.project.show(self.rows.order[0])

    def _sort(self, by_doubt: bool) -> None:
        self.rows.by_doubt = by_doubt
        self._arrange()

    def _on_row(self, index: QModelIndex) -> None:
        self.editor.attempt(partial(self.project.show, self.rows.order[index.row()]))

    @property
    def _nearby(self) -> Path:
        return next((file.parent for file in self.project.work.files), Path.cwd())

    def _add_folder(self) -> None:
        if folder := self.ask_for_folder("The folder or plate of images", self._nearby):
            practice.leave_samples(self.editor)
            self.job.add([folder])

    def _add_files(self) -> None:
        if files := QFileDialog.getOpenFileNames(self, "The images", str(self._nearby))[0]:
            practice.leave_samples(self.editor)
            self.job.add(list(map(Path, files)))

    def _try_sample(self) -> None:
        """In a project of its own, so that no other image teaches or is taught by it."""
        editor = self.editor
        if not practice.is_in_sample_folder(editor):
            question = "It closes this project. Unsaved work is kept, and offered again. Go on?"
            if practice.has_own_images(editor) and not self.confirm("The sample folder", question):
                return
            practice.start_new_project(editor)
            self.project.change_settings(objects=True)  # Its nuclei are there to be counted.
        self.job.add_sample()

    def _fill(self, menu: QMenu) -> None:
        batch = self.project.batch
        actions: list[tuple[str, Callable[[], object], Any]] = [
            ("Try the sample folder", self._try_sample, True),
            ("Open a project…", self._open_project, True),
            ("Review a run of divmbest apply…", self._open_run, True),
            ("Show the results", partial(show_file, batch.output or Path()), batch.output),
            ("Put the results elsewhere…", self._choose_output, self.project.images),
            ("Save the folder's model…", self._save_model, batch.model),
        ]
        for text, action, enabled in actions:
            self.add_action(menu, text, action, enabled=bool(enabled))

    def _open_project(self) -> None:
        if path := ask_for_project(self):
            self.project_chosen.emit(path)

    def _open_run(self) -> None:
        question = "Its model takes the place of this project's. Your own labels stay. Go on?"
        folder = self.ask_for_folder("The folder that divmbest apply wrote", self._nearby)
        if folder and (self.project.batch.model is None or self.confirm("Review a run", question)):
            practice.leave_samples(self.editor)
            self.job.open_run(folder)

    def _choose_output(self) -> None:
        if parent := self.ask_for_folder("Where to make the folder of results", self._nearby):
            self.job.choose_output(parent)

    def _save_model(self) -> None:
        suggestion = self._nearby.parent / "model.npz"
        if path := self.ask_where_to_save("Save the model", suggestion, "Model (*.npz)"):
            self.job.save_model(path)
