"""A job as a column of numbered steps, in which the next one stands out."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton, QSizePolicy, QWidget

from ..editor import Editor
from .parts import Panel, add, column, label, mark, row


class Step(Panel):
    """`heading` has the number and the title, and room for the step's main controls."""

    def __init__(self, editor: Editor, title: str) -> None:
        super().__init__(editor)
        self.number, self.title = label(name="number"), label(title, name="step")
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.title.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.heading = row(self.number, self.title)
        add(self.column, self.heading)

    def showEvent(self, event: object) -> None:
        self.refresh()

    def refresh(self) -> None:
        """Bring the controls up to date."""


class Steps(QWidget):
    """Holds every step once, in order, and shows those of one job."""

    def __init__(self, *steps: Step) -> None:
        super().__init__()
        self.steps = steps
        self._shown: Sequence[Step] = ()
        self._due: QWidget | None = None
        layout = column(*steps, parent=self)
        layout.setContentsMargins(0, 2, 0, 2)
        layout.setSpacing(8)

    def show_only(self, steps: Sequence[Step]) -> None:
        if steps == self._shown:
            return
        self._shown = steps
        for step in self.steps:
            if step not in steps:
                step.hide()
        for number, step in enumerate(steps, 1):
            step.number.setText(str(number))
            step.show()

    def stress(self, due: QWidget) -> None:
        """`due` is the button to press next, or a step that is done on the image."""
        if isinstance(self._due, QPushButton) and self._due is not due:
            mark(self._due, "due", False)
        if isinstance(due, QPushButton):
            mark(due, "due", True)
        self._due = due
        for step in self.steps:
            mark(step.number, "due", step is due or step.isAncestorOf(due))
