"""The box that says what to do next, and how far the work under way has come."""

from collections.abc import Callable, Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QProgressBar

from ..editor import Editor, Message
from ..runner import Run
from .parts import Panel, add, column, label, mark, row


class Banner(Panel):
    def __init__(self, editor: Editor, cancel: Callable[[], object]) -> None:
        super().__init__(editor)
        self.hint = label(wrap=True)
        self.hint.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._offered: Callable[[], object] = lambda: None
        self.offer = self.button("", "", lambda: self._offered())
        self.cancel = self.button("Cancel", "Stop the work under way", cancel)
        self._box = QFrame()
        self._box.setObjectName("hint")
        self._box.setMinimumHeight(51)
        line = row(column(self.hint, self.offer), self.cancel, parent=self._box)
        line.setContentsMargins(7, 2, 4, 3)
        line.setStretch(0, 1)
        self._progress = QProgressBar()
        self._progress.setTextVisible(False)
        self._progress.setFixedHeight(4)
        add(self.column, self._box, self._progress)
        self.column.setSpacing(0)

    def show_message(self, message: Message) -> None:
        self.hint.setText(message.text)
        self.offer.setVisible(message.offer is not None)
        text, self._offered = message.offer or ("", lambda: None)
        self.offer.setText(text)
        mark(self._box, "problem", message.is_problem)

    def show_progress(self, runs: Sequence[Run]) -> None:
        self.cancel.setVisible(bool(runs))
        self.cancel.setEnabled(bool(runs))
        bar, value = self._progress, max(round(100 * runs[0].fraction), 3) if runs else 0
        if value != bar.value():
            # Otherwise Qt repaints the whole window, canvas included, before setValue returns.
            bar.setUpdatesEnabled(False)
            bar.setValue(value)
            bar.setUpdatesEnabled(True)
        bar.setToolTip(runs[0].text if runs else "")
