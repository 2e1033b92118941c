"""The later steps of a folder: teaching, checking the answers, and making the tables."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QLineEdit, QWidget

from ...io.finding import place_of
from ...jobs.patterns import NamePattern
from ..accepting import AcceptAs, can_accept
from ..comparing import Comparison
from ..state.objects import has_objects
from ..state.review import State, accepted_of, address_of
from .folder import FolderStep
from .parts import Choice, add, captioned, label, row
from .steps import Step


class TeachStep(Step):
    def __init__(self, folder: FolderStep) -> None:
        super().__init__(folder.editor, "Teach")
        self.folder = folder
        self.teach = self.button(
            "",
            "Learn from every stroke, pick and accepted image, and segment all the other images",
            partial(folder.job.run, teach=True),
        )
        self.resume = self.button("", "Go on with the same model where it stopped", folder.job.run)
        add(self.heading, self.resume, self.teach)
        folder.refreshed.connect(self.refresh)

    def refresh(self) -> None:
        job, left = self.folder.job, self.folder.counts[State.NOT_RUN]
        has_model = self.project.batch.model is not None
        self.teach.setText("Teach again and run" if has_model else "Teach and run")
        self.teach.setEnabled(self.folder.can_teach)
        self.resume.setText(f"Run the other {left}")
        self.resume.setVisible(has_model and left > 0 and not (job.runner.runs or job.reader.runs))

    def due(self) -> QWidget | None:
        if self.folder.job.runner.runs:
            return self
        if self.project.batch.model is None:
            return self.teach
        return None if self.resume.isHidden() else self.resume


class CheckStep(Step):
    def __init__(
        self, folder: FolderStep, comparison: Comparison, accept: Callable[[AcceptAs], object]
    ) -> None:
        super().__init__(editor := folder.editor, "Check")
        self.folder, self._accept = folder, accept
        self.candidate = Choice("The candidate on show (the , and . keys)")
        self.candidate.setPlaceholderText("no candidates yet")
        self.candidate.chosen.connect(lambda k: editor.attempt(partial(comparison.pick, k)))
        self.outline = self.toggle("Outline", "Draw outlines, not fills", comparison.set_outline)
        back, skip = partial(folder.step, -1), partial(folder.step, 1)
        self.back = self.button("Back", "The image above (Page Up)", back)
        self.skip = self.button("Skip", "The image below (Page Down)", skip)
        self.exclude = self.toggle(
            "Exclude", "Leave this image out of the teaching and the figures (9)", self._exclude
        )
        self.accept = self.button(
            "Accept, next", "Keep the candidate on show, and go on (0)", self._accept_and_go_on
        )
        self.keys: dict[str, Callable[[], object]] = {
            "PageUp": back,
            "PageDown": skip,
            "9": lambda: self._exclude(not self.project.work.is_excluded),
            "0": self._accept_and_go_on,
        }
        self.heading.addWidget(self.candidate, 1)
        add(self.heading, self.outline)
        add(self.column, row(self.back, self.skip, self.exclude, self.accept))
        folder.refreshed.connect(self.refresh)

    def refresh(self) -> None:
        work = self.project.work
        names = work.candidates.names if work.candidates else ()
        self.candidate.offer([(f"{k + 1} {name}", k) for k, name in enumerate(names)], work.current)
        self.outline.setChecked(self.editor.candidate_layers.outline)
        self.exclude.setChecked(work.is_excluded)
        self.accept.setEnabled(can_accept(self.editor))
        for control in (self.candidate, self.outline):
            control.setEnabled(bool(names))
        for button in (self.back, self.skip, self.exclude):
            button.setEnabled(bool(work.id))

    def due(self) -> QWidget | None:
        state = self.project.shown and self.folder.job.state_of(self.project.shown)
        is_open = state in (State.PREDICTED, State.TAUGHT) and self.folder.counts[State.PREDICTED]
        return self.accept if is_open else None

    def _accept_and_go_on(self) -> None:
        work = self.project.work
        # A hidden candidate must not replace the accepted labels on show, which may be touched up.
        if not (self.editor.candidate_layers.is_veiled and accepted_of(work)):
            self._accept(AcceptAs.INSTANCES if has_objects(work) else AcceptAs.CLASSES)
        self.project.update(is_excluded=False)
        self.folder.step(1)

    def _exclude(self, on: bool) -> None:
        self.project.update(is_excluded=on)
        if on:
            self.folder.step(1)


class TablesStep(Step):
    def __init__(self, folder: FolderStep) -> None:
        super().__init__(folder.editor, "Tables")
        self.folder = folder
        self.pattern = QLineEdit()
        self.pattern.setPlaceholderText("optional, as in {condition}_{well}_*")
        self.pattern.setToolTip(
            "Each {word} takes a part of the file's name into a column. * skips a part, and "
            "{folder}/* reads the folder's name."
        )
        self.pattern.textEdited.connect(lambda text: self.project.change_batch(pattern=text))
        self.pattern.returnPressed.connect(self.pattern.clearFocus)
        self.preview = label(name="faint", wrap=True)
        self.filtered = label(name="faint", wrap=True)
        self.make = self.button(
            "Make tables and report",
            "A row for each image, a row for each object, and a report, with your corrections",
            partial(folder.job.run, tables=True),
        )
        add(self.heading, self.make)
        add(self.column, captioned("File names", self.pattern), self.preview, self.filtered)
        folder.refreshed.connect(self.refresh)

    def refresh(self) -> None:
        batch = self.project.batch
        self.make.setEnabled(batch.model is not None or self.folder.can_teach)
        if self.pattern.text() != batch.pattern:
            self.pattern.setText(batch.pattern)
        self.preview.setText(self._what_the_pattern_reads())
        columns = ", ".join(f'"{one.column}"' for one in self.project.filters)
        self.filtered.setText(f"Filters set in the Count objects job: {columns}")
        self.filtered.setVisible(bool(columns) and self.project.settings.objects)

    def due(self) -> QWidget:
        return self.make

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
