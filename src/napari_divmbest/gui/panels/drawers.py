"""Folded headings at the foot of the dock, for what no job needs every time."""

from collections.abc import Callable, Mapping
from functools import partial

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QFrame, QGridLayout, QPushButton, QSizePolicy, QWidget

from .parts import add, column, label, plain_button, row, scrolling


class Fold(QPushButton):
    """A heading that unfolds something."""

    def __init__(self, title: str, tooltip: str, unfold: Callable[[bool], object]) -> None:
        super().__init__()
        self.title = title
        self.setObjectName("fold")
        self.setToolTip(tooltip)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.toggled.connect(self._point)
        self.clicked.connect(lambda on: unfold(on))
        self._point(False)

    def _point(self, is_open: bool) -> None:
        self.setText(f"{'▾' if is_open else '▸'} {self.title}")


class Drawer(QFrame):
    """As high as its page, unless that wants all the room."""

    def __init__(self, title: str, page: QWidget, close: Callable[[], object]) -> None:
        super().__init__()
        self.page, self.scroller = page, scrolling(page)
        back = plain_button("Close", "Back to the steps")
        back.clicked.connect(lambda: close())
        self._heading = row(label(title, name="title"), back)
        self._heading.setStretch(0, 1)
        column(self._heading, self.scroller, parent=self).setContentsMargins(0, 4, 0, 0)
        self.hide()

    def sizeHint(self) -> QSize:
        return self.page.sizeHint() + QSize(0, self._heading.sizeHint().height() + 14)


class Drawers(QWidget):
    """`pages` has each drawer's tooltip and page, by title. An open one lies over `steps`."""

    def __init__(self, steps: QWidget, pages: Mapping[str, tuple[str, QWidget]]) -> None:
        super().__init__()
        self.scroller = scrolling(steps)
        self.unfolded: str | None = None
        self.folds: dict[str, Fold] = {}
        self.drawers: dict[str, Drawer] = {}
        self.foot, self._room = row(), QGridLayout()
        self._room.addWidget(self.scroller, 0, 0)
        for title, (tooltip, page) in pages.items():
            self.folds[title] = Fold(title, tooltip, partial(self._toggle, title))
            self.drawers[title] = Drawer(title, page, partial(self.unfold, None))
            self._room.addWidget(self.drawers[title], 0, 0)
            add(self.foot, self.folds[title])
        self.foot.addStretch()
        rule = QFrame()
        rule.setObjectName("rule")
        layout = column(parent=self)
        layout.addLayout(self._room, 1)
        add(layout, rule, self.foot)

    def _toggle(self, title: str, on: bool) -> None:
        self.unfold(title if on else None)

    def unfold(self, title: str | None) -> None:
        self.unfolded = title
        for name, drawer in self.drawers.items():
            self.folds[name].setChecked(name == title)
            drawer.setVisible(name == title)
        self.fit()

    def fit(self) -> None:
        """A short page leaves the first steps in sight, so that its effect can be seen."""
        is_full = False
        if drawer := self.drawers.get(self.unfolded or ""):
            is_full = drawer.page.sizePolicy().verticalPolicy() == QSizePolicy.Policy.Expanding
            place = Qt.AlignmentFlag(0) if is_full else Qt.AlignmentFlag.AlignBottom
            self._room.setAlignment(drawer, place)
            drawer.updateGeometry()
        self.scroller.setVisible(not is_full)
