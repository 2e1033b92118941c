"""The Folder tab: from a folder of images to its tables."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QModelIndex, Qt
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QMenu, QPushButton

from ...io.finding import place_of
from ...jobs.patterns import NamePattern
from ..accepting import AcceptAs
from ..editor import Message
from ..folder.hints import next_step
from ..folder.job import FolderJob, show_file
from ..painting import add_class
from ..solving import Solver
from ..state.objects import has_objects
from ..state.review import State, accepted_of, address_of
from .classes import ClassRows
from .image_list import ImageList, ImageRows
from .parts import Choice, Panel, add, captioned, label, row


class FolderPanel(Panel):
    def __init__(self, job: FolderJob, solver: Solver, accept: Callable[[AcceptAs], None]) -> None:
        super().__init__(editor := job.editor)
        self.job, self.solver, self._accept = job, solver, accept
        self.rows = ImageRows(job)
        self.list = ImageList(self.rows)
        self.list.pressed.connect(self._on_row)
        self.summary = label(name="faint", wrap=True)
        self.order = Choice("Doubt is high if the candidates disagree or the image is unfamiliar")
        self.order.offer([("doubtful first", True), ("as added", False)], True)
        self.order.chosen.connect(self._sort)
        self.more = self.menu_button("…", "A run made elsewhere, the model, results", self._fill)
        self.more.setObjectName("more")
        self.candidate = Choice("The candidate on show (the , and . keys)")
        self.candidate.setPlaceholderText("no candidates yet")
        self.candidate.chosen.connect(lambda k: editor.attempt(partial(self.project.pick, k)))
        self.objects = QCheckBox("Count objects")
        self.objects.setToolTip("Tell touching objects apart. Otherwise each class is an area.")
        self.objects.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.objects.clicked.connect(self._count_objects)
        self.back = self.button("Back", "The image above (Page Up)", partial(self.step, -1))
        self.skip = self.button("Skip", "The image below (Page Down)", partial(self.step, 1))
        self.exclude = self.toggle(
            "Exclude", "Leave this image out of the teaching and the figures (9)", self._exclude
        )
        self.accept = self.button(
            "Accept, next", "Keep the candidate on show, and go on (0)", self.accept_and_go_on
        )
        self.teach = self.button(
            "",
            "Learn from every stroke, pick and accepted image, and segment all the other images",
            partial(job.run, teach=True),
        )
        self.resume = self.button("", "Go on with the same model where it stopped", job.run)
        self.pattern = QLineEdit()
        self.pattern.setPlaceholderText("optional, as in {condition}_{well}_*")
        self.pattern.setToolTip(
            "Each {word} takes a part of the file's name into a column. * skips a part, and "
            "{folder}/* reads the folder's name."
        )
        self.pattern.textEdited.connect(lambda text: self.project.change_batch(pattern=text))
        self.pattern.returnPressed.connect(self.pattern.clearFocus)
        self.preview = label(name="faint", wrap=True)
        self.tables = self.button(
            "Make tables and report",
            "A row for each image, a row for each object, and a report, with your corrections",
            partial(job.run, tables=True),
        )
        self.keys: dict[str, Callable[[], object]] = {
            "PageUp": partial(self.step, -1),
            "PageDown": partial(self.step, 1),
            "9": lambda: self._exclude(not self.project.work.is_excluded),
            "0": self.accept_and_go_on,
        }
        self.runners = job.runner, job.reader, self.rows.runner, solver.predictor.runner
        self._followed: object = None
        self._lay_out()
        editor.changed.connect(self.refresh)
        job.runner.changed.connect(self.refresh)
        job.advanced.connect(self.refresh)
        job.settled.connect(self._arrange)
        job.ended.connect(self._go_to_the_top)

    def _lay_out(self) -> None:
        adding = row(
            self.button("Add folder…", "A folder of images, or a plate", self._add_folder),
            self.button("Add files…", "Some image files", self._add_files),
            self.order,
            self.more,
        )
        adding.setStretch(2, 1)
        new_class = self.button("Add class", "Add a class", partial(add_class, self.editor))
        choosing = row(new_class, self.objects, self.candidate)
        choosing.setStretch(2, 1)
        add(
            self.column,
            adding,
            self.list,
            self.summary,
            ClassRows(self.editor),
            choosing,
            row(self.back, self.skip, self.exclude, self.accept),
            row(self.teach, self.resume),
            captioned("File names", self.pattern),
            self.preview,
            self.tables,
        )
        self.column.setStretch(1, 1)
        self.column.setSpacing(4)

    def showEvent(self, event: object) -> None:
        self.rows.stop_loading()
        self.refresh()

    def next_step(self, usual: Message) -> Message:
        return next_step(self.job, self.solver, usual)

    def step(self, by: int) -> None:
        order, shown = self.rows.order, self.project.shown
        place = order.index(shown) + by if shown in order else 0
        if 0 <= place < len(order):
            self.project.show(order[place])
        elif by > 0 and order:
            self.editor.say("That was the last image. Teach again, or make the tables.")

    def accept_and_go_on(self) -> None:
        work = self.project.work
        # A hidden candidate must not replace the accepted labels on show, which may be touched up.
        if not (self.editor.candidate_layers.is_veiled and accepted_of(work)):
            self._accept(AcceptAs.INSTANCES if has_objects(work) else AcceptAs.CLASSES)
        self.project.update(is_excluded=False)
        self.step(1)

    def refresh(self, *_: object) -> None:
        project, work = self.project, self.project.work
        if project.images.keys() != set(self.rows.order):
            self.rows.arrange()
        self._follow()
        if not self.isVisible():
            return
        counts = Counter(map(self.job.state_of, project.images))
        states = ", ".join(f"{counts[state]} {state.value}" for state in State if counts[state])
        self.summary.setText(states or "No images yet.")
        self.rows.redraw()
        names = work.candidates.names if work.candidates else ()
        self.candidate.offer([(f"{k + 1} {name}", k) for k, name in enumerate(names)], work.current)
        self.objects.setChecked(project.settings.objects)
        self.exclude.setChecked(work.is_excluded)
        self.accept.setEnabled(not self.solver.is_stale and self.editor.counter.is_settled)
        for button in (self.back, self.skip, self.exclude):
            button.setEnabled(bool(work.id))
        has_model, is_idle = project.batch.model is not None, not self.job.runner.runs
        can_teach = bool(counts[State.TAUGHT] or counts[State.ACCEPTED])
        self.teach.setText("Teach again and run" if has_model else "Teach and run")
        self.teach.setEnabled(can_teach)
        self.resume.setText(f"Run the other {counts[State.NOT_RUN]}")
        is_known = is_idle and not self.job.reader.runs
        self.resume.setVisible(has_model and is_known and counts[State.NOT_RUN] > 0)
        self.tables.setEnabled(has_model or can_teach)
        self._stress(self.teach if not has_model else self._due(counts))
        if self.pattern.text() != project.batch.pattern:
            self.pattern.setText(project.batch.pattern)
        self.preview.setText(self._what_the_pattern_reads())

    def _due(self, counts: Counter[State]) -> QPushButton:
        if self.resume.isVisible():
            return self.resume
        shown = self.project.shown
        is_open = shown and self.job.state_of(shown) in (State.PREDICTED, State.TAUGHT)
        return self.accept if is_open and counts[State.PREDICTED] else self.tables

    def _stress(self, due: QPushButton) -> None:
        """The button of the likeliest next step stands out."""
        for button in (self.teach, self.resume, self.accept, self.tables):
            if button.objectName() != (name := "main" * (button is due)):
                button.setObjectName(name)
                button.setStyleSheet(" " * (button is due))  # Qt then restyles it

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

    def _what_the_pattern_reads(self) -> str:
        batch, address = self.project.batch, address_of(self.project.work)
        if address is None or not batch.pattern.strip():
            return "A pattern turns parts of names into columns."
        try:
            pattern = NamePattern.parse(batch.pattern)
        except ValueError as error:
            return str(error)
        path, position = address
        name = place_of(path, batch.output) if batch.output else path.as_posix()
        fields = pattern.read(name) or (pattern.read(f"{name}/{position}") if position else {})
        read = ", ".join(f"{field} = {value}" for field, value in fields.items())
        return f"Here: {read}" if read else f"It does not fit {path.name}."

    def _arrange(self) -> None:
        self.rows.arrange()
        self._followed = None
        self.refresh()

    def _go_to_the_top(self) -> None:
        if self.rows.by_doubt and self.rows.order and self.isVisible():
            self.project.show(self.rows.order[0])

    def _sort(self, by_doubt: bool) -> None:
        self.rows.by_doubt = by_doubt
        self._arrange()

    def _on_row(self, index: QModelIndex) -> None:
        self.editor.attempt(partial(self.project.show, self.rows.order[index.row()]))

    def _count_objects(self, on: bool) -> None:
        self.editor.attempt(partial(self.project.change_settings, objects=on))

    def _exclude(self, on: bool) -> None:
        self.project.update(is_excluded=on)
        if on:
            self.step(1)

    @property
    def _nearby(self) -> Path:
        return next((file.parent for file in self.project.work.files), Path.cwd())

    def _add_folder(self) -> None:
        if folder := self.ask_for_folder("The folder or plate of images", self._nearby):
            self.job.add([folder])

    def _add_files(self) -> None:
        if files := QFileDialog.getOpenFileNames(self, "The images", str(self._nearby))[0]:
            self.job.add(list(map(Path, files)))

    def _fill(self, menu: QMenu) -> None:
        batch = self.project.batch
        actions: list[tuple[str, Callable[[], object], Any]] = [
            ("Add the sample folder", self.job.add_sample, True),
            ("Review a run of divmbest apply…", self._open_run, True),
            ("Show the results", partial(show_file, batch.output or Path()), batch.output),
            ("Put the results elsewhere…", self._choose_output, self.project.images),
            ("Save the folder's model…", self._save_model, batch.model),
        ]
        for text, action, enabled in actions:
            self.add_action(menu, text, action, enabled=bool(enabled))

    def _open_run(self) -> None:
        question = "Its model takes the place of this project's. Your own labels stay. Go on?"
        folder = self.ask_for_folder("The folder that divmbest apply wrote", self._nearby)
        if folder and (self.project.batch.model is None or self.confirm("Review a run", question)):
            self.job.open_run(folder)

    def _choose_output(self) -> None:
        if parent := self.ask_for_folder("Where to make the folder of results", self._nearby):
            self.job.choose_output(parent)

    def _save_model(self) -> None:
        suggestion = self._nearby.parent / "model.npz"
        if path := self.ask_where_to_save("Save the model", suggestion, "Model (*.npz)"):
            self.job.save_model(path)
