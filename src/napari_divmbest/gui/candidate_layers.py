"""One Labels layer for each candidate. Layers are slow to make, so they are reused."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer

from ..arrays import Array
from ..io.project.records import CLASSES, OBJECTS, LabelGrid
from .layers import (
    add_layer,
    class_colormap,
    forget_history,
    labels_layer,
    object_colormap,
    place,
    remove_layer,
)
from .state.corrections import Version, with_edits
from .state.objects import ObjectVersion, has_objects
from .state.project import Project

if TYPE_CHECKING:
    from .state.objects_census import Census

_OUTLINE_WIDTH = 2


@dataclass(eq=False)
class Slot:
    """A candidate's layer, and what was last written to it. Objects have no `colours`."""

    layer: Labels
    data: Array
    name: str
    colours: dict[int, str] | None
    version: Version | ObjectVersion | None = None
    area: int = 0  # pixels that are not background, or else objects
    painted_on: bool = False
    array: Array | None = None  # keeps the version's labels unpacked


class CandidateLayers:
    """`is_veiled` hides even the candidate on show, until another is picked or solved."""

    def __init__(self, viewer: Viewer, project: Project, touched: Callable[..., None]) -> None:
        self.viewer, self.project, self._touched = viewer, project, touched
        self.slots: list[Slot | None] = []
        self.grid: LabelGrid | None = None
        self.outline = self.is_veiled = False
        self._image: str | None = None
        self._on_show: object = None
        self._dtype = project.label_dtype
        self._busy = False

    @property
    def layers(self) -> list[Labels]:
        return [slot.layer for slot in self.slots if slot]

    @property
    def in_use(self) -> list[Slot]:
        return [slot for slot in self.slots if slot and slot.version is not None]

    @property
    def is_adding(self) -> bool:
        return None in self.slots

    def reserve(self, count: int) -> None:
        """Have `count` layers ready. `add_next` adds one at a time, so the window keeps moving."""
        self.slots += [None] * (count - len(self.slots))

    def read(self, *, thorough: bool) -> list[Labels]:
        """Take in edits. Returns the layers that the user renamed, which are no longer ours.

        Only layers that were painted on are compared, unless `thorough` adds those on show.
        """
        renamed, project = [], self.project
        for index, slot in enumerate(self.slots):
            if slot is None or self.grid is None or self._image != project.shown:
                continue
            layer, has_shape = slot.layer, slot.layer.data.shape == slot.data.shape
            suspect = slot.painted_on or (thorough and layer.visible)
            if suspect and slot.version and has_shape and self.grid.shape == project.work.shape:
                work, painted = project.work, self.grid.view(layer.data)
                if isinstance(slot.version, Version):
                    edited = with_edits(work, slot.version, painted)
                else:
                    edited = slot.version.with_painting(work, painted, project.object_class())
                if edited is not project.work:
                    slot.version = None
                    project.put(edited)
            if layer not in self.viewer.layers or layer.name != slot.name:
                self._release(index)
                renamed += [layer] if layer in self.viewer.layers and has_shape else []
        return renamed

    def show(self, census: "Census | None") -> None:
        """Make the layers match the project. Candidates that are objects come from `census`."""
        project, work = self.project, self.project.work
        is_ready = census or not has_objects(work)
        count = len(work.candidates.labels) if work.candidates and is_ready else 0
        self._busy, self._dtype = True, project.label_dtype
        if project.settings.objects or has_objects(work):
            numbers = np.min_scalar_type(256 + (census.highest if census else 0))
            self._dtype = np.result_type(self._dtype, numbers)
        version = partial(ObjectVersion.of, census) if census else partial(Version.of, work)
        try:
            self._move_to(work.grid, max(count, project.settings.m))
            self.reserve(count)
            found = work.candidates
            on_show = work.id, found and (found.objects or found.labels)[work.current]
            if work.id != self._image:  # accepted labels are easier to judge by themselves
                self.is_veiled = any(map(work.accepted, (CLASSES, OBJECTS)))
            elif on_show != self._on_show:
                self.is_veiled = False
            self._on_show = on_show
            for index, slot in enumerate(self.slots):
                if slot is not None:
                    self._show(index, slot, version(index) if index < count else None)
            self._image = project.shown
        finally:
            self._busy = False

    def _move_to(self, grid: LabelGrid | None, most: int) -> None:
        old, dtype = self.grid, self._dtype
        if grid is None and self.project.shown is not None:
            grid = old  # they wait, hidden, for the first stroke on this image
        fits = old and old.is_like(grid)
        fits = fits and all(np.can_cast(dtype, slot.data.dtype) for slot in self.slots if slot)
        while len(self.slots) > (most if fits else 0):
            remove_layer(self.viewer, self._release(len(self.slots) - 1))
            self.slots.pop()
        for layer in self.layers if grid != old else ():
            assert grid is not None
            place(layer, grid.placement)
        self.grid = grid

    def _show(self, index: int, slot: Slot, version: Version | ObjectVersion | None) -> None:
        project, layer = self.project, slot.layer
        assert self.grid is not None
        on_show = version is not None and index == project.work.current and not self.is_veiled
        if layer.visible and not on_show:
            layer.visible = False
        colours = None if has_objects(project.work) else project.classes.colours(background=False)
        slot.array = version.labels.array if isinstance(version, Version) else None
        rewritten = version != slot.version or layer.data is not slot.data
        if version is not None and rewritten:
            was = slot.data.copy() if slot.painted_on else None
            if isinstance(version, ObjectVersion):
                version.write(self.grid.view(slot.data), held=slot.version)
            else:
                version.write(self.grid.view(slot.data))
            if layer.data is not slot.data:
                layer.data = slot.data
            if was is not None and not np.array_equal(was, slot.data):
                forget_history(layer)
                slot.painted_on = False
        elif version is None and not layer.name.startswith("(spare"):
            slot.data[...] = 0
        if isinstance(version, ObjectVersion):
            slot.area = version.tally.count() if rewritten else slot.area
        elif version is not None and (rewritten or colours != slot.colours):
            is_object = (slot.data != project.classes.background) & (slot.data != 0)
            slot.area = int(np.count_nonzero(is_object))
        slot.version = version
        if colours != slot.colours:
            layer.colormap = object_colormap() if colours is None else class_colormap(colours)
            slot.colours = colours
        if layer.contour != (contour := (_OUTLINE_WIDTH if colours else 1) * self.outline):
            layer.contour, layer.opacity = contour, 1 if self.outline else 0.45
        if (candidates := project.work.candidates) and version:
            layer.name = f"candidate {index + 1}: {candidates.names[index]}"
        else:
            layer.name = f"(spare {index + 1})"
        slot.name = layer.name
        if on_show and not layer.visible:
            layer.visible = True
        elif on_show and rewritten:
            layer.refresh(extent=False)
        selection = self.viewer.layers.selection
        if on_show and selection.active in self.layers:
            selection.active = layer

    def add_next(self, top: Layer | None) -> None:
        """Add one of the missing layers. The first candidate goes under `top`."""
        if self.grid is None or not self.is_adding:
            return
        index, colours = self.slots.index(None), self.project.classes.colours(background=False)
        layer = labels_layer(
            np.zeros(self.grid.layer_shape, self._dtype),
            self.grid,
            name=f"(spare {index + 1})",
            colormap=class_colormap(colours),
            opacity=0.45,
            visible=False,
        )
        # napari treats a layer that was never shown as 8-bit.
        layer.selected_label = next((value for value in colours if 0 < value < 256), 1)
        # The layer list reads from the top down, so each goes under the one before.
        add_layer(self.viewer, layer, under=self.layers[index - 1] if index else top)
        self.slots[index] = Slot(layer, layer.data, layer.name, colours)
        for emitter, callback in self._connections(layer):
            emitter.connect(callback)

    def _release(self, index: int) -> Labels | None:
        slot, self.slots[index] = self.slots[index], None
        for emitter, callback in self._connections(slot.layer) if slot else ():
            emitter.disconnect(callback)
        return slot.layer if slot else None

    def _connections(self, layer: Labels) -> list[tuple[Any, Any]]:
        events = layer.events
        return [
            (events.paint, self._on_paint),
            (events.data, self._on_paint),
            (events.set_data, self._touched),
            (events.visible, self._on_visible),
        ]

    def _on_paint(self, event: Any) -> None:
        for slot in self.slots:
            if slot and slot.layer is event.source and not self._busy:
                slot.painted_on = True
        self._touched()

    def _on_visible(self, event: Any) -> None:
        """The eyes in the layer list pick a candidate too, so that Accept takes what is seen."""
        if not self._busy:
            seen = [slot for slot in self.in_use if slot.layer.visible]
            self.is_veiled = not seen
            if seen:
                just_shown = [slot for slot in seen if slot.layer is event.source]
                self.project.pick(self.slots.index((just_shown or seen)[0]))
