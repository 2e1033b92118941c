"""The top of the Count tab: the switch, the border class, the brushes and the candidates."""

from functools import partial
from math import ceil

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QCheckBox, QPushButton, QSizePolicy

from .. import painting
from ..editor import Editor
from ..solving import Solver
from .classes import swatch
from .gallery import Gallery
from .parts import Choice, Panel, add, empty, label, row

_NEW = -1


class Strip(Gallery):
    """Small tiles, five in a row, each under its count."""

    smallest_picture = QSize(58, 46)

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        rows = ceil(len(self.spread.tiles) / 5) if self.spread else 1
        return QSize(0, min(rows, 2) * 84)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class SetupPanel(Panel):
    def __init__(self, editor: Editor, solver: Solver) -> None:
        super().__init__(editor)
        self.solver = solver
        self.switch = QCheckBox("Separate objects")
        self.switch.setToolTip("Give each cell or particle its own number")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.clicked.connect(lambda on: editor.attempt(partial(self._change, objects=on)))
        self.border = Choice("A class that you paint along the walls between touching objects")
        self.border.chosen.connect(lambda value: editor.attempt(partial(self._set_border, value)))
        self.segment = self.button(
            "Count", "Find the objects that the strokes describe", self._count
        )
        self.segment.setObjectName("main")
        self.brushes: dict[int, QPushButton] = {}
        self._brushes, self._listed = row(), None
        self.strip = Strip()
        top, brushes = (
            row(self.switch, self.border),
            row(label("Paint"), self._brushes, self.segment),
        )
        top.setStretch(1, 1)
        brushes.setStretch(1, 1)
        add(self.column, top, brushes, self.strip)

    def refresh(self) -> None:
        classes, settings = self.project.classes, self.project.settings
        self.switch.setChecked(settings.objects)
        others = [one for one in classes.known.values() if one.value != classes.background]
        options = [("no border class", 0)]
        options += [(f"border class: {one.name}", one.value) for one in others if others[1:]]
        values = [value for _, value in options]
        current = settings.border if settings.border in values else 0
        self.border.offer(options + [("add a border class", _NEW)] * (not current), current)
        self.border.setEnabled(settings.objects)
        if classes != self._listed:
            self._list_brushes()
        for value, button in self.brushes.items():
            button.setChecked(painting.brush_class(self.editor) == value)

    def _list_brushes(self) -> None:
        self._listed, self.brushes = self.project.classes, {}  # type: ignore[assignment]
        empty(self._brushes)
        for value, known in self.project.classes.known.items():
            text, paint = known.name.replace("&", "&&"), partial(self._paint, value)
            button = self.brushes[value] = self.toggle(text, f"Paint with label {value}", paint)
            button.setIcon(swatch(known.colour))
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._brushes.addWidget(button, 5 + len(known.name))

    def _paint(self, value: int, _: bool) -> None:
        """Whoever paints from this tab is after objects."""
        painting.paint_with(self.editor, value)
        self.project.change_settings(objects=True)

    def _count(self) -> None:
        self.project.change_settings(objects=True)
        self.solver.segment()

    def _change(self, **changes: int) -> None:
        self.project.change_settings(**changes)
        if self.solver.live and self.solver.has_evidence and not self.solver.runner.runs:
            self.solver.segment()

    def _set_border(self, value: int) -> None:
        if value == _NEW:
            value = self.project.add_class()
            self.project.set_classes(self.project.classes.changed(value, name="border"))
            if self.editor.images.source is not None:
                painting.paint_with(self.editor, value)
        self._change(border=value)
        if value and value not in self.project.stroke_counts:
            self.editor.say("Paint thin strokes along a few of the walls between touching objects.")
