"""The Image setup drawer: axes, pixel size, channels, region, scribbles and probabilities."""

from functools import partial
from math import prod

from napari.layers import Image, Labels, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QMenu, QSizePolicy, QWidget

from ...errors import USER_ERRORS
from ...io.project.records import ALL_CLASSES, KEPT
from ...segmentation.axes import ROLES
from .. import file_choices
from ..editor import Editor
from ..painting import need_canvas, new_scribbles, set_axes, set_region, use_current_view
from ..regions import region_in_mask, region_in_shapes
from ..runner import as_sentence
from .parts import Choice, Panel, add, captioned, column, empty, label
from .pixel_size import PixelSizePanel


class ImagePanel(Panel):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.axes: list[Choice] = []
        self.scores: dict[int, Choice] = {}
        self._axes, self._scores = column(), column()
        self.summary = label(name="faint", wrap=True)
        self.confirm_axes = self.button("These axes are right", "Stop asking", self._confirm_axes)
        self.in_file = self.menu_button("", "Go to another of the file's images", self._fill_images)
        self._in_file = self._line("In its file", self.in_file)
        self.pixel_size = PixelSizePanel(editor)
        self.split_axis = Choice("What the axis is that was split into layers")
        self.split_axis.chosen.connect(self._set_split_role)
        self._split_axis = self._line("Its layers", self.split_axis)
        self.channels = QListWidget()
        self.channels.setToolTip("Tick the layers that are channels of one image")
        self.channels.itemChanged.connect(self._choose_channels)
        self._companions: list[Image] = []
        self.level = Choice("The pyramid level to work at")
        self.level.chosen.connect(lambda level: editor.attempt(partial(self._set_level, level)))
        self.region = self.menu_button("", "The part of the image to segment", self._fill_regions)
        self.scribbles = Choice("The Labels layer that holds the strokes")
        self.scribbles.setPlaceholderText("made when you paint")
        self.scribbles.chosen.connect(lambda layer: editor.attempt(partial(self._adopt, layer)))
        new = self.button(
            "New", "Start again, keeping the strokes as a layer", partial(new_scribbles, editor)
        )
        add(
            self.column,
            self._in_file,
            self.summary,
            label("Axes", name="heading"),
            self._split_axis,
            self._axes,
            self.confirm_axes,
            self.pixel_size,
            label("Channels", name="heading"),
            self.channels,
            label("Large images", name="heading"),
            captioned("Level", self.level),
            captioned("Region", self.region),
            label("Strokes", name="heading"),
            captioned("Layer", self.scribbles, new),
            label("Probabilities from another model", name="heading"),
            self._scores,
        )
        self.column.addStretch()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        editor.layers_changed.connect(self.refresh)
        editor.changed.connect(self._show_scribbles)

    def showEvent(self, event: object) -> None:
        self.refresh()

    def refresh(self) -> None:
        images, canvas = self.editor.images, self.editor.canvas
        source = images.source
        self._show_axes()
        self._show_channels()
        self._show_scores()
        shapes = source.shapes if source else []
        levels = [(f"{level}: {_size(shape)}", level) for level, shape in enumerate(shapes)]
        self.level.offer(levels, canvas.level if canvas else source and source.comfortable_level())
        self.level.setEnabled(len(levels) > 1)
        work = self.project.work
        shape = tuple(side.stop - side.start for side in work.region)
        whole = canvas is None or (prod(shape) == prod(shapes[canvas.level]) and not work.box)
        masked = ", masked" * (work.mask is not None)
        self.region.setText("the whole image" if whole else _size(shape) + masked)
        self.region.setEnabled(source is not None)
        self._in_file.setVisible(work.image is not None)
        self.in_file.setText((work.image or "")[:32].replace("&", "&&"))
        self.pixel_size.refresh()
        assumed = " ".join([images.doubt or "", *file_choices.notes(self.editor)]).strip()
        self.summary.setText(images.problem or (assumed if source else "No image is open."))
        self.confirm_axes.setVisible(images.doubt is not None)
        self.summary.setVisible(bool(self.summary.text()))

    def _show_axes(self) -> None:
        images = self.editor.images
        first = next(iter(images.channels), None)
        shape = first.data.shape[: first.ndim] if first else ()
        roles = images.source.roles if images.source else "?" * len(shape)
        pictures = self.project.work.pictures
        parts = [one.pixels for one in pictures if one.pixels.channel and one.scores is None]
        is_split = (
            parts and parts[0].files and parts[0].channel and len(parts) == parts[0].channel[1]
        )
        self._split_axis.setVisible(bool(is_split and images.source))
        self.split_axis.offer([(ROLES[letter], letter) for letter in "TZC"], "C")
        empty(self._axes)
        self.axes = []
        for axis, size in enumerate(shape):
            choice = Choice("What this axis is. Nothing is smoothed across channels or time.")
            choice.offer([(text, letter) for letter, text in ROLES.items()], roles[axis])
            choice.chosen.connect(partial(self._set_role, roles, axis))
            self.axes.append(choice)
            add(self._axes, self._line(f"{size} long", choice))

    def _line(self, caption: str, choice: QWidget) -> Panel:
        line = Panel(self.editor)
        add(line.column, captioned(caption, choice))
        return line

    def _set_role(self, roles: str, axis: int, letter: str) -> None:
        """An axis that had this role takes the one given up. The layers keep the answer."""
        changed = [roles[axis] if role == letter else role for role in roles]
        changed[axis] = letter

        def relabel() -> None:
            if not {"Y", "X"} <= set(changed):
                raise ValueError("An image needs both a height and a width.")
            set_axes(self.editor, "".join(changed))

        self.editor.attempt(relabel)
        self.refresh()

    def _set_split_role(self, letter: str) -> None:
        self.editor.attempt(self.editor.intake.undo_split)
        self.editor.reread()
        if (source := self.editor.images.source) is not None and source.roles.startswith("C"):
            self._set_role(source.roles, 0, letter)

    def _fill_images(self, menu: QMenu) -> None:
        editor = self.editor
        self.add_action(menu, "Add them all to the list", partial(file_choices.add_all, editor))
        menu.addSeparator()
        menu.setStyleSheet("QMenu { menu-scrollable: 1; }")
        try:
            names = file_choices.image_names(self.project.work)
        except USER_ERRORS as error:
            editor.complain(as_sentence(error))
            return
        for name in names:
            self.add_action(menu, name, partial(file_choices.choose, editor, name))

    def _confirm_axes(self) -> None:
        if (source := self.editor.images.source) is not None:
            set_axes(self.editor, source.roles)

    def _show_channels(self) -> None:
        images = self.editor.images
        self._companions = images.companions()
        self.channels.blockSignals(True)
        if self.channels.count() != len(self._companions):
            self.channels.clear()
            for _ in self._companions:
                self.channels.addItem(QListWidgetItem())
        for item, layer in zip(self._items(), self._companions, strict=True):
            item.setText(layer.name)
            ticked = layer in images.channels
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.channels.blockSignals(False)
        lines = min(max(len(self._companions), 1), 6)
        self.channels.setFixedHeight(max(self.channels.sizeHintForRow(0), 16) * lines + 8)

    def _items(self) -> list[QListWidgetItem]:
        return self.channels.findItems("", Qt.MatchFlag.MatchContains)

    def _choose_channels(self) -> None:
        ticks = [item.checkState() == Qt.CheckState.Checked for item in self._items()]
        layers = tuple(one for one, tick in zip(self._companions, ticks, strict=True) if tick)
        self.editor.attempt(
            partial(self.editor.images.choose_channels, layers or self.editor.images.channels)
        )
        self._show_channels()

    def _show_scribbles(self) -> None:
        labels = self.editor.labels
        results = [(one, labels.result_of(one)) for one in self.editor.label_layers()]
        others = [one for one, result in results if result is None or result.kind == KEPT]
        layers = [(one.name, one) for one in (*others, labels.scribbles) if one]
        self.scribbles.offer(layers, labels.scribbles)

    def _adopt(self, layer: Labels) -> None:
        if not self.editor.adopt(layer) and self.project.work.strokes:
            raise ValueError("That layer does not have the shape and position of the image.")

    def _show_scores(self) -> None:
        images = self.editor.images
        layers = [(one.name, one) for one in images.layers if one not in images.channels]
        names = {value: known.name for value, known in self.project.classes.known.items()}
        empty(self._scores)
        self.scores = {}
        for value, name in {ALL_CLASSES: "All classes", **names}.items():
            choice = self.scores[value] = Choice(
                "A layer with one more axis than the image, which lists the classes in order"
                if value == ALL_CLASSES
                else "A layer with this class's probability at each pixel"
            )
            choice.offer([("none", None), *layers], images.scores.get(value))
            choice.chosen.connect(partial(self._set_scores, value))
            add(self._scores, self._line(name, choice))

    def _set_scores(self, value: int, layer: Image | None) -> None:
        self.editor.attempt(partial(self.editor.images.choose_scores, value, layer))

    def _set_level(self, level: int) -> None:
        set_region(self.editor, level)

    def _fill_regions(self, menu: QMenu) -> None:
        editor = self.editor
        self.add_action(menu, "The whole image", partial(self._set_region, None))
        self.add_action(menu, "The current view", partial(use_current_view, editor))
        for layer in editor.viewer.layers:
            if layer in editor.label_layers() or isinstance(layer, Shapes):
                self.add_action(menu, f'Inside "{layer.name}"', partial(self._set_region, layer))

    def _set_region(self, layer: Labels | Shapes | None) -> None:
        canvas = need_canvas(self.editor)
        whole = canvas.source.canvas(canvas.level)
        if layer is None:
            set_region(self.editor, canvas.level)
        elif isinstance(layer, Shapes):
            region = region_in_shapes(self.editor.viewer, whole, layer)
            set_region(self.editor, canvas.level, *region)
        else:
            set_region(self.editor, canvas.level, *region_in_mask(whole, layer))


def _size(shape: tuple[int, ...]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
