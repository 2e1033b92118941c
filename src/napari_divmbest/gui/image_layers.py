"""Keeps a viewer's Image layers and the project's list of images in step."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod
from pathlib import Path

from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..errors import USER_ERRORS, describe
from ..io.project.pixels import Pixels, Stated
from ..io.project.records import ALL_CLASSES, Grid, Picture, Placement, Work
from ..segmentation.marks import Marks
from .calibrating import Calibrator, split_from
from .file_images import FileImage, is_as_napari_reads
from .layers import levels_of, picture_layer, picture_of, place
from .opening import pixels_of, read_layers
from .recognising import extent_of, is_reopened, shows_same_scene
from .source import LARGEST_CANVAS, Canvas, Source
from .state.project import Project, afresh, outdated


class ImageLayers:
    """Each new layer is an image of its own, or one more channel. Only one image is visible.

    `source` and `canvas` are those of the image on show, unless there is a `problem`.
    """

    def __init__(self, viewer: Viewer, project: Project) -> None:
        self.viewer, self.project = viewer, project
        self.source: Source | None = None
        self.canvas: Canvas | None = None
        self.doubt: str | None = None
        self.problem: str | None = None
        self.changed_files: list[str] = []
        self.overlays: list[Layer] = []  # the widget's own, which are no images to segment
        self.followers: dict[Layer, str] = {}  # layers that are hidden with the image of that id
        self._pixels: dict[Image, Pixels] = {}
        self._data: dict[Image, object] = {}
        self._borrowed: set[Image] = set()  # made to show the project, and removed again
        self._opened: set[Image] = set()  # made by `open_file`
        self._hidden: set[Layer] = set()
        self._shown: str | None = None
        self._derived_from: object = None
        self._failure: str | None = None
        self._calibrator = Calibrator(viewer)

    @property
    def layers(self) -> list[Image]:
        """In the order in which they came, because dragging a layer changes no result."""
        return list(self._pixels)

    @property
    def channels(self) -> tuple[Image, ...]:
        return self.channels_of(self.project.work)

    @property
    def scores(self) -> dict[int, Image]:
        """Maps a class, or ALL_CLASSES, to a layer of probabilities."""
        pairs = ((one.scores, self.layer_of(one)) for one in self.project.work.pictures)
        return {value: layer for value, layer in pairs if value is not None and layer is not None}

    def layer_of(self, picture: Picture) -> Image | None:
        return next((layer for layer, one in self._pixels.items() if one is picture.pixels), None)

    def channels_of(self, work: Work) -> tuple[Image, ...]:
        return tuple(layer for one in work.channels if (layer := self.layer_of(one)) is not None)

    def work_of(self, layer: Image) -> Work | None:
        pixels, works = self._pixels.get(layer), self.project.images.values()
        return next((w for w in works if any(one.pixels is pixels for one in w.pictures)), None)

    @property
    def stated(self) -> Stated:
        """What the file of the image on show says beyond its layers."""
        return next((one.pixels.stated for one in self.project.work.channels), Stated())

    def open_file(self, path: Path, axes: str | None = None, image: str | None = None) -> None:
        """Show a file, with the axes and pixel size that it states."""
        self._show_file(FileImage.read(path.resolve(), axes, image), axes)

    def shows_series_of(self, path: Path) -> bool:
        """An image that lies in several files arrives once for each that is dropped."""
        return any(path in pixels.stated.files for pixels in self._pixels.values())

    def _show_file(self, image: FileImage, axes: str | None = None) -> None:
        opened, path = read_layers(image), image.path
        for layer, pixels in opened:
            self._add(layer, pixels)
        self._opened |= {layer for layer, _ in opened}
        works = [work for work in self.project.images.values() if work.image == image.name]
        listed = next((work for work in works if work.file == path and not work.pictures), None)
        work = listed or Work(image.stack.name, file=path, image=image.name)
        work = replace(work, axes=axes, doubt=image.stack.doubt)
        self.project.show(self._take_in([layer for layer, _ in opened], work))

    def undo_split(self) -> None:
        """Show the layers that were split from a file as one, so that their axis has a role."""
        work = self.project.work
        first, old = work.channels[0], self.channels
        image = FileImage.read(first.pixels.files[0], work.axes, first.pixels.image)
        ((layer, pixels),) = read_layers(image, split=False)
        for name in ("scale", "translate", "units", "axis_labels"):
            setattr(layer, name, (getattr(layer, name)[0], *getattr(old[0], name)))
        self._add(layer, pixels)
        others = (one for one in work.pictures if one.scores is not None)
        self.project.put(replace(afresh(work), pictures=(self._picture(layer), *others)))
        for part in [one for one in self.layers if self.work_of(one) is None]:
            self._remove(part)

    def read(self, own: Sequence[Layer], *, follow: bool = True) -> None:
        """Notice layers that came, went or got other data. With `follow`, show the newest."""
        present, lost, gone = self.viewer.layers, {}, {}
        for layer, pixels in list(self._pixels.items()):
            if not self._is_still_there(layer, pixels):
                lost[pixels], gone[layer] = layer in self._borrowed, pixels
                self._forget(layer)
            elif layer.data is not self._data[layer]:
                pixels.hold(levels_of(layer))
                self._data[layer] = layer.data
                works = self.project.images.values()
                users = [w for w in works if pixels in [one.pixels for one in w.pictures]]
                self.project.put(*map(afresh, users))
        for work in list(self.project.images.values()) if lost else ():
            if any(one.pixels in lost for one in work.pictures):
                self._lose(work, lost)
        images = [one for one in present if isinstance(one, Image) and one not in self.overlays]
        new = [layer for layer in images if layer not in self._pixels]
        misread = self._hold_new(new, gone, own)
        for layer in self.layers:
            if self.work_of(layer) is None and layer in self._borrowed:
                self._remove(layer)
            elif self.work_of(layer) is None:
                image = self._join(layer) or self._take_in([layer], self._work_for(layer))
                if (follow and layer in new) or self.project.shown is None:
                    self.project.show(image)
        for file_image in misread:
            if not self.shows_series_of(file_image.path):
                self._show_file(file_image)
        self._derived_from = None

    def _hold_new(
        self, new: list[Image], gone: dict[Image, Pixels], own: Sequence[Layer]
    ) -> list[FileImage]:
        """Returns the images that napari's reader got wrong, whose layers it has removed.

        It gives one slice of a series, or positions as an axis, or another file's position.
        """
        known: dict[tuple[Path, ...], FileImage | None] = {}
        fitting, misread = {}, []
        for layer in new:
            pixels = split_from(layer, gone) or pixels_of(layer)
            if pixels.files not in known:
                known[pixels.files] = FileImage.under(layer, pixels)
            if (image := known[pixels.files]) is not None:
                shown = image.pixels_shown_by(layer)
                if shown is None and is_as_napari_reads(layer, image.path):
                    self.viewer.layers.remove(layer)
                    misread.append(image)
                    continue
                pixels, fitting[layer] = shown or pixels, image
            self._hold(layer, pixels)
        self._calibrator.calibrate(fitting, own)
        return misread

    def _work_for(self, layer: Image) -> Work:
        return Work(layer.name, image=self._pixels[layer].image)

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

    def companions(self) -> list[Image]:
        """The layers that could be channels of the image on show."""
        wanted = [extent_of(layer) for layer in self.channels[:1]]
        return [layer for layer in self.layers if extent_of(layer) in wanted]

    def choose_channels(self, layers: Sequence[Image]) -> None:
        work = self.project.work
        others = [other for other in self.project.images.values() if other is not work]
        theirs = {one.pixels for other in others for one in other.channels}
        pictures = [
            replace(one, is_channel=self.layer_of(one) in layers)
            for one in self._pictures_with(layers)
        ]
        kept = (
            p for p in pictures if p.is_channel or p.scores is not None or p.pixels not in theirs
        )
        self.project.put(replace(afresh(work), pictures=tuple(kept)))

    def choose_scores(self, value: int, layer: Image | None) -> None:
        pictures = [
            one
            for one in self.project.work.pictures
            if one.scores is None
            or (one.scores != value and ALL_CLASSES not in (one.scores, value))
        ]
        if layer is not None:
            pictures.append(replace(self._picture(layer), is_channel=False, scores=value))
        self.project.put(replace(afresh(self.project.work), pictures=tuple(pictures)))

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
            if layer in self._pixels and is_opaque:
                return layer
        return None

    def _picture(self, layer: Image) -> Picture:
        return picture_of(layer, self._pixels[layer])

    def _pictures_with(self, layers: Sequence[Image]) -> list[Picture]:
        pictures = list(self.project.work.pictures)
        known = [self.layer_of(one) for one in pictures]
        return pictures + [self._picture(layer) for layer in layers if layer not in known]

    def _join(self, layer: Image) -> str | None:
        """napari gives the channels of a split image additive blending, except the lowest."""
        place_in_list = self.layers.index(layer)
        if layer.blending != "additive" or layer.rgb or not place_in_list:
            return None
        last = self.layers[place_in_list - 1]
        work = self.work_of(last)
        is_alike = (extent_of(last), last.source.path) == (extent_of(layer), layer.source.path)
        if work is None or work.file or not work.is_blank or last.rgb or not is_alike:
            return None
        self.project.put(replace(work, pictures=(*work.pictures, self._picture(layer))))
        return work.id

    def _take_in(self, layers: list[Image], new: Work) -> str:
        """Give layers back to the image that they were before, or else to a `new` one."""
        for work in self.project.images.values():
            pairs = [(layer, self._earlier(work, layer)) for layer in layers]
            found = {one.pixels: layer for layer, one in pairs if one is not None}
            if len(found) == len(layers):
                pictures = []
                for one in work.pictures:
                    if (layer := found.get(one.pixels)) is not None:
                        if self._pixels[layer].files:  # the user may have corrected the file
                            place(layer, one.placement)
                        one = replace(one, pixels=self._pixels[layer])
                    pictures.append(one)
                self.project.put(
                    replace(work, pictures=tuple(pictures), file=new.file, image=new.image)
                )
                self._shown = None
                return work.id
        name = layers[0].name if len(layers) == 1 else new.name
        pictures = [self._picture(layer) for layer in layers]
        self.project.put(replace(new, name=name, pictures=tuple(pictures)), incidental=True)
        return new.id

    def _earlier(self, work: Work, layer: Image) -> Picture | None:
        closed = (one for one in work.pictures if self.layer_of(one) is None)
        return next((one for one in closed if is_reopened(one, layer, self._pixels[layer])), None)

    def _is_still_there(self, layer: Image, pixels: Pixels) -> bool:
        if layer not in self.viewer.layers:
            return False
        if layer.data is self._data[layer]:
            return True
        if layer.data.shape[: layer.ndim] != pixels.shape[: layer.ndim]:
            return False
        works = (work for work in self.project.images.values() if not work.is_blank)
        is_worked_on = any(one.pixels is pixels for work in works for one in work.channels)
        return not is_worked_on or shows_same_scene(layer, pixels)

    def _lose(self, work: Work, lost: dict[Pixels, bool]) -> None:
        """An image whose layers were deleted stays in the list, unless nothing was done on it."""
        if self.channels_of(work):
            pictures = tuple(
                replace(one, is_channel=False) if one.pixels in lost else one
                for one in work.pictures
                if one.pixels not in lost or one.scores is None
            )
            is_used = any(
                p.pixels in lost and (p.is_channel or p.scores is not None) for p in work.pictures
            )
            self.project.put(replace(afresh(work) if is_used else work, pictures=pictures))
            return
        if work.id == self.project.shown:
            others = (self.work_of(layer) for layer in reversed(self.layers))
            other = next((one for one in others if one and self.channels_of(one)), None)
            self.project.show(other.id if other else None)
        is_listed = work.listing or any(lost.get(one.pixels) for one in work.pictures)
        if work.is_blank and not is_listed:
            self.project.remove(work.id)

    def _switch(self) -> None:
        self._failure, self.changed_files, work = None, [], self.project.work
        wanted = [picture.pixels for picture in work.pictures]
        for layer in [one for one in self._borrowed if self._pixels[one] not in wanted]:
            self._remove(layer)
        try:
            self._open(work)
        except (*USER_ERRORS, TypeError, LookupError) as error:  # napari checks what was stored
            self._failure = (
                f'"{work.name}" cannot be shown: {describe(error).rstrip(".")}. '
                "Its work is kept. Open the image to go on."
            )
        own = [self.layer_of(picture) for picture in self.project.work.pictures]
        for layer in [one for one in self._opened if one not in own and self._is_in_the_way(one)]:
            self._remove(layer)
        own += [layer for layer, image in self.followers.items() if image == work.id]
        for layer in (*self._pixels, *self.followers):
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
        if work.file and not work.pictures:
            image = FileImage.read(work.file, work.axes, work.image)
            opened, doubt = read_layers(image), image.stack.doubt
            for layer, pixels in opened:
                self._add(layer, pixels, borrowed=True)
            pictures = tuple(self._picture(layer) for layer, _ in opened)
            self.project.update(pictures=pictures, doubt=doubt, incidental=True)
        for picture in sorted(work.pictures, key=lambda one: one.scores is None):
            if self.layer_of(picture) is None:
                if not picture.pixels.open():
                    self.changed_files.append(picture.pixels.files[0].name)
                    self.project.put(afresh(self.project.work), incidental=True)
                self._add(picture_layer(picture), picture.pixels, borrowed=True)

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
        source = replace(source, stated={one: self._pixels[one].stated for one in self.layers})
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
        return replace(self._picture(layer), is_channel=picture.is_channel, scores=picture.scores)

    def _follow(self, source: Source, was: Placement) -> None:
        """When the user moves or rescales the image, its labels go with it."""

        def moved(grid: Grid) -> Grid:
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

    def _add(self, layer: Image, pixels: Pixels, *, borrowed: bool = False) -> None:
        self._hold(layer, pixels)
        if borrowed:
            self._borrowed.add(layer)
        self.viewer.layers.append(layer)

    def _hold(self, layer: Image, pixels: Pixels) -> None:
        if pixels.levels is None:
            pixels.hold(levels_of(layer))
        self._pixels[layer], self._data[layer] = pixels, layer.data

    def _remove(self, layer: Image) -> None:
        self._forget(layer)
        if layer in self.viewer.layers:
            self.viewer.layers.remove(layer)

    def _forget(self, layer: Image) -> None:
        self._pixels.pop(layer).close()
        del self._data[layer]
        self._borrowed.discard(layer)
        self._opened.discard(layer)
        self._hidden.discard(layer)

    def remove_image(self) -> None:
        """Drop the image on show, with its work and those of its layers that are only its own."""
        layers = [self.layer_of(picture) for picture in self.project.work.pictures]
        self.project.remove(self.project.work.id)
        for layer in layers:
            if layer in self._pixels and self.work_of(layer) is None:
                self._remove(layer)
