"""Ties a project to a viewer: what is painted goes to the project, and that to the layers."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Labels, Layer
from napari.utils import DirectLabelColormap
from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from ..errors import USER_ERRORS
from ..io.project.records import Saved, Work
from .candidate_layers import CandidateLayers
from .collecting import Freezer
from .file_images import FileImage
from .image_layers import ImageLayers, is_large_file
from .intake import Intake
from .label_layers import LabelLayers
from .layers import GEOMETRY, load_labels, removing_together
from .object_counter import ObjectCounter
from .opening import pixels_of
from .recognising import looks_like_scores
from .regions import bring_into_view
from .runner import Runner, as_sentence
from .source import Canvas, is_too_large
from .state.project import Project
from .state.recovery import Leftover, Recovery

# napari numbers a name that is taken.
_ADOPTED = re.compile(r"scribbles( \[\d+\])?", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    text: str
    is_problem: bool = False
    offer: tuple[str, Callable[[], object]] | None = None


class Editor(QObject):
    """It holds no work, and lasts as long as the window, so closing the widget loses nothing.

    napari's events only start a short timer; `sync` then looks at what really changed. Change
    the project inside `attempt` or a runner's `done`, which sync first. `stray` is a layer of
    scribbles that fits no image.
    """

    changed = Signal()
    # The project is on the layers, and `canvas` is that of the image on show.
    shown = Signal()
    layers_changed = Signal()
    _not_kept = Signal(str)

    @classmethod
    def of(cls, viewer: Viewer) -> "Editor":
        window = viewer.window._qt_window
        return window.findChild(cls) or cls(viewer, window)

    def __init__(self, viewer: Viewer, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        project = self.project = Project()
        self.recovery = Recovery(project)
        self.project_file: Path | None = None
        self.leftovers: list[Leftover] = []
        self.images = ImageLayers(viewer, project, self.runner(self), self.show)
        self.intake = Intake(self.images)
        self.labels = LabelLayers(viewer, project, self.sync_soon)
        self.candidate_layers = CandidateLayers(viewer, project, self.sync_soon)
        self.message: Message | None = None
        self.stray: Labels | None = None
        self.is_open = False
        self.chores = self.runner(self)
        self.counter = ObjectCounter(project, self.images, self.runner(self), self.show)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._tick)
        self._connections: list[tuple[Any, Callable[..., None]]] = []
        self._seen: set[object] = set()
        self._layers_are_stale = self._must_show = True
        self._is_busy = self._has_added = False
        self._painted: object = None
        self._listed: object = None
        self._extent: object = None  # of the last image, whose view one like it takes over
        Freezer(viewer, parent)
        project.changed.connect(self.show)
        project.leaving.connect(lambda: self._read_work(thorough=True))
        self._not_kept.connect(self.complain)
        self.recovery.failed.connect(self._on_recovery_failed)
        parent.destroyed.connect(self.recovery.close)
        if (application := QCoreApplication.instance()) is not None:
            application.aboutToQuit.connect(self._keep_last_stroke)

    @property
    def canvas(self) -> Canvas | None:
        return self.images.canvas

    @property
    def own_layers(self) -> list[Layer]:
        return [*self.labels.layers, *self.candidate_layers.layers, *self.images.overlays]

    @property
    def is_adding(self) -> bool:
        """Whether layers are yet to be made, or the image to be read."""
        return self.images.is_reading or self._lacks_layers or self._has_added

    @property
    def _lacks_layers(self) -> bool:
        is_due = self.labels.is_adding or self.candidate_layers.is_adding
        return is_due and not self.images.is_reading

    def label_layers(self) -> list[Labels]:
        """Those that could be a mask or a region: not the strokes, nor the candidates."""
        ours = [self.labels.scribbles, *self.candidate_layers.layers]
        return [one for one in self.viewer.layers if isinstance(one, Labels) and one not in ours]

    def runner(self, parent: QObject) -> Runner:
        """A thread whose outcomes meet an up-to-date project, and whose errors are shown."""
        runner = Runner(parent, self.sync)
        runner.failed.connect(self.complain)
        return runner

    def open(self) -> None:
        """With none of its layers left, the last project is put aside for a new one."""
        known = (*self.images.layers, *self.own_layers)
        if self.project.images and not any(layer in self.viewer.layers for layer in known):
            self.attempt(lambda: self.open_project(None))
        self.is_open = True
        self.leftovers = self.recovery.leftovers()
        self.reread()

    def close(self) -> None:
        """Painting on the project's layers is still kept, but other layers are left alone."""
        self.sync(thorough=True)
        self.is_open = False

    def open_project(self, project: Saved | Leftover | None) -> None:
        """Unsaved work is put aside, and offered again."""
        self.sync(thorough=True)
        with self._showing_afterwards():
            if isinstance(project, Leftover):
                self.recovery.restore(project)
            else:
                self.recovery.switch_to(project)
            self.labels.image = self.stray = self.project_file = None
            if self.is_open:
                self.intake.read(self.own_layers, follow=False)
            self._show(again=True)
        self.leftovers = self.recovery.leftovers()
        self.reread()

    def open_image(self, path: Path) -> None:
        """A large file is read in the background."""
        path = path.resolve()
        if is_large_file(path):
            self.chores.start(
                "Opening", lambda _: FileImage.read(path).loaded(), self.intake.show_file
            )
        else:
            self.intake.open_file(path)

    def say(self, text: str) -> None:
        self.message = Message(text)
        self.changed.emit()

    def complain(self, text: str) -> None:
        self.message = Message(text, is_problem=True)
        self.changed.emit()

    def attempt(self, action: Callable[[], object]) -> None:
        """Do what the user asked, on an up-to-date project, and show a refusal as a message."""
        self.sync(thorough=True)
        self.message = None
        try:
            action()
        except USER_ERRORS as error:
            self.complain(as_sentence(error))
        self.changed.emit()

    def reread(self) -> None:
        self._layers_are_stale = True
        self.sync()

    def sync_soon(self, *_: object) -> None:
        self._timer.start(1)

    def sync(self, *, thorough: bool = False) -> None:
        """`thorough` also finds changes made to arrays in place, for which napari has no event."""
        if self._is_busy:
            return
        with self._showing_afterwards():
            must_reread = self._layers_are_stale and self.is_open
            self._read_work(thorough=thorough or must_reread)
            if must_reread:
                self._layers_are_stale, self._listed = False, None
                self.intake.read(self.own_layers)
                self._show()
                self._take_in_labels()

    def show(self, *, again: bool = False) -> None:
        """Put the project on the layers. `again` brings back those that were deleted."""
        self._must_show = True
        if not self._is_busy:
            with self._showing_afterwards():
                self._read_work(thorough=False)
                if again:
                    self._show(again=True)

    def adopt(self, layer: Labels) -> bool:
        """Take a layer for the strokes of the image on show, if it lies on it."""
        work = self.project.work
        if is_too_large(layer) or (canvas := self.images.canvas_for(work, layer)) is None:
            self.stray = layer
            return False
        with self._showing_afterwards():
            if hasattr(layer.data, "dask"):  # napari cannot paint on it
                layer.data = load_labels(layer)
            is_first = all(one.is_blank for one in self.project.images.values())
            self.stray = None
            self.labels.adopt(layer, canvas.grid)
            file = next(iter(pixels_of(layer).files), work.strokes_file)
            self.project.update(strokes_file=file, incidental=True)
            if is_first and isinstance(layer.colormap, DirectLabelColormap):
                self.labels.take_colours()
        return True

    def add_scribbles(self) -> None:
        """Have the scribble layer now, also if it was deleted."""
        with self._showing_afterwards():
            self.labels.reopen()
            self.labels.add_scribbles()
            self._must_show = True
        self.reread()

    def top_layer(self) -> Layer | None:
        """The lowest of the layers that must stay above the candidates."""
        overlays = [self.labels.scribbles, *self.images.overlays]
        return next((layer for layer in self.viewer.layers if layer in overlays), None)

    @contextmanager
    def _showing_afterwards(self) -> Iterator[None]:
        """Changes to the project inside reach the layers and the panels once, at the end."""
        was_busy, self._is_busy = self._is_busy, True
        with nullcontext() if was_busy else removing_together(self.viewer):
            try:
                yield
                if has_changed := self._must_show and not was_busy:
                    self._show()
                    self._must_show = False
            finally:
                self._is_busy = was_busy
            if has_changed:
                self._announce()
        if not was_busy and not self._timer.isActive():
            if self._lacks_layers:
                self._timer.start(0)
            elif (layer := self.labels.scribbles) is not None and not layer.visible:
                self._timer.start(300)  # a hidden layer's undo sends no event

    def _tick(self) -> None:
        """Each new layer has a turn to itself. The next one takes it in, and shows the rest."""
        is_free = not (self._is_busy or self._has_added)
        if self._has_added:
            self._has_added, self._must_show, self._listed = False, True, None
        self.sync()
        if not (is_free and self._lacks_layers):
            return
        with self._showing_afterwards(), self._reporting_damage():
            if self.labels.is_adding:
                self.labels.add_next()
            else:
                self.candidate_layers.add_next(self.top_layer())
        self._has_added = True
        self.sync_soon()

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        """A project's arrays are unpacked only when they are shown."""
        try:
            yield
        except (ValueError, MemoryError) as error:
            self.message, self._must_show = Message(as_sentence(error), is_problem=True), True

    def _read_work(self, *, thorough: bool) -> None:
        with self._showing_afterwards():
            candidates = self.candidate_layers
            for layer in candidates.read(thorough=thorough):
                assert candidates.grid is not None
                self.labels.keep(layer, candidates.grid)
            self.labels.read(thorough=thorough)

    def _take_in_labels(self) -> None:
        """Keep duplicates of our layers, and give new scribbles to the image that they lie on."""
        own, grid = self.own_layers, self.project.work.grid
        labels = [one for one in self.viewer.layers if isinstance(one, Labels) and one not in own]
        if self.stray not in labels:
            self.stray = None
        arrivals = []
        for layer in labels:
            is_copy = layer.source.parent is not None and layer.source.parent() in own
            if is_copy and grid and layer.data.shape == grid.layer_shape:
                self.labels.keep(layer, grid)
            elif layer is self.stray or (
                _ADOPTED.fullmatch(layer.name) and layer.unique_id not in self._seen
            ):
                arrivals.append((layer, self._owner(layer)))
        for layer, owner in arrivals:
            self.project.show(owner.id if owner else self.project.shown)
            self._show()
            self.adopt(layer)
            self._show()
        self._seen = {one.unique_id for one in labels if _ADOPTED.fullmatch(one.name)}
        self._seen -= {one.unique_id for one in self.own_layers}

    def _owner(self, scribbles: Labels) -> Work | None:
        """Of the images that they fit, one under them that is no map of probabilities."""
        index, ranked = self.viewer.layers.index, []
        for image in self.images.layers:
            if (work := self.images.work_of(image)) and self.images.canvas_for(work, scribbles):
                is_under, is_shown = index(image) < index(scribbles), work.id == self.project.shown
                rank = is_under, not (looks_like_scores(image) and not work.grid), is_shown
                ranked.append(((*rank, index(image)), work))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _show(self, *, again: bool = False) -> None:
        layers, self._must_show = self.viewer.layers, True
        if not self.images.is_reading:
            self._extent = (source := self.images.source) and (source.shapes, source.placement)
        has_switched = self.images.show(again=again)
        with self._reporting_damage():
            if self.images.is_reading:
                self.labels.hide()
            else:
                self.labels.show(has_switched=has_switched)
            self.counter.follow()
            self.candidate_layers.show(self.counter.census)
        if has_switched:
            for image in self.images.channels:
                lowest = min(
                    (layers.index(one) for one in self.own_layers if one in layers),
                    default=len(layers),
                )
                if image in layers and layers.index(image) > lowest:
                    layers.move(layers.index(image), lowest)
            if (source := self.images.source) and (source.shapes, source.placement) != self._extent:
                bring_into_view(self.viewer, source.canvas(0))

    def _announce(self) -> None:
        work = self.project.work
        painted, listed = (work.id, work.strokes), (work.id, work.pictures, work.grid, work.box)
        if painted != self._painted:
            self.message = None
        have_layers_changed = (listed, self.project.classes) != self._listed
        self._painted, self._listed = painted, (listed, self.project.classes)
        if have_layers_changed:
            self._listen()
        self.shown.emit()
        if have_layers_changed:
            self.layers_changed.emit()
        self.changed.emit()

    def _listen(self) -> None:
        for emitter, callback in self._connections:
            emitter.disconnect(callback)
        events, images = self.viewer.layers.events, self.images.layers
        reread = [events.inserted, events.removed, events.changed, events.renamed]
        watched = [*images, *self.labels.layers]
        reread += [layer.events[name] for layer in watched for name in (*GEOMETRY, "data")]
        looks = [image.events[name] for image in images for name in ("visible", "contrast_limits")]
        if (layer := self.labels.scribbles) is not None:
            looks += [layer.events.mode, layer.events.selected_label]
        self._connections = [(emitter, self._reread_soon) for emitter in reread]
        self._connections += [(emitter, self._on_looks) for emitter in looks]
        for emitter, callback in self._connections:
            emitter.connect(callback)

    def _reread_soon(self, *_: object) -> None:
        self._layers_are_stale = True
        self.sync_soon()

    def _on_looks(self, *_: object) -> None:
        if not self._is_busy:
            self.changed.emit()

    def _on_recovery_failed(self, error: Exception) -> None:
        self._not_kept.emit(f"Your work is not being kept: {as_sentence(error)} Save the project.")

    def _keep_last_stroke(self) -> None:
        self._is_busy = True  # the window is going, so nothing is shown any more
        self._read_work(thorough=True)
        self.recovery.keep()
