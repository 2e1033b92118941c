"""The offer of work that was never saved."""

from datetime import datetime
from functools import partial

from qtpy.QtWidgets import QMenu

from ..editor import Editor
from ..state.recovery import Leftover
from .parts import Panel, add, label, row


class RecoveryPanel(Panel):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.text = label(wrap=True)
        restore = self.button("Restore", "Go on with that work", self._restore)
        self.more = self.menu_button("…", "Older work, later, discard", self._fill_menu)
        add(self.column, line := row(self.text, restore, self.more))
        line.setStretch(0, 1)
        self.hide()
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        leftovers = self.editor.leftovers
        self.setVisible(bool(leftovers))
        self.text.setText(f"Unsaved work on {_described(leftovers[0])}" if leftovers else "")

    def _restore(self) -> None:
        self.editor.open_project(self.editor.leftovers[0])

    def _fill_menu(self, menu: QMenu) -> None:
        editor = self.editor
        for one in editor.leftovers[1:]:
            self.add_action(menu, f"Restore {_described(one)}", partial(editor.open_project, one))
        self.add_action(menu, "Ask me next time", editor.leftovers.clear)
        self.add_action(menu, "Discard this work", self._discard)

    def _discard(self) -> None:
        if self.confirm("Discard unsaved work", "It cannot be brought back. Discard it?"):
            self.editor.recovery.discard(self.editor.leftovers.pop(0))


def _described(leftover: Leftover) -> str:
    first, *others = leftover.names or ["an image"]
    more = f" and {len(others)} more" * bool(others)
    return f"{first[:40]}{more} ({datetime.fromtimestamp(leftover.time):%d %b, %H:%M})"
