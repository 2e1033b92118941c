"""Correcting and inspecting objects with the mouse."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from ..arrays import Array
from ..io.project.records import OBJECTS
from .comparing import Comparison
from .editor import Editor
from .painting import need_canvas
from .state.objects import with_edit_redone, with_edit_undone, with_object_edit

INSPECT = "inspect"
# For each tool, how it is used, and what to say when it finds nothing to do.
TOOLS = {
    INSPECT: ("Click an object to see its row, or a row to see its object.", ""),
    "split": (
        "Draw a line across an object, where it should be two.",
        "Nothing was split. Hold the button down, and draw right across the object.",
    ),
    "join": (
        "Draw a line through the pieces that are one object.",
        "Nothing was joined. Hold the button down, and draw from one piece into the other.",
    ),
    "delete": ("Click an object, or draw through several.", "There is no object there."),
    "add": (
        "Click the middle of an object that was missed, or draw along it.",
        "There is an object there already.",
    ),
    "take": (
        "Click an object to take another candidate's version of it. Click again for the next.",
        "The candidates agree there.",
    ),
}
_DONE = {"split": "Split", "join": "Joined", "delete": "Deleted", "add": "Added"}
_COMMAND = "Meta" if sys.platform == "darwin" else "Control"
# In this mode of a Labels layer a drag neither paints nor pans, and Space still pans.
_MODE = "pick"
_CLICK = 4  # screen pixels


class ObjectTools(QObject):
    """`traced` gives the line being drawn, in screen pixels, and `clicked` a number and a time."""

    changed = Signal()
    traced = Signal(list)
    clicked = Signal(int, object)

    def __init__(self, editor: Editor, comparison: Comparison, parent: QObject) -> None:
        super().__init__(parent)
        self.editor, self.project, self.viewer = editor, editor.project, editor.viewer
        self.comparison = comparison
        self._tool: str | None = None
        self._held: list[Labels] = []
        self._layer: Labels | None = None
        self._is_on_show = False
        self._keys = {f"{_COMMAND}-Z": self._on_undo, f"{_COMMAND}-Shift-Z": self._on_redo}
        editor.changed.connect(self.follow)

    @property
    def tool(self) -> str | None:
        """The one that a drag on the image would use."""
        active = self.viewer.layers.selection.active
        return self._tool if active in self._held and active.mode == _MODE else None

    def choose(self, tool: str | None) -> None:
        editor, self._tool = self.editor, None
        if tool is None:
            for layer in self._held:
                layer.mode = "pan_zoom"
            return
        self.viewer.dims.ndisplay = 2
        self.comparison.pick(self.project.work.current)
        slot = editor.candidate_layers.slots[self.project.work.current]
        if slot is None:
            raise ValueError("The layers are still being made. Try again in a moment.")
        self.viewer.layers.selection.active = self._layer = slot.layer
        self._tool, slot.layer.mode = tool, _MODE

    def follow(self) -> None:
        """Hold the candidates' layers while they show objects. A tool goes from one to the next."""
        editor, viewer = self.editor, self.viewer
        layers = editor.candidate_layers.layers if editor.counter.census and editor.is_open else []
        if layers != self._held:
            self._hold(layers)
        self._uncover(bool(layers) and not editor.candidate_layers.is_veiled)
        active = viewer.layers.selection.active
        if active not in layers or active.mode not in (_MODE, "pan_zoom"):
            self._tool = None
        elif self._tool and active is not self._layer and active.visible:
            self._layer, active.mode = active, _MODE

    def _uncover(self, is_on_show: bool) -> None:
        """Accepted objects would hide what is done to the candidate, so they take turns."""
        was_on_show, self._is_on_show = self._is_on_show, is_on_show
        if is_on_show != was_on_show and (accepted := self.project.work.accepted(OBJECTS)):
            for layer in self.editor.labels.layers:
                if self.editor.labels.result_of(layer) is accepted and (
                    is_on_show == layer.visible
                ):
                    layer.visible = not is_on_show

    def _hold(self, layers: list[Labels]) -> None:
        old, self._held, viewer = self._held, layers, self.viewer
        for layer in old:
            layer.events.mode.disconnect(self._on_mode)
            for key in self._keys:
                layer.bind_key(key, None)
            if layer not in layers and layer.mode == _MODE:
                layer.mode = "pan_zoom"
        for layer in layers:
            layer.events.mode.connect(self._on_mode)
            for key, action in self._keys.items():
                layer.bind_key(key, action, overwrite=True)
        for callbacks, callback in (
            (viewer.mouse_drag_callbacks, self._on_mouse),
            (viewer.mouse_double_click_callbacks, self._on_double_click),
        ):
            if bool(layers) != (callback in callbacks):
                callbacks.append(callback) if layers else callbacks.remove(callback)

    def undo(self) -> None:
        if self.project.work.object_edits:
            self.editor.candidate_layers.is_veiled = False
            self.project.put(with_edit_undone(self.project.work))
            self.editor.say("The last edit was undone.")

    def redo(self) -> None:
        if self.project.work.undone_edits:
            self.editor.candidate_layers.is_veiled = False
            self.project.put(with_edit_redone(self.project.work))

    def use(self, tool: str, points: Array) -> None:
        """`points` are a line or a click, in the grid's pixels."""
        editor, work, census = self.editor, self.project.work, self.editor.counter.census
        if census is None or work.candidates is None:
            return
        if tool == INSPECT:
            self.clicked.emit(*self._under(points[0]))
            return
        chosen = editor.labels.scribbles and editor.labels.scribbles.selected_label
        edit = census.edit(tool, work.current, points, self.project.object_class(chosen))
        if edit is None:
            is_hidden = tool == "add" and self._under(points[0])[0] == 0
            editor.say(
                "A filter hides the object there, or it lies outside the region."
                if is_hidden
                else TOOLS[tool][1]
            )
            return
        self.comparison.hide_suggestion()
        editor.candidate_layers.is_veiled = False
        self.project.put(with_object_edit(work, edit))
        if tool == "take" and (other := census.taken_from) is not None:
            name = work.candidates.names[other]
            taken = f'Taken from "{name}"' if edit.classes else f'"{name}" has no object there'
            editor.say(f"{taken}. Click again for the next candidate's version.")
        elif work.accepted(OBJECTS):
            editor.say(f"{_DONE[tool]}. Accept again when you are done. Ctrl+Z undoes.")
        else:
            editor.say(f"{_DONE[tool]}. {TOOLS[tool][0]} Ctrl+Z undoes.")

    def _under(self, point: Array) -> tuple[int, int | None]:
        """The number on show at a point, and its time point in a series."""
        canvas, tally = need_canvas(self.editor), self.editor.counter.tally
        assert tally is not None
        pixel = point.round().astype(int)
        local = pixel - [side.start for side in tally.region]
        is_inside = ((local >= 0) & (local < tally.shown.shape)).all()
        time = int(pixel[0] + canvas.corner[0]) if tally.is_series else None
        return int(tally.shown[*local]) if is_inside else 0, time

    def _on_mouse(self, viewer: object, event: Any) -> Iterator[None]:
        tool, active = self.tool, self.viewer.layers.selection.active
        is_free = tool or active is None or active.mode == "pan_zoom"
        if event.button != 1 or not is_free or self.viewer.dims.ndisplay != 2:
            return
        spots, positions = [tuple(event.pos)], [event.position]
        yield
        while event.type == "mouse_move":
            spots.append(tuple(event.pos))
            positions.append(event.position)
            if tool not in (None, INSPECT, "take"):
                self.traced.emit(spots)
            yield
        self.traced.emit([])
        if np.ptp(spots, axis=0).max() <= _CLICK:
            self._use_at(tool or INSPECT, positions[:1])
        elif tool:
            self._use_at(tool, [*positions, event.position])

    def _on_double_click(self, viewer: object, event: Any) -> None:
        """A quick second click comes as this, and not as a press."""
        if self.tool == "take":
            self._use_at("take", [event.position])

    def _use_at(self, tool: str, positions: list[Any]) -> None:
        editor = self.editor

        def use() -> None:
            canvas = need_canvas(editor)
            self.use(tool, np.array([canvas.from_viewer(self.viewer, one) for one in positions]))

        editor.attempt(use)

    def _on_mode(self, _: object) -> None:
        self.changed.emit()

    def _on_undo(self, _: Labels) -> None:
        self.editor.attempt(self.undo)

    def _on_redo(self, _: Labels) -> None:
        self.editor.attempt(self.redo)
