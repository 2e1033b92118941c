"""One Labels layer for each candidate. Layers are slow to make, so they are reused."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, QTimer

from ..arrays import Array
from ..io.project import fingerprint
from .layers import PURPOSE, add_layer, class_colormap, find_layers, forget_history, placement_of
from .session import Version

if TYPE_CHECKING:
    from .workspace import Workspace

# The metadata of a layer that was let go: its place, its name and a checksum.
_LEFT_AS = "divmbest left as"
_OUTLINE_WIDTH = 2


@dataclass(eq=False)
class Slot:
    """A candidate's pixels. It outlives its layer, which the user may delete or take over."""

    data: Array
    layer: Labels | None = None
    name: str = ""
    version: Version | None = None
    area: int = 0
    colours: dict[int, str] = field(default_factory=dict)
    painted_on: bool = False


class CandidateLayers(QObject):
    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.slots: list[Slot] = []
        self.outline = False
        self._busy = False
        self._adding = QTimer(self)
        self._adding.setSingleShot(True)
        self._adding.timeout.connect(self._add_next)

    @property
    def in_use(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.version is not None]

    @property
    def is_adding(self) -> bool:
        return self._adding.isActive()

    def reserve(self, count: int) -> None:
        """Have `count` layers ready. They are added one at a time, so the window keeps moving."""
        canvas, viewer = self.workspace.canvas, self.workspace.viewer
        assert canvas is not None
        dtype = self.workspace.scribbles.data.dtype
        self.slots += [
            Slot(np.zeros(canvas.layer_shape, dtype)) for _ in range(count - len(self.slots))
        ]
        for layer in find_layers(viewer, "candidate"):
            if _LEFT_AS not in layer.metadata:
                continue
            index, name, checksum = layer.metadata.pop(_LEFT_AS)
            fits = (layer.data.shape, layer.data.dtype) == (canvas.layer_shape, dtype)
            if (layer.name, fingerprint(layer.data)) != (name, checksum):
                del layer.metadata[PURPOSE]  # the user has made it their own since
                layer.name = f"edited {name}" if layer.name == name else layer.name
            elif index < count and fits and placement_of(layer) == canvas.placement:
                forget_history(layer)
                self._hold(self.slots[index], layer)
            else:
                viewer.layers.remove(layer)
        if any(slot.layer is None for slot in self.slots):
            self._adding.start(0)

    def let_go(self) -> None:
        """Leave the layers as they are; a later solve takes them up again."""
        self._adding.stop()
        for index, slot in enumerate(self.slots):
            if (layer := self._release(slot)) is not None:
                layer.metadata[_LEFT_AS] = index, slot.name, fingerprint(layer.data)
        self.slots = []

    def check(self, *, thorough: bool = False) -> bool:
        """Notice layers that the user deleted, renamed or edited; say whether any was edited.

        Only layers that were painted on are compared, unless `thorough` adds those on show.
        """
        edited = False
        for slot in self.slots:
            if (layer := slot.layer) is None:
                continue
            suspect = slot.painted_on or (thorough and layer.visible)
            if suspect and slot.version and layer.data.shape == slot.data.shape:
                view = self.workspace.view(np.asarray(layer.data))
                if self.workspace.session.record_edits(slot.version, view):
                    edited, slot.version = True, None
            if layer not in self.workspace.viewer.layers or layer.name != slot.name:
                layer.metadata.pop(PURPOSE, None)
                self._release(slot)
                slot.data, slot.colours = slot.data.copy(), {}
        return edited

    def show(self) -> None:
        """Make the layers match the session."""
        self.check(thorough=True)
        session = self.workspace.session
        count = len(session.candidates.labels) if session.candidates else 0
        if count:
            self.reserve(count)
        if self.is_adding:
            return
        self._busy = True
        try:
            while len(self.slots) > max(count, session.settings.m):
                if (layer := self._release(self.slots.pop())) is not None:
                    self.workspace.viewer.layers.remove(layer)
            for index, slot in enumerate(self.slots):
                self._show(index, slot, session.version(index) if index < count else None)
        finally:
            self._busy = False
        self.workspace.changed.emit()

    def _show(self, index: int, slot: Slot, version: Version | None) -> None:
        session, layer = self.workspace.session, slot.layer
        if layer is None:
            slot.version = None
            return
        on_show = version is not None and index == session.current
        if layer.visible and not on_show:
            layer.visible = False
        colours = session.colours(background=False)
        rewritten = version != slot.version or layer.data is not slot.data
        if version is not None and rewritten:
            was = slot.data.copy() if slot.painted_on else None
            version.write(self.workspace.view(slot.data))
            if layer.data is not slot.data:
                layer.data = slot.data
            if was is not None and not np.array_equal(was, slot.data):
                forget_history(layer)
                slot.painted_on = False
        elif version is None and not layer.name.startswith("(spare"):
            slot.data[...] = 0
        if version is not None and (rewritten or colours != slot.colours):
            pixels = slot.data
            slot.area = int(np.count_nonzero((pixels != session.background) & (pixels != 0)))
        slot.version = version
        if colours != slot.colours:
            layer.colormap, slot.colours = class_colormap(colours), colours
        if layer.contour != (contour := _OUTLINE_WIDTH * self.outline):
            layer.contour, layer.opacity = contour, 1 if self.outline else 0.45
        if session.candidates and version:
            layer.name = f"candidate {index + 1}: {session.candidates.name(index)}"
        else:
            layer.name = f"(spare {index + 1})"
        slot.name = layer.name
        if on_show and not layer.visible:
            layer.visible = True
        elif on_show and rewritten:
            layer.refresh(extent=False)
        selection = self.workspace.viewer.layers.selection
        if on_show and selection.active in [other.layer for other in self.slots if other.layer]:
            selection.active = layer

    def _add_next(self) -> None:
        self.workspace.sync()
        missing = [index for index, slot in enumerate(self.slots) if slot.layer is None]
        if missing and self.workspace.canvas is not None:
            index = missing[0]
            slot = self.slots[index]
            slot.colours = self.workspace.session.colours(background=False)
            layer = self.workspace.canvas.make_layer(
                slot.data,
                name=f"(spare {index + 1})",
                colormap=class_colormap(slot.colours),
                opacity=0.45,
                visible=False,
                metadata={PURPOSE: "candidate"},
            )
            # napari treats a layer that was never shown as 8-bit.
            layer.selected_label = next((value for value in slot.colours if 0 < value < 256), 1)
            # The layer list reads from the top down, so each goes under the one before.
            above = self.slots[index - 1].layer if index else self.workspace.lowest_overlay()
            add_layer(self.workspace.viewer, layer, under=above)
            self._hold(slot, layer)
        if len(missing) > 1:
            self._adding.start(0)
        else:
            self.show()

    def _hold(self, slot: Slot, layer: Labels) -> None:
        slot.layer, slot.name, slot.data, slot.version = layer, layer.name, layer.data, None
        for emitter, callback in self._connections(layer):
            emitter.connect(callback)

    def _release(self, slot: Slot) -> Labels | None:
        layer, slot.layer = slot.layer, None
        if layer is not None:
            for emitter, callback in self._connections(layer):
                emitter.disconnect(callback)
        return layer

    def _connections(self, layer: Labels) -> list[tuple[Any, Any]]:
        events = layer.events
        return [
            (events.paint, self._on_paint),
            (events.data, self._on_paint),
            (events.set_data, self.workspace.sync_soon),
            (events.visible, self._on_visible),
        ]

    def _on_paint(self, event: Any) -> None:
        for slot in self.slots:
            if slot.layer is event.source and not self._busy:
                slot.painted_on = True
        self.workspace.sync_soon()

    def _on_visible(self, event: Any) -> None:
        """The eyes in the layer list pick a candidate too, so that Accept takes what is seen."""
        seen = [slot for slot in self.in_use if slot.layer and slot.layer.visible]
        if seen and not self._busy:
            just_shown = [slot for slot in seen if slot.layer is event.source]
            self.workspace.session.pick(self.slots.index((just_shown or seen)[0]))
            self.workspace.changed.emit()
