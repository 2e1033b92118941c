"""Keeps a `Session` and a viewer's layers in step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer
from napari.utils import DirectLabelColormap
from qtpy.QtCore import QObject, QTimer, Signal

from ..arrays import Array, Window
from ..errors import USER_ERRORS
from ..segmentation.sparse import SparseLabels
from .calibrating import calibrate
from .candidate_layers import CandidateLayers
from .inputs import SCRIBBLES, Inputs, is_too_large
from .layers import DOUBT, PURPOSE, class_colormap, find_layers, layer_options, placement_of
from .regions import region_in_view
from .runner import Runner, as_sentence
from .session import MOST_CLASSES, Session
from .source import LARGEST_CANVAS, Canvas

_GEOMETRY = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")

# A session lasts as long as its scribble layer, so closing the widget loses nothing.
SESSIONS: WeakKeyDictionary[Labels, Session] = WeakKeyDictionary()


@dataclass(frozen=True)
class Message:
    text: str
    is_problem: bool = False
    offer: tuple[str, Callable[[], object]] | None = None


class Workspace(QObject):
    """napari's events only start a short timer; `sync` then looks at what really changed."""

    changed = Signal()
    layers_changed = Signal()
    # The image, region or probabilities are others, so the candidates no longer hold.
    task_changed = Signal()
    strokes_changed = Signal()
    settings_changed = Signal()
    synced = Signal()

    def __init__(self, viewer: Viewer, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.inputs = Inputs(viewer)
        self.session = Session()
        self.candidate_layers = CandidateLayers(self)
        self.message: Message | None = None
        self.is_open = False
        self.chores = Runner(self)
        self.chores.failed.connect(self.complain)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.sync)
        self._connections: list[tuple[Any, Callable[..., None]]] = []
        self._layers_are_stale = True
        self._is_syncing = False
        self._task: tuple[Any, ...] = ()
        self._scribble_colours: dict[int, str] = {}

    @property
    def canvas(self) -> Canvas | None:
        return self.inputs.canvas

    @property
    def scribbles(self) -> Any:
        return self.inputs.scribbles

    def view(self, data: Array) -> Array:
        assert self.canvas is not None
        return self.canvas.view(data)

    def open(self) -> None:
        self.is_open = True
        self.reread()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._connect([])
            self.restart()

    def say(self, text: str) -> None:
        self.message = Message(text)
        self.changed.emit()

    def complain(self, text: str) -> None:
        self.message = Message(text, is_problem=True)
        self.changed.emit()

    def attempt(self, action: Callable[[], object]) -> None:
        """Do what the user asked, on up-to-date state, and show a refusal as a message."""
        self.sync()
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

    def _reread_soon(self, *_: object) -> None:
        self._layers_are_stale = True
        self.sync_soon()

    def sync(self) -> None:
        if not self.is_open or self._is_syncing:
            return
        self._timer.stop()
        self._is_syncing = True
        try:
            edited = self.candidate_layers.check()
            if self._layers_are_stale:
                self._read_layers()
            self._read_strokes()
            if edited:
                self.candidate_layers.show()
        finally:
            self._is_syncing = False
        self.synced.emit()
        if self.canvas and not self.scribbles.visible:  # a hidden layer's undo sends no event
            self._timer.start(300)

    def _read_layers(self) -> None:
        self.candidate_layers.check(thorough=True)
        calibrate(self.viewer)
        self._follow_image()
        self._layers_are_stale = False
        inputs = self.inputs
        inputs.update()
        emitters = self.viewer.layers.events
        reread = [emitters.inserted, emitters.removed, emitters.changed, emitters.renamed]
        watched = [*inputs.images, *inputs.scores.values(), inputs.scribbles]
        reread += [one.events[name] for one in watched if one for name in (*_GEOMETRY, "data")]
        connections: list[Any] = [(emitter, self._reread_soon) for emitter in reread]
        connections += [(one.events.visible, self._on_looks) for one in inputs.image_layers()]
        connections += [(one.events.contrast_limits, self._on_looks) for one in inputs.images]
        if (layer := inputs.scribbles) is not None:
            events = layer.events
            connections += [(events.paint, self.sync_soon), (events.set_data, self.sync_soon)]
            connections += [(events.visible, self.sync_soon), (events.colormap, self._take_colours)]
            connections += [(events.mode, self._on_looks), (events.selected_label, self._on_looks)]
        self._connect(connections)

        scores = {value: (layer, id(layer.data)) for value, layer in inputs.scores.items()}
        task = (inputs.canvas, inputs.scribbles, inputs.canvas and self.scribbles.dtype, scores)
        if task != self._task:
            self._task = task
            self._switch_session()
            self.restart()
        self.layers_changed.emit()
        self.changed.emit()

    def _follow_image(self) -> None:
        """When the user moves or rescales the image, our layers go with it."""
        old = self.canvas
        if old is None or old.source.placement == (moved := placement_of(old.source.layers[0])):
            return
        if len(moved.scale) == len(old.source.roles) and self.scribbles.ndim == len(old.kept):
            options = layer_options(
                replace(old, source=replace(old.source, placement=moved)).placement
            )
            ours = [layer for layer in self.viewer.layers if PURPOSE in layer.metadata]
            for layer in {self.scribbles, *ours}:
                lies_on_it = isinstance(layer, Labels) and old.source.locate(layer) == old
                if lies_on_it or placement_of(layer) == old.placement:
                    for name in _GEOMETRY:
                        setattr(layer, name, options[name])

    def _switch_session(self) -> None:
        canvas, layer = self.canvas, self.scribbles
        self.candidate_layers.let_go()
        self.session.candidates = None
        known = SESSIONS.get(layer) if canvas else None
        if canvas and known and known.shape == canvas.shape:
            self.session = known
        elif self.session.shape or canvas:
            self.session = Session(self.session.settings, canvas.shape if canvas else ())
        if canvas is None:
            return
        session = SESSIONS[layer] = self.session
        strokes = SparseLabels.of(canvas.view(np.asarray(layer.data)))
        session.strokes = session.strokes or strokes  # a project's strokes are not new ones
        session.set_strokes(strokes)
        if session is not known and isinstance(layer.colormap, DirectLabelColormap):
            self._take_colours()
        self._scribble_colours = {}
        self.show_classes()

    def restart(self) -> None:
        """Drop the candidates, because they answer another question."""
        self.candidate_layers.check(thorough=True)
        self.session.candidates = self.message = None
        self.candidate_layers.let_go()
        self.task_changed.emit()

    def _read_strokes(self) -> None:
        if self.canvas is None:
            return
        strokes = SparseLabels.of(self.canvas.view(np.asarray(self.scribbles.data)))
        if strokes != self.session.strokes:
            self.candidate_layers.check(thorough=True)
            self.session.set_strokes(strokes)
            self.message = None
            self.show_classes()
            self.strokes_changed.emit()
            self.changed.emit()

    def _connect(self, connections: list[tuple[Any, Callable[..., None]]]) -> None:
        for emitter, callback in self._connections:
            emitter.disconnect(callback)
        for emitter, callback in connections:
            emitter.connect(callback)
        self._connections = connections

    def _on_looks(self, *_: object) -> None:
        self.changed.emit()

    def _take_colours(self, *_: object) -> None:
        """Follow colours that the user gave the scribble layer."""
        classes = self.session.classes
        for value in classes:
            rgba = self.scribbles.get_color(value)
            if rgba is not None and rgba[3] > 0:
                colour = "#" + bytes((rgba[:3] * 255).round().astype(np.uint8)).hex()
                classes[value] = replace(classes[value], colour=colour)
        self._scribble_colours = self.session.colours(background=True)
        self.candidate_layers.show()

    def show_classes(self) -> None:
        """Give the layers the classes' colours."""
        colours = self.session.colours(background=True)
        too_many = len(self.session.stroke_counts) > MOST_CLASSES
        if self.canvas and colours != self._scribble_colours and not too_many:
            self._scribble_colours = colours
            with self.scribbles.events.colormap.blocker(self._take_colours):
                self.scribbles.colormap = class_colormap(colours, others="white")
        self.candidate_layers.show()

    def lowest_overlay(self) -> Layer | None:
        """The lowest of the layers that must stay above the candidates, and above the image."""
        layers = self.viewer.layers
        floor = max(layers.index(image) for image in self.inputs.images)
        overlays = [self.scribbles, *find_layers(self.viewer, "disagreement")]
        return next((layer for layer in layers[floor + 1 :] if layer in overlays), None)

    def need_canvas(self) -> Canvas:
        """The canvas, after making a scribble layer if there is none."""
        if self.scribbles is None:
            self.new_scribbles()
        if self.canvas is None:
            raise ValueError(self.inputs.problem or "The scribbles do not match the image.")
        return self.canvas

    def new_scribbles(
        self, level: int | None = None, box: Window | None = None, *, keep_strokes: bool = False
    ) -> None:
        """Add a scribble layer that holds `box` of a level. The last one is only hidden."""
        source, old, old_canvas = self.inputs.source, self.scribbles, self.canvas
        if source is None:
            raise ValueError(self.inputs.problem or "Open an image first.")
        if level is None:
            level = old_canvas.level if old_canvas else source.comfortable_level()
        canvas = source.canvas(level)
        if prod(canvas.shape) > LARGEST_CANVAS:
            canvas = source.canvas(level, box or region_in_view(self.viewer, canvas)[0])
        carried = self._strokes_for(canvas) if keep_strokes and old is not None else None
        data = np.zeros(canvas.layer_shape, np.uint8 if carried is None else carried.dtype)
        if carried is not None:
            canvas.view(data)[...] = carried
        if old is not None:
            old.visible = False
            if old.name == SCRIBBLES:
                old.name = "earlier scribbles"
        layer = canvas.make_layer(data, name=SCRIBBLES, opacity=0.9, metadata={PURPOSE: SCRIBBLES})
        layer.brush_size = max(round(max(canvas.shape[-2:]) / 100), 2)
        if old_canvas or carried is None:
            session = self.session
            SESSIONS[layer] = Session(
                session.settings, canvas.shape, dict(session.classes), session.background
            )
        self.viewer.layers.append(layer)
        self.inputs.choose_images(source.layers)
        self.inputs.scribbles = layer
        self.reread()

    def _strokes_for(self, canvas: Canvas) -> Array | None:
        """The present strokes on another canvas, where it is clear how they lie on it."""
        old = self.scribbles
        if self.canvas is not None:
            return canvas.resample(self.view(np.asarray(old.data)), self.canvas)
        roles, image = canvas.source.roles, canvas.source.layers[0]
        if old.multiscale or is_too_large(old) or canvas.shape != canvas.source.shapes[0]:
            return None
        if "C" in roles and old.data.shape == image.data.shape[: image.ndim]:
            return canvas.view(np.max(old.data, roles.index("C")).reshape(canvas.layer_shape))
        if np.squeeze(old.data).shape == tuple(size for size in canvas.layer_shape if size > 1):
            return canvas.view(np.asarray(old.data).reshape(canvas.layer_shape))
        return None

    def set_region(self, level: int, box: Window | None = None, mask: Array | None = None) -> None:
        """Work in `box` of a level, or in all of it, moving the strokes there if need be."""
        canvas = self.canvas
        if canvas is None or canvas.level != level or (box and not _holds(canvas, box)):
            self.new_scribbles(level, box, keep_strokes=True)
            canvas = self.need_canvas()
        self.candidate_layers.check(thorough=True)
        self.session.mask = mask
        self.session.box = box and tuple(
            slice(side.start - start, side.stop - start)
            for side, start in zip(box, canvas.corner, strict=True)
        )
        self.restart()
        self.layers_changed.emit()

    def set_axes(self, roles: str) -> None:
        """Correct the image's axes. Its layers keep the answer, as their axis labels."""
        for layer in self.inputs.images:
            layer.axis_labels = tuple(roles.lower())
            layer.metadata.pop(DOUBT, None)
        self.reread()
        data = None if self.scribbles is None else self.scribbles.data
        if self.canvas is None and isinstance(data, np.ndarray) and not data.any():
            self.viewer.layers.remove(self.scribbles)
            self.reread()

    def change_settings(self, **changes: Any) -> None:
        before = self.session.settings
        self.session.change_settings(**changes)
        if self.session.settings != before:
            self.settings_changed.emit()


def _holds(canvas: Canvas, box: Window) -> bool:
    return all(
        start <= side.start and side.stop <= start + size
        for side, start, size in zip(box, canvas.corner, canvas.shape, strict=True)
    )
