"""The image, the scribble layer and the classes to paint."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QColorDialog, QLineEdit, QMenu

from .. import painting
from ..workspace import Workspace
from .parts import Choice, Panel, add, captioned, column, label, row


class ClassRow(Panel):
    def __init__(self, workspace: Workspace, value: int) -> None:
        super().__init__(workspace)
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
        session = self.workspace.session
        known, strokes = session.classes[self.value], session.stroke_counts.get(self.value, 0)
        self.paint.setChecked(painting.brush_class(self.workspace) == self.value)
        if not self.name.isModified():
            self.name.setText(known.name)
        self.count.setText(f"{strokes or 'no'} stroke{'s' * (strokes != 1)}")
        self.role.setVisible(self.value == session.background and known.name != "background")
        if known.colour != self._colour:
            self._colour = known.colour
            swatch = QPixmap(16, 12)
            swatch.fill(Qt.GlobalColor.transparent)
            with QPainter(swatch) as painter:
                painter.fillRect(0, 0, 12, 12, QColor(known.colour))
            self.paint.setIcon(QIcon(swatch))

    def _paint(self, _: bool) -> None:
        painting.paint_with(self.workspace, self.value)

    def _rename(self) -> None:
        typed = self.name.text().strip()
        self.name.setModified(False)
        self.name.clearFocus()
        known = self.workspace.session.classes.get(self.value)
        if known and typed and typed != known.name:
            painting.change_class(self.workspace, self.value, name=typed)
        self.workspace.changed.emit()

    def _recolour(self) -> None:
        colour = QColorDialog.getColor(QColor(self._colour), self)
        if colour.isValid():
            painting.change_class(self.workspace, self.value, colour=colour.name())

    def _fill_menu(self, menu: QMenu) -> None:
        session = self.workspace.session
        self.add_action(menu, "Choose a colour…", self._recolour)
        for text, action, enabled in (
            ("Use as the background", painting.make_background, self.value != session.background),
            ("Clear its strokes", painting.clear_strokes, self.value in session.stroke_counts),
            ("Remove the class", painting.remove_class, len(session.classes) > 2),
        ):
            self.add_action(
                menu, text, partial(action, self.workspace, self.value), enabled=enabled
            )


class ClassesPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.image = Choice("The image to segment")
        self.image.chosen.connect(self._choose_image)
        self.scribbles = Choice("The Labels layer that holds the strokes")
        self.scribbles.chosen.connect(self._choose_scribbles)
        self.scribbles.setPlaceholderText("made when you paint")
        self.rows: dict[int, ClassRow] = {}
        self._rows = column()
        new = self.button("New", "Make an empty scribble layer", workspace.new_scribbles)
        add(
            self.column,
            captioned("Image", self.image),
            captioned("Scribbles", self.scribbles, new),
            self._rows,
            row(
                self.button("Add class", "Add a class", partial(painting.add_class, workspace)),
                self.button(
                    "Clear strokes",
                    "Erase every stroke. Undo on the scribble layer brings them back.",
                    partial(painting.clear_strokes, workspace),
                ),
                self.menu_button("From mask", "Start from an existing mask", self._fill_masks),
            ),
        )
        workspace.changed.connect(self.refresh)

    def refresh(self) -> None:
        inputs, classes = self.workspace.inputs, self.workspace.session.classes
        first, *others = inputs.images or (None,)
        suffix = f" and {len(others)} more" if others else ""
        images = [(one.name + suffix * (one is first), one) for one in inputs.image_layers()]
        self.image.offer(images, first)
        self.scribbles.offer([(one.name, one) for one in inputs.label_layers()], inputs.scribbles)
        for value in self.rows.keys() - classes.keys():
            gone = self.rows.pop(value)
            self._rows.removeWidget(gone)
            gone.hide()
            gone.deleteLater()
        for place, value in enumerate(classes):
            if value not in self.rows:
                self.rows[value] = ClassRow(self.workspace, value)
                self._rows.insertWidget(place, self.rows[value])
            self.rows[value].refresh()

    def _choose_image(self, layer: object) -> None:
        inputs, before = self.workspace.inputs, self.workspace.scribbles
        inputs.choose_image(layer)
        if before is not None and inputs.scribbles is not None and inputs.scribbles is not before:
            before.visible, inputs.scribbles.visible = False, True
        self.workspace.reread()

    def _choose_scribbles(self, layer: object) -> None:
        self.workspace.inputs.scribbles = layer
        self.workspace.reread()

    def _fill_masks(self, menu: QMenu) -> None:
        inputs = self.workspace.inputs
        masks = [layer for layer in inputs.label_layers() if layer is not inputs.scribbles]
        for layer in masks:
            start = partial(painting.start_from_mask, self.workspace, layer)
            self.add_action(menu, f"{layer.name}, as one class", partial(start, keep_classes=False))
            self.add_action(
                menu, f"{layer.name}, a class for each value", partial(start, keep_classes=True)
            )
        if not masks:
            menu.addAction("Open a mask as a Labels layer first")
