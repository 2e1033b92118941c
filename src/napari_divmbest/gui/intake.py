"""Takes files and Image layers into the project, and notices when layers change or go."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari.layers import Image, Layer

from ..io.project.pixels import Pixels
from ..io.project.records import Picture, Work
from .calibrating import Calibrator, split_from
from .file_images import FileImage, is_as_napari_reads
from .image_layers import ImageLayers
from .layers import levels_of, place
from .opening import pixels_of, read_layers
from .recognising import extent_of, is_reopened, shows_same_scene
from .state.project import afresh


class Intake:
    """Each new layer is an image of its own, one more channel, or an image that has come back."""

    def __init__(self, images: ImageLayers) -> None:
        self.images, self.viewer, self.project = images, images.viewer, images.project
        self._calibrator = Calibrator(self.viewer)

    def open_file(self, path: Path, axes: str | None = None, image: str | None = None) -> None:
        """Show a file, with the axes and pixel size that it states."""
        self.show_file(FileImage.read(path.resolve(), axes, image), axes)

    def shows_series_of(self, path: Path) -> bool:
        """An image that lies in several files arrives once for each that is dropped."""
        return any(path in pixels.stated.files for pixels in self.images.pixels.values())

    def show_file(self, image: FileImage, axes: str | None = None) -> None:
        opened, path = read_layers(image), image.path
        for layer, pixels in opened:
            self.images.add(layer, pixels)
        self.images.opened |= {layer for layer, _ in opened}
        works = [work for work in self.project.images.values() if work.image == image.name]
        listed = next((work for work in works if work.file == path and not work.pictures), None)
        work = listed or Work(image.stack.name, file=path, image=image.name)
        work = replace(work, axes=axes, doubt=image.stack.doubt)
        self.project.show(self._take_in([layer for layer, _ in opened], work))

    def undo_split(self) -> None:
        """Show the layers that were split from a file as one, so that their axis has a role."""
        work = self.project.work
        first, old = work.channels[0], self.images.channels
        image = FileImage.read(first.pixels.files[0], work.axes, first.pixels.image)
        ((layer, pixels),) = read_layers(image, split=False)
        for name in ("scale", "translate", "units", "axis_labels"):
            setattr(layer, name, (getattr(layer, name)[0], *getattr(old[0], name)))
        self.images.add(layer, pixels)
        others = (one for one in work.pictures if one.scores is not None)
        self.project.put(replace(afresh(work), pictures=(self.images.picture_of(layer), *others)))
        for part in [one for one in self.images.layers if self.images.work_of(one) is None]:
            self.images.remove(part)

    def read(self, own: Sequence[Layer], *, follow: bool = True) -> None:
        """Notice layers that came, went or got other data. With `follow`, show the newest."""
        present, lost, gone = self.viewer.layers, {}, {}
        for layer, pixels in list(self.images.pixels.items()):
            if not self._is_still_there(layer, pixels):
                lost[pixels], gone[layer] = layer in self.images.borrowed, pixels
                self.images.forget(layer)
            elif layer.data is not self.images.data[layer]:
                pixels.hold(levels_of(layer))
                self.images.data[layer] = layer.data
                works = self.project.images.values()
                users = [w for w in works if pixels in [one.pixels for one in w.pictures]]
                self.project.put(*map(afresh, users))
        for work in list(self.project.images.values()) if lost else ():
            if any(one.pixels in lost for one in work.pictures):
                self._lose(work, lost)
        images = [
            one for one in present if isinstance(one, Image) and one not in self.images.overlays
        ]
        new = [layer for layer in images if layer not in self.images.pixels]
        misread = self._hold_new(new, gone, own)
        for layer in self.images.layers:
            if self.images.work_of(layer) is None and layer in self.images.borrowed:
                self.images.remove(layer)
            elif self.images.work_of(layer) is None:
                image = self._join(layer) or self._take_in([layer], self._work_for(layer))
                if (follow and layer in new) or self.project.shown is None:
                    self.project.show(image)
        for file_image in misread:
            if not self.shows_series_of(file_image.path):
                self.show_file(file_image)
        self.images.note_change()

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
            self.images.hold(layer, pixels)
        self._calibrator.calibrate(fitting, own)
        return misread

    def _work_for(self, layer: Image) -> Work:
        return Work(layer.name, image=self.images.pixels[layer].image)

    def _join(self, layer: Image) -> str | None:
        """napari gives the channels of a split image additive blending, except the lowest."""
        place_in_list = self.images.layers.index(layer)
        if layer.blending != "additive" or layer.rgb or not place_in_list:
            return None
        last = self.images.layers[place_in_list - 1]
        work = self.images.work_of(last)
        is_alike = (extent_of(last), last.source.path) == (extent_of(layer), layer.source.path)
        if work is None or work.file or not work.is_blank or last.rgb or not is_alike:
            return None
        self.project.put(replace(work, pictures=(*work.pictures, self.images.picture_of(layer))))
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
                        if self.images.pixels[layer].files:  # the user may have corrected the file
                            place(layer, one.placement)
                        one = replace(one, pixels=self.images.pixels[layer])
                    pictures.append(one)
                self.project.put(
                    replace(work, pictures=tuple(pictures), file=new.file, image=new.image)
                )
                self.images.note_change(is_reopened=True)
                return work.id
        name = layers[0].name if len(layers) == 1 else new.name
        pictures = [self.images.picture_of(layer) for layer in layers]
        self.project.put(replace(new, name=name, pictures=tuple(pictures)), incidental=True)
        return new.id

    def _earlier(self, work: Work, layer: Image) -> Picture | None:
        closed = (one for one in work.pictures if self.images.layer_of(one) is None)
        return next(
            (one for one in closed if is_reopened(one, layer, self.images.pixels[layer])), None
        )

    def _is_still_there(self, layer: Image, pixels: Pixels) -> bool:
        if layer not in self.viewer.layers:
            return False
        if layer.data is self.images.data[layer]:
            return True
        if layer.data.shape[: layer.ndim] != pixels.shape[: layer.ndim]:
            return False
        works = (work for work in self.project.images.values() if not work.is_blank)
        is_worked_on = any(one.pixels is pixels for work in works for one in work.channels)
        return not is_worked_on or shows_same_scene(layer, pixels)

    def _lose(self, work: Work, lost: dict[Pixels, bool]) -> None:
        """An image whose layers were deleted stays in the list, unless nothing was done on it."""
        if self.images.channels_of(work):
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
            others = (self.images.work_of(layer) for layer in reversed(self.images.layers))
            other = next((one for one in others if one and self.images.channels_of(one)), None)
            self.project.show(other.id if other else None)
        is_listed = work.listing or any(lost.get(one.pixels) for one in work.pictures)
        if work.is_blank and not is_listed:
            self.project.remove(work.id)
