"""Shows one of the project's images on the viewer's Image layers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..errors import USER_ERRORS, describe
from ..io.project.pixels import Pixels
from ..io.project.records import LabelGrid, Picture, Placement, Work
from ..segmentation.marks import Marks
from .file_images import FileImage
from .held_layers import HeldLayers
from .layers import levels_of, picture_layer
from .opening import read_layers
from .runner import Run, Runner
from .source import LARGEST_CANVAS, Canvas, Source, takes_turns
from .state.project import Project, afresh, outdated

_UNREADABLE = (*USER_ERRORS, TypeError, LookupError)  # napari checks what was stored


@dataclass(frozen=True)
class _Read:
    """The slow part of opening an image, which any thread can do."""

    listed: FileImage | None
    closed: dict[Pixels, tuple[list[Any], bool]]

    @classmethod
    def of(cls, work: Work) -> "_Read":
        file = None if work.pictures else work.file
        listed = FileImage.read(file, work.axes, work.image).loaded() if file else None
        return cls(listed, {one: one.read() for one in _closed(work)})


def _closed(work: Work) -> list[Pixels]:
    return [one.pixels for one in work.pictures if one.pixels.levels is None]


def is_large_file(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and takes_turns(path.stat().st_size))


def _is_slow_to_read(work: Work) -> bool:
    if work.file and not work.pictures:
        return is_large_file(work.file)
    return takes_turns(sum(prod(one.shape) for one in _closed(work)))


class ImageLayers(HeldLayers):
    """Only one image is visible. `source` and `canvas` are its own, unless there is a `problem`.

    While `runner` reads a large image, that is the problem. `on_read` is called afterwards.
    """

    def __init__(
        self, viewer: Viewer, project: Project, runner: Runner, on_read: Callable[[], object]
    ) -> None:
        super().__init__(viewer, project)
        self._runner, self._on_read = runner, on_read
        self._ahead: tuple[str, _Read | Exception] | None = None
        self.source: Source | None = None
        self.canvas: Canvas | None = None
        self.doubt: str | None = None
        self.problem: str | None = None
        self.changed_files: list[str] = []
        self.overlays: list[Layer] = []  # the widget's own, which are no images to segment
        self.followers: dict[Layer, str] = {}  # layers that are hidden with the image of that id
        self._shown: str | None = None
        self._derived_from: object = None
        self._failure: str | None = None

    @property
    def is_reading(self) -> bool:
        return bool(self._runner.runs)

    def require_source(self) -> Source:
        if self.source is None:
            raise ValueError(self.problem or "Open an image first.")
        return self.source

    def require_canvas(self) -> Canvas:
        if self.canvas is None:
            raise ValueError(self.problem or "The scribbles do not match the image.")
        return self.canvas

    def note_change(self, *, is_reopened: bool = False) -> None:
        """The next `show` looks at the layers anew."""
        self._derived_from = None
        if is_reopened:
            self._shown = None

    def show(self, *, again: bool = False) -> bool:
        """Make the layers match the project. Says whether another image has come on show."""
        if has_switched := again or self.project.shown != self._shown:
            self._shown, self._derived_from = self.project.shown, None
            self._switch()
        work, model = self.project.work, self.project.batch.model
        if (work.pictures, work.grid, work.doubt, model) != self._derived_from:
            self._derive()
            work = self.project.work
            self._derived_from = work.pictures, work.grid, work.doubt, model
        return has_switched

    def canvas_for(self, work: Work, labels: Labels) -> Canvas | None:
        """The grid of an open image that ready-made labels lie on, if they do."""
        if not (layers := self.channels_of(work)):
            return None
        try:
            return Source.guessed(layers, tuple(labels.data.shape))[0].locate(labels)
        except ValueError:
            return None

    def covering(self) -> Image | None:
        """Another image that hides the one on show."""
        used = [self.layer_of(picture) for picture in self.project.work.pictures]
        for layer in reversed(self.viewer.layers):
            if layer in used:
                break
            is_opaque = layer.visible and layer.opacity == 1 and layer.blending != "additive"
            if layer in self.pixels and is_opaque:
                return layer
        return None

    def _switch(self) -> None:
        self._failure, self.changed_files, work = None, [], self.project.work
        if self.is_reading:
            self._runner.cancel()
        wanted = [picture.pixels for picture in work.pictures]
        for layer in [one for one in self.borrowed if self.pixels[one] not in wanted]:
            self.remove(layer)
        try:
            self._open(work)
        except _UNREADABLE as error:
            self._failure = (
                f'"{work.name}" cannot be shown: {describe(error).rstrip(".")}. '
                "Its work is kept. Open the image to go on."
            )
        own = [self.layer_of(picture) for picture in self.project.work.pictures]
        for layer in [one for one in self.opened if one not in own and self._is_in_the_way(one)]:
            self.remove(layer)
        own += [layer for layer, image in self.followers.items() if image == work.id]
        for layer in (*self.pixels, *self.followers):
            if layer in own and layer in self._hidden:
                self._hidden.remove(layer)
                layer.visible = True
            elif layer not in own and layer.visible and work.id:
                self._hidden.add(layer)
                layer.visible = False

    def _is_in_the_way(self, layer: Image) -> bool:
        """A hidden layer still sets napari's sliders and units.

        One of the image's size stays, since it may be wanted as a channel or as probabilities.
        """
        if not (shown := self.channels):
            return False
        image = shown[0]
        planes = (level.shape[: image.ndim][-2:] for level in levels_of(image))
        has_its_size = any(plane in pairwise(layer.data.shape) for plane in planes)
        return not has_its_size and (layer.ndim > 2 or layer.units != image.units[-2:])

    def _open(self, work: Work) -> None:
        ahead, self._ahead = self._ahead, None
        if ahead and ahead[0] == work.id:
            read = ahead[1]
        elif _is_slow_to_read(work):
            self._read_ahead(work)
            return
        else:
            read = _Read.of(work)
        if isinstance(read, Exception):
            raise read
        if (image := read.listed) and not work.pictures:
            opened, doubt = read_layers(image), image.stack.doubt
            for layer, pixels in opened:
                self.add(layer, pixels, borrowed=True)
            pictures = tuple(self.picture_of(layer) for layer, _ in opened)
            self.project.update(pictures=pictures, doubt=doubt, incidental=True)
        for picture in sorted(work.pictures, key=lambda one: one.scores is None):
            if self.layer_of(picture) is None:
                if not picture.pixels.open(read.closed.get(picture.pixels)):
                    self.changed_files.append(picture.pixels.files[0].name)
                    self.project.put(afresh(self.project.work), incidental=True)
                self.add(picture_layer(picture), picture.pixels, borrowed=True)

    def _read_ahead(self, work: Work) -> None:
        def read(_: Run) -> _Read | Exception:
            try:
                return _Read.of(work)
            except _UNREADABLE as error:
                return error

        def done(outcome: _Read | Exception) -> None:
            self._ahead, self._shown = (work.id, outcome), None
            self._on_read()

        self._failure = f'Reading "{work.name}"…'
        self._runner.start("", read, done)

    def _derive(self) -> None:
        work, layers = self.project.work, self.channels
        self.source = self.canvas = self.doubt = None
        self.problem = self._failure
        if not layers or self.problem:
            return
        try:
            source, doubt = Source.guessed(layers, work.grid.layer_shape if work.grid else None)
        except ValueError as error:
            self.problem = str(error)
            return
        source = replace(source, stated={one: self.pixels[one].stated for one in self.layers})
        self.source, self.doubt = source, doubt or work.doubt
        was = work.channels[0].placement
        pictures = tuple(self._refreshed(one) for one in work.pictures)
        name = layers[0].name if layers[0].name != work.channels[0].name else work.name
        has_moved = was != source.placement
        if has_moved or (name, pictures) != (work.name, work.pictures):
            work = replace(outdated(work) if has_moved else work, name=name, pictures=pictures)
            self.project.put(work, incidental=not has_moved)
        self._follow(source, was)
        if work.listing and work.grid is None and (batch := self.project.batch).model:
            whole = source.canvas(min(batch.level, len(source.shapes) - 1))
            if prod(whole.shape) <= LARGEST_CANVAS:  # for the model's candidates to lie on
                self.project.update(grid=whole.grid, incidental=True)
        if (grid := self.project.work.grid) is not None:
            self.canvas = source.find(grid.placement, grid.layer_shape)

    def _refreshed(self, picture: Picture) -> Picture:
        if (layer := self.layer_of(picture)) is None:
            return picture
        kept = {name: getattr(picture, name) for name in ("is_channel", "scores", "sample")}
        return replace(self.picture_of(layer), **kept)

    def _follow(self, source: Source, was: Placement) -> None:
        """When the user moves or rescales the image, its labels go with it."""

        def moved(grid: LabelGrid) -> LabelGrid:
            canvas = replace(source, placement=was).find(grid.placement, grid.layer_shape)
            return replace(canvas, source=source).grid if canvas else grid

        work = self.project.work
        results = tuple(replace(one, grid=moved(one.grid)) for one in work.results)
        old, new = work.grid, work.grid and moved(work.grid)
        grid = old and new and replace(new, axes=old.axes)
        if (grid, results) != (old, work.results):
            self.project.update(grid=grid, results=results, incidental=True)
        if old and new and new.axes != old.axes:
            strokes = old.layer_data(work.strokes, self.project.label_dtype)
            self.project.start_over(new, Marks.of(new.view(strokes)))
