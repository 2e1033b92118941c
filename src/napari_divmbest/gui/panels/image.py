"""The Image tab: axes, channels, region, level and probabilities."""

from functools import partial
from math import prod
from pathlib import Path

from napari.layers import Image, Labels, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QMenu

from ...segmentation.axes import ROLES
from ..hints import use_current_view
from ..inputs import ALL_CLASSES
from ..opening import open_image
from ..regions import region_in_mask, region_in_shapes
from ..workspace import Workspace
from .parts import Choice, Panel, add, captioned, column, empty, label, row


class ImagePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.axes: list[Choice] = []
        self.scores: dict[int, Choice] = {}
        self._axes, self._scores = column(), column()
        self.summary = label(name="faint", wrap=True)
        self.confirm = self.button("These axes are right", "Stop asking", self._confirm_axes)
        self.channels = QListWidget()
        self.channels.setToolTip("Tick the layers that are channels of one image")
        self.channels.itemChanged.connect(self._choose_channels)
        self._companions: list[Image] = []
        self.level = Choice("The pyramid level to work at")
        self.level.chosen.connect(lambda level: workspace.attempt(partial(self._set_level, level)))
        self.region = self.menu_button("", "The part of the image to segment", self._fill_regions)
        add(
            self.column,
            row(
                self.button(
                    "Open image…", "Open a file with its axes and pixel size", self._open_file
                ),
                self.button("Open OME-Zarr…", "Open an OME-Zarr folder", self._open_folder),
            ),
            label("Axes", name="heading"),
            self._axes,
            self.summary,
            self.confirm,
            label("Channels", name="heading"),
            self.channels,
            label("Large images", name="heading"),
            captioned("Level", self.level),
            captioned("Region", self.region),
            label("Probabilities from another model", name="heading"),
            self._scores,
        )
        self.column.addStretch()
        workspace.layers_changed.connect(self.refresh)

    def showEvent(self, event: object) -> None:
        self.refresh()

    def refresh(self) -> None:
        inputs, canvas = self.workspace.inputs, self.workspace.canvas
        source = inputs.source
        self._show_axes()
        self._show_channels()
        self._show_scores()
        shapes = source.shapes if source else []
        levels = [(f"{level}: {_size(shape)}", level) for level, shape in enumerate(shapes)]
        self.level.offer(levels, canvas.level if canvas else source and source.comfortable_level())
        self.level.setEnabled(len(levels) > 1)
        session = self.workspace.session
        shape = tuple(side.stop - side.start for side in session.region)
        whole = canvas is None or (prod(shape) == prod(shapes[canvas.level]) and not session.box)
        masked = ", masked" * (session.mask is not None)
        self.region.setText("the whole image" if whole else _size(shape) + masked)
        self.region.setEnabled(source is not None)
        summary = "No image is open."
        if source is not None:
            grid = canvas or source.canvas(0)
            steps = " \N{MULTIPLICATION SIGN} ".join(f"{step:.4g}" for step in grid.spacing)
            size = (
                f"Pixel size: {steps} {grid.unit}."
                if grid.unit != "px" or max(grid.spacing) != 1
                else ""
            )
            summary = f"{inputs.doubt or ''} {size}".strip()
        self.summary.setText(inputs.problem or summary)
        self.confirm.setVisible(inputs.doubt is not None)
        self.summary.setVisible(bool(self.summary.text()))

    def _show_axes(self) -> None:
        inputs = self.workspace.inputs
        shape = inputs.images[0].data.shape[: inputs.images[0].ndim] if inputs.images else ()
        roles = inputs.source.roles if inputs.source else "?" * len(shape)
        empty(self._axes)
        self.axes = []
        for axis, size in enumerate(shape):
            choice = Choice("What this axis is. Nothing is smoothed across channels or time.")
            choice.offer([(text, letter) for letter, text in ROLES.items()], roles[axis])
            choice.chosen.connect(partial(self._set_role, roles, axis))
            self.axes.append(choice)
            add(self._axes, self._line(f"{size} long", choice))

    def _line(self, caption: str, choice: Choice) -> Panel:
        line = Panel(self.workspace)
        add(line.column, captioned(caption, choice))
        return line

    def _set_role(self, roles: str, axis: int, letter: str) -> None:
        """An axis that had this role takes the one given up. The layers keep the answer."""
        changed = [roles[axis] if role == letter else role for role in roles]
        changed[axis] = letter

        def relabel() -> None:
            if not {"Y", "X"} <= set(changed):
                raise ValueError("An image needs both a height and a width.")
            self.workspace.set_axes("".join(changed))

        self.workspace.attempt(relabel)
        self.refresh()

    def _confirm_axes(self) -> None:
        if (source := self.workspace.inputs.source) is not None:
            self.workspace.set_axes(source.roles)

    def _show_channels(self) -> None:
        inputs = self.workspace.inputs
        self._companions = inputs.companions(inputs.images[0]) if inputs.images else []
        self.channels.blockSignals(True)
        if self.channels.count() != len(self._companions):
            self.channels.clear()
            for _ in self._companions:
                self.channels.addItem(QListWidgetItem())
        for item, layer in zip(self._items(), self._companions, strict=True):
            item.setText(layer.name)
            ticked = layer in inputs.images
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.channels.blockSignals(False)
        lines = min(max(len(self._companions), 1), 6)
        self.channels.setFixedHeight(max(self.channels.sizeHintForRow(0), 16) * lines + 8)

    def _items(self) -> list[QListWidgetItem]:
        return self.channels.findItems("", Qt.MatchFlag.MatchContains)

    def _choose_channels(self) -> None:
        ticks = [item.checkState() == Qt.CheckState.Checked for item in self._items()]
        layers = tuple(one for one, tick in zip(self._companions, ticks, strict=True) if tick)
        self.workspace.inputs.choose_images(layers or self.workspace.inputs.images)
        self.workspace.reread()

    def _show_scores(self) -> None:
        inputs = self.workspace.inputs
        layers = [(one.name, one) for one in inputs.image_layers() if one not in inputs.images]
        names = {value: known.name for value, known in self.workspace.session.classes.items()}
        empty(self._scores)
        self.scores = {}
        for value, name in {ALL_CLASSES: "All classes", **names}.items():
            choice = self.scores[value] = Choice(
                "A layer with one more axis than the image, which lists the classes in order"
                if value == ALL_CLASSES
                else "A layer with this class's probability at each pixel"
            )
            choice.offer([("none", None), *layers], inputs.scores.get(value))
            choice.chosen.connect(partial(self._set_scores, value))
            add(self._scores, self._line(name, choice))

    def _set_scores(self, value: int, layer: Image | None) -> None:
        inputs = self.workspace.inputs
        inputs.scores = {
            other: scores
            for other, scores in inputs.scores.items()
            if other != value and ALL_CLASSES not in (other, value)
        } | ({value: layer} if layer is not None else {})
        inputs.choose_images(inputs.images)
        self.workspace.reread()

    def _set_level(self, level: int) -> None:
        self.workspace.set_region(level)

    def _fill_regions(self, menu: QMenu) -> None:
        workspace = self.workspace
        self.add_action(menu, "The whole image", partial(self._set_region, None))
        self.add_action(menu, "The current view", partial(use_current_view, workspace))
        for layer in workspace.viewer.layers:
            is_mask = layer in workspace.inputs.label_layers() and layer is not workspace.scribbles
            if is_mask or isinstance(layer, Shapes):
                self.add_action(menu, f'Inside "{layer.name}"', partial(self._set_region, layer))

    def _set_region(self, layer: Labels | Shapes | None) -> None:
        canvas = self.workspace.need_canvas()
        whole = canvas.source.canvas(canvas.level)
        if layer is None:
            self.workspace.set_region(canvas.level)
        elif isinstance(layer, Shapes):
            region = region_in_shapes(self.workspace.viewer, whole, layer)
            self.workspace.set_region(canvas.level, *region)
        else:
            self.workspace.set_region(canvas.level, *region_in_mask(whole, layer))

    def _open_file(self) -> None:
        self._open(QFileDialog.getOpenFileName(self, "Open an image")[0])

    def _open_folder(self) -> None:
        self._open(self.ask_for_folder("Open an OME-Zarr folder", Path.cwd()))

    def _open(self, path: str | Path | None) -> None:
        if path:
            open_image(self.workspace.viewer, Path(path))
            self.workspace.inputs.choose_image(self.workspace.viewer.layers[-1])
            self.workspace.reread()


def _size(shape: tuple[int, ...]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
