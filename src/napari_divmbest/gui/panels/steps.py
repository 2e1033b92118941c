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

    def due(self) -> QWidget | None:
        """The button to press next, or the step itself while it is under way; None once done."""
        return None


class Steps(QWidget):
    """Holds every step once, in order, and shows those of one job."""

    def __init__(self, *steps: Step) -> None:
        super().__init__()
        self.steps = steps
        self._shown: Sequence[Step] = ()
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

    def stress_the_next(self) -> None:
        due = next(filter(None, (step.due() for step in self._shown)), None)
        for button in self.findChildren(QPushButton):
            mark(button, "due", button is due)
        for step in self.steps:
            mark(step.number, "due", due is not None and step.isAncestorOf(due))
