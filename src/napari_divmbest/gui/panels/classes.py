"""The painting step: the classes, their brushes, and strokes from elsewhere."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Points, Shapes
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QColorDialog, QFileDialog, QLineEdit, QMenu, QSizePolicy, QWidget

from ...io.drawings import DRAWING_SUFFIXES
from .. import importing, painting
from ..editor import Editor
from ..hints import class_to_paint
from ..solving import Solver
from ..state.jobs import JobSwitch
from .parts import Panel, add, label, row, scrolling
from .steps import Step

_MOST_ROWS = 3.5  # half a row shows that there are more


def _swatch(colour: str) -> QIcon:
    square = QPixmap(16, 12)
    square.fill(Qt.GlobalColor.transparent)
    with QPainter(square) as painter:
        painter.fillRect(0, 0, 12, 12, QColor(colour))
    return QIcon(square)


class ClassRow(Panel):
    def __init__(self, editor: Editor, value: int) -> None:
        super().__init__(editor)
        self.value = value
        self._colour = ""
        self.paint = self.toggle("Paint", f"Paint with this class (label {value})", self._paint)
        self.name = QLineEdit()
        self.name.setToolTip("Type to rename the class")
        self.name.editingFinished.connect(self._rename)
        self.count = label(name="count")
        self.role = label(name="faint")
        self.more = self.menu_button("…", "Colour, background, clear, remove", self._fill_menu)
        add(self.column, row(self.paint, self.name, self.role, self.count, self.more))

    def refresh(self) -> None:
        classes = self.project.classes
        known, strokes = classes.known[self.value], self.project.stroke_counts.get(self.value, 0)
        self.paint.setChecked(painting.brush_class(self.editor) == self.value)
        if not self.name.isModified():
            self.name.setText(known.name)
        self.count.setText(f"{strokes or 'no'} stroke{'s' * (strokes != 1)}")
        role = "background" if self.value == classes.background else "border" * self._is_border
        self.role.setText(f"({role})")
        self.role.setVisible(role not in ("", known.name))
        if known.colour != self._colour:
            self._colour = known.colour
            self.paint.setIcon(_swatch(known.colour))

    @property
    def _is_border(self) -> bool:
        return self.project.settings.objects and self.value == self.project.settings.border

    def _paint(self, _: bool) -> None:
        painting.paint_with(self.editor, self.value)

    def _rename(self) -> None:
        typed = self.name.text().strip()
        self.name.setModified(False)
        self.name.clearFocus()
        known = self.project.classes.known.get(self.value)
        if known and typed and typed != known.name:
            self.project.set_classes(self.project.classes.changed(self.value, name=typed))
        self.editor.changed.emit()

    def _recolour(self) -> None:
        colour = QColorDialog.getColor(QColor(self._colour), self)
        if colour.isValid():
            self.project.set_classes(self.project.classes.changed(self.value, colour=colour.name()))

    def _fill_menu(self, menu: QMenu) -> None:
        project, value = self.project, self.value
        classes = project.classes
        make_background = partial(project.set_classes, classes.with_background(value))
        self.add_action(menu, "Choose a colour…", self._recolour)
        if project.settings.objects:
            text = "Stop using as the border" if self._is_border else "Use as the border"
            border = partial(project.change_settings, border=0 if self._is_border else value)
            is_spare = value != classes.background and len(classes.known) > 2
            self.add_action(menu, text, border, enabled=is_spare)
        for text, action, enabled in (
            ("Use as the background", make_background, value != classes.background),
            (
                "Clear its strokes",
                partial(project.clear_strokes, value),
                value in project.stroke_counts,
            ),
            ("Remove the class", partial(project.remove_class, value), len(classes.known) > 2),
        ):
            self.add_action(menu, text, action, enabled=enabled)


class PaintStep(Step):
    """Many classes scroll among themselves, so that they push no step off the screen."""

    def __init__(self, solver: Solver, switch: JobSwitch) -> None:
        super().__init__(editor := solver.editor, "Paint")
        self.solver = solver
        self.rows: dict[int, ClassRow] = {}
        self._list = Panel(editor)
        self._scroller = scrolling(self._list)
        self.objects = self.tick_box(
            "Count objects",
            "Tell touching objects apart. Otherwise each class is an area.",
            switch.set_counting,
        )
        self.border = self.button(
            "Add a border class",
            "If neighbours merge: a class that you paint along the walls between them",
            self._add_border,
        )
        add(
            self.heading,
            self.button("Add class", "Add a class", partial(painting.add_class, editor)),
            self.button(
                "Clear strokes",
                "Erase every stroke. Undo on the scribble layer brings them back.",
                editor.project.clear_strokes,
            ),
            self.menu_button(
                "Import", "Turn a mask, shapes or points into strokes", self._fill_imports
            ),
        )
        self._merging = label("If neighbours merge:", name="faint")
        counting = row(self.objects, self._merging, self.border)
        add(self.column, self._scroller, counting)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        classes, settings = self.project.classes.known, self.project.settings
        for value in self.rows.keys() - classes.keys():
            gone = self.rows.pop(value)
            self._list.column.removeWidget(gone)
            gone.hide()
            gone.deleteLater()
        for place, value in enumerate(classes):
            if value not in self.rows:
                self.rows[value] = ClassRow(self.editor, value)
                self._list.column.insertWidget(place, self.rows[value])
            self.rows[value].refresh()
        # A new row's own height is known only once it is styled, so all get that of a button.
        gap, height = self._list.column.spacing(), self.border.sizeHint().height() + 2
        for line in self.rows.values():
            line.setFixedHeight(height)
        self._scroller.setFixedHeight(round(min(len(classes), _MOST_ROWS) * (height + gap)) - gap)
        self.objects.setVisible(self.project.batch.is_open)
        self.objects.setChecked(settings.objects)
        self.border.setVisible(may_add := settings.objects and settings.border not in classes)
        self._merging.setVisible(may_add and self.objects.isHidden())

    def due(self) -> QWidget | None:
        if self.solver.has_evidence:
            return None
        line = self.rows.get(class_to_paint(self.editor))
        return line.paint if line else self

    def _add_border(self) -> None:
        project = self.project
        value = project.add_class()
        project.set_classes(project.classes.changed(value, name="border"))
        project.change_settings(border=value)
        if self.editor.images.source is not None:
            painting.paint_with(self.editor, value)
        self.editor.say("Paint thin strokes along a few of the walls between touching objects.")

    def _fill_masks(self, menu: QMenu) -> None:
        masks = self.editor.label_layers()
        for layer in masks:
            start = partial(painting.start_from_mask, self.editor, layer)
            self.add_action(menu, f"{layer.name}, as one class", partial(start, keep_classes=False))
            self.add_action(
                menu, f"{layer.name}, a class for each value", partial(start, keep_classes=True)
            )
        if not masks:
            menu.addAction("For a mask, open it as a Labels layer first")

    def _fill_imports(self, menu: QMenu) -> None:
        self.add_action(menu, "ImageJ ROIs or QuPath GeoJSON…", self._import_file)
        sources: dict[str, Callable[[int], None]] = {"Such a file, all as": self._import_file}
        for layer in self.editor.viewer.layers:
            if isinstance(layer, Shapes | Points) and layer not in self.editor.own_layers:
                sources[f'"{layer.name}" as'] = partial(
                    importing.add_from_layer, self.editor, layer
                )
        for text, take in sources.items():
            classes = menu.addMenu(text.replace("&", "&&"))
            assert classes is not None
            for known in self.project.classes.known.values():
                self.add_action(classes, known.name, partial(take, known.value))
        menu.addSeparator()
        self._fill_masks(menu)

    def _import_file(self, value: int | None = None) -> None:
        beside = next((str(file.parent) for file in self.project.work.files), "")
        pattern = f"ROIs and annotations (*{' *'.join(DRAWING_SUFFIXES)})"
        if path := QFileDialog.getOpenFileName(self, "Import strokes", beside, pattern)[0]:
            importing.add_from_file(self.editor, Path(path), value)
