"""The last step of cutting out a region: accepting, exporting and measuring it."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QWidget

from ..accepting import AcceptAs, can_accept, undo
from ..editor import Editor
from ..state.review import accepted_of
from .parts import Choice, add, row
from .results import ResultsPanel, can_export_labels
from .steps import Step


class KeepStep(Step):
    def __init__(
        self,
        editor: Editor,
        results: ResultsPanel,
        accept: Callable[[AcceptAs], object],
        show_results: Callable[[], object],
    ) -> None:
        super().__init__(editor, "Keep")
        self._show_results = show_results
        self.accept_as = Choice(
            "Classes keep their values. The next object gets a number of its own and clears the "
            "strokes. Instances are numbered one by one, with touching objects split."
        )
        self.accept_as.offer([(how.value, how) for how in AcceptAs], AcceptAs.CLASSES)
        self.accept = self.button(
            "Accept", "Keep the candidate on show", lambda: accept(self.accept_as.value)
        )
        self.undo = self.button("Undo", "Take back the last accept", partial(undo, editor))
        self.export = self.button(
            "Export labels…", "Write a TIFF, ROIs, a cut-out PNG or more", results.export_labels
        )
        self.measure = self.button("Measure", "The table of what you accepted", self._measure)
        add(self.heading, self.accept)
        self.heading.addWidget(self.accept_as, 1)
        add(self.heading, self.undo)
        add(self.column, row(self.export, self.measure))
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        work = self.project.work
        self.accept.setEnabled(can_accept(self.editor))
        self.accept_as.setEnabled(work.candidates is not None)
        self.undo.setEnabled(bool(self.project.accepts))
        self.export.setEnabled(can_export_labels(work))
        self.measure.setEnabled(bool(work.candidates or accepted_of(work)))

    def _measure(self) -> None:
        if not accepted_of(self.project.work):
            raise ValueError("Press Accept first: the table measures what you have accepted.")
        self._show_results()

    def due(self) -> QWidget:
        is_accepted = self.editor.candidate_layers.is_veiled and accepted_of(self.project.work)
        return self.export if is_accepted else self.accept
