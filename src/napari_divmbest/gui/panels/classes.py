"""The image, the scribble layer and the classes to paint."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Points, Shapes
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QColorDialog, QFileDialog, QLineEdit, QMenu

from ...io.drawings import DRAWING_SUFFIXES
from ...io.project.records import KEPT
from .. import importing, painting
from ..editor import Editor
from .parts import Choice, Panel, add, captioned, label, row


def swatch(colour: str) -> QIcon:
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
        self.role = label("(background)", name="faint")
        self.more = self.menu_button("…", "Colour, background, clear, remove", self._fill_menu)
        self.more.setObjectName("more")
        add(self.column, row(self.paint, self.name, self.role, self.count, self.more))

    def refresh(self) -> None:
        classes = self.project.classes
        known, strokes = classes.known[self.value], self.project.stroke_counts.get(self.value, 0)
        self.paint.setChecked(painting.brush_class(self.editor) == self.value)
        if not self.name.isModified():
            self.name.setText(known.name)
        self.count.setText(f"{strokes or 'no'} stroke{'s' * (strokes != 1)}")
        self.role.setVisible(self.value == classes.background and known.name != "background")
        if known.colour != self._colour:
            self._colour = known.colour
            self.paint.setIcon(swatch(known.colour))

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


class ClassRows(Panel):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.rows: dict[int, ClassRow] = {}
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        classes = self.project.classes.known
        for value in self.rows.keys() - classes.keys():
            gone = self.rows.pop(value)
            self.column.removeWidget(gone)
            gone.hide()
            gone.deleteLater()
        for place, value in enumerate(classes):
            if value not in self.rows:
                self.rows[value] = ClassRow(self.editor, value)
                self.column.insertWidget(place, self.rows[value])
            self.rows[value].refresh()


class ClassesPanel(Panel):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.image = Choice("The image on show. Each has its own strokes and labels.")
        self.image.setPlaceholderText("none on show")
        self.more = self.menu_button("…", "Bring back layers, or remove work", self._fill_menu)
        self.more.setObjectName("more")
        self.image.chosen.connect(self._choose_image)
        self.scribbles = Choice("The Labels layer that holds the strokes")
        self.scribbles.chosen.connect(self._choose_scribbles)
        self.scribbles.setPlaceholderText("made when you paint")
        self._rows = ClassRows(editor)
        self.rows = self._rows.rows
        new = self.button(
            "New",
            "Start again, keeping the strokes as a layer",
            partial(painting.new_scribbles, editor),
        )
        add(
            self.column,
            captioned("Image", self.image, self.more),
            captioned("Scribbles", self.scribbles, new),
            self._rows,
            row(
                self.button("Add class", "Add a class", partial(painting.add_class, editor)),
                self.button(
                    "Clear strokes",
                    "Erase every stroke. Undo on the scribble layer brings them back.",
                    editor.project.clear_strokes,
                ),
                self.menu_button(
                    "Import", "Turn a mask, shapes or points into strokes", self._fill_imports
                ),
            ),
        )
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        project, scribbles = self.project, self.editor.labels.scribbles
        self.image.offer([(work.name, work.id) for work in project.images.values()], project.shown)
        results = [(one, self.editor.labels.result_of(one)) for one in self.editor.label_layers()]
        others = [one for one, result in results if result is None or result.kind == KEPT]
        self.scribbles.offer([(one.name, one) for one in (*others, scribbles) if one], scribbles)

    def _choose_image(self, image: str) -> None:
        self.editor.attempt(partial(self.project.show, image))

    def _choose_scribbles(self, layer: object) -> None:
        def adopt() -> None:
            if not self.editor.adopt(layer) and self.project.work.strokes:
                raise ValueError("That layer does not have the shape and position of the image.")

        self.editor.attempt(adopt)

    def _fill_menu(self, menu: QMenu) -> None:
        editor, work = self.editor, self.project.work
        again = partial(editor.show, again=True)
        self.add_action(menu, "Bring back deleted layers", again, enabled=bool(work.id))
        for result in editor.labels.closed_results():
            discard = partial(self.project.discard_result, result)
            self.add_action(menu, f'Discard "{result.name}" for good', discard)
        self.add_action(
            menu, "Remove the image from the project", self._remove, enabled=bool(work.id)
        )

    def _remove(self) -> None:
        question = "Its strokes and labels go with it. Its file stays. Remove the image?"
        if self.project.work.is_blank or self.confirm("Remove the image", question):
            self.editor.images.remove_image()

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
