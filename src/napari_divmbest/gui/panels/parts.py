"""Small pieces that the panels share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMenu,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..editor import Editor


class Panel(QWidget):
    """A column of controls that act on an editor's project."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor, self.project = editor, editor.project
        self.column = column(parent=self)

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
        button = plain_button(text, tooltip)
        button.clicked.connect(lambda: self.editor.attempt(action))
        return button

    def toggle(self, text: str, tooltip: str, action: Callable[[bool], object]) -> QPushButton:
        button = plain_button(text, tooltip)
        button.setCheckable(True)
        button.clicked.connect(lambda on: self.editor.attempt(lambda: action(on)))
        return button

    def tick_box(self, text: str, tooltip: str, action: Callable[[bool], object]) -> QCheckBox:
        box = QCheckBox(text)
        box.setToolTip(tooltip)
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        box.clicked.connect(lambda on: self.editor.attempt(lambda: action(on)))
        return box

    def menu_button(self, text: str, tooltip: str, fill: Callable[[QMenu], None]) -> QPushButton:
        """A button whose menu is filled each time that it opens."""
        button = plain_button(text, tooltip)
        button.setObjectName("more" if text == "…" else "menu")
        menu = QMenu(button)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: fill(menu))
        button.setMenu(menu)
        return button

    def add_action(
        self, menu: QMenu, text: str, action: Callable[[], object], *, enabled: bool = True
    ) -> None:
        item = menu.addAction(text.replace("&", "&&"))
        assert item is not None
        item.setEnabled(enabled)
        item.triggered.connect(lambda: self.editor.attempt(action))

    def confirm(self, title: str, question: str) -> bool:
        return QMessageBox.question(self, title, question) == QMessageBox.StandardButton.Yes

    def ask_for_folder(self, title: str, start: Path) -> Path | None:
        folder = QFileDialog.getExistingDirectory(self, title, str(start))
        return Path(folder) if folder else None

    def ask_where_to_save(self, title: str, suggestion: Path, pattern: str) -> Path | None:
        """`pattern` lists formats, as "TIFF (*.tif);;PNG (*.png)". The result may be replaced."""
        # The dialog adds the suffix itself, so that it asks before replacing that very file.
        dialog = QFileDialog(self, title, str(suggestion), pattern)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suggestion.suffix)

        def follow(chosen: str) -> None:
            dialog.setDefaultSuffix(_endings(chosen)[0])
            dialog.selectFile(_in_format(Path(dialog.selectedFiles()[0]), chosen, pattern).name)

        dialog.filterSelected.connect(follow)
        try:
            if not dialog.exec():
                return None
            path = typed = Path(dialog.selectedFiles()[0])
            chosen = dialog.selectedNameFilter()
        finally:
            dialog.deleteLater()
        # A system's own dialog leaves the name alone, or changes only its last suffix.
        last = Path(f"name{_endings(chosen)[0]}").suffix
        is_typed = typed.name != suggestion.name and typed.suffix != last
        if not (is_typed or typed.name.endswith(_endings(chosen)[0])):
            path = _in_format(typed, chosen, pattern)
        was_asked = path == typed and not path.is_dir()
        may_write = was_asked or not path.exists() or self.confirm(title, f"Replace {path.name}?")
        return path if may_write else None


def _endings(pattern: str) -> list[str]:
    return re.findall(r"\*(\.[\w.]+)", pattern)


def _in_format(path: Path, chosen: str, pattern: str) -> Path:
    suffixes = {f".{part}" for ending in _endings(pattern) for part in ending.split(".")}
    while path.suffix in suffixes:
        path = path.with_suffix("")
    return path.with_name(path.name + _endings(chosen)[0])


class Choice(QComboBox):
    """A drop-down list of Python objects that does not widen the dock."""

    chosen = Signal(object)

    def __init__(self, tooltip: str) -> None:
        super().__init__()
        self.setToolTip(tooltip)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._options: list[tuple[str, Any]] = []
        self.currentIndexChanged.connect(lambda: self.chosen.emit(self.value))

    @property
    def value(self) -> Any:
        return self._options[self.currentIndex()][1] if self.currentIndex() >= 0 else None

    def offer(self, options: Sequence[tuple[str, Any]], current: Any) -> None:
        self.blockSignals(True)
        if list(options) != self._options:
            self._options = list(options)
            self.clear()
            self.addItems([text for text, _ in options])
        values = [value for _, value in options]
        self.setCurrentIndex(values.index(current) if current in values else -1)
        self.blockSignals(False)


def plain_button(text: str, tooltip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tooltip)
    # With the focus, a button would take the space bar from napari's pan tool.
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def label(text: str = "", *, name: str = "", wrap: bool = False) -> QLabel:
    """Users' names for layers and classes may look like markup, so labels show plain text."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(name)
    widget.setWordWrap(wrap)
    return widget


def mark(widget: QWidget, name: str, on: bool) -> None:
    """Set a property that the style sheet asks about."""
    if bool(widget.property(name)) != on and (style := widget.style()) is not None:
        widget.setProperty(name, on)
        style.polish(widget)
        widget.update()


def scrolling(page: QWidget) -> QScrollArea:
    scroller = QScrollArea()
    scroller.setWidgetResizable(True)
    scroller.setFrameShape(QScrollArea.Shape.NoFrame)
    scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroller.setWidget(page)
    return scroller


def captioned(caption: str, *widgets: QWidget) -> QBoxLayout:
    layout = row(label(caption, name="caption"), *widgets)
    layout.setStretch(1, 1)
    return layout


def row(*items: QWidget | QBoxLayout, parent: QWidget | None = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, parent)


def column(*items: QWidget | QBoxLayout, parent: QWidget | None = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, parent)


def add(layout: QBoxLayout, *items: QWidget | QBoxLayout) -> None:
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)


def empty(layout: QBoxLayout) -> None:
    """Delete a layout's widgets."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()


def _filled(
    layout: QBoxLayout, items: Sequence[QWidget | QBoxLayout], parent: QWidget | None
) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    if parent is not None:
        parent.setLayout(layout)
    add(layout, *items)
    return layout
