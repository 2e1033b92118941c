"""The layers that show an image's strokes and results, and take in what is painted on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels

from ..arrays import Array
from ..io.project.packed import Packed
from ..io.project.records import KEPT, NO_MARKS, OBJECTS, LabelGrid, Placement, Result
from ..segmentation.marks import Marks
from .layers import (
    add_layer,
    class_colormap,
    forget_history,
    labels_layer,
    object_colormap,
    place,
    placement_of,
    remember_step,
    remove_layer,
    use_viewer_units,
    write_undoably,
)
from .source import takes_turns
from .state.accepting import with_result
from .state.classes import MOST_CLASSES
from .state.project import Project


@dataclass(eq=False)
class _Shown:
    """A layer, and what it held when it was last in step with the project."""

    layer: Labels
    grid: LabelGrid
    name: str
    placement: Placement
    labels: Packed | None = None
    array: Array | None = None  # keeps `labels` unpacked
    colours: dict[int, str] | None = None
    is_touched: bool = False

    @classmethod
    def of(cls, layer: Labels, grid: LabelGrid) -> "_Shown":
        return cls(layer, grid, layer.name, placement_of(layer))

    def move_to(self, grid: LabelGrid) -> None:
        if grid != self.grid or placement_of(self.layer) != self.placement:
            place(self.layer, grid.placement)
            self.grid, self.placement = grid, placement_of(self.layer)

    def write(self, data: Array) -> None:
        if not np.can_cast(data.dtype, self.layer.data.dtype):
            self.layer.data = data.copy()
            forget_history(self.layer)
        else:
            write_undoably(self.layer, data)


class LabelLayers:
    """Deleting one of these layers only closes it: what it showed stays in the project.

    A large image's layers are slow to make, so `show` leaves that to `add_next`, step by step.
    """

    def __init__(self, viewer: Viewer, project: Project, touched: Callable[..., None]) -> None:
        self.viewer, self.project, self._touched = viewer, project, touched
        self.image: str | None = None
        self._scribbles: _Shown | None = None
        self._strokes: Marks = NO_MARKS
        self._is_adopted = self._scribbles_are_closed = False
        self._results: dict[str, _Shown] = {}
        self._closed: dict[str, Packed] = {}
        self._damaged: set[str] = set()
        self._made: tuple[str, _Shown] | None = None  # a result's layer, not yet in the viewer

    @property
    def scribbles(self) -> Any:
        return self._scribbles.layer if self._scribbles else None

    @property
    def layers(self) -> list[Labels]:
        return [one.layer for one in (self._scribbles, *self._results.values()) if one]

    @property
    def is_adding(self) -> bool:
        return self._lacks_scribbles or self._missing_result is not None

    @property
    def _lacks_scribbles(self) -> bool:
        is_wanted = self.project.work.grid is not None and not self._scribbles_are_closed
        return is_wanted and self._scribbles is None

    @property
    def _missing_result(self) -> Result | None:
        known = self._results.keys() | self._closed.keys() | self._damaged
        return next((one for one in self.project.work.results if one.id not in known), None)

    def result_of(self, layer: Labels) -> Result | None:
        shown = {key for key, one in self._results.items() if one.layer is layer}
        return next((one for one in self.project.work.results if one.id in shown), None)

    def closed_results(self) -> list[Result]:
        return [result for result in self.project.work.results if result.id in self._closed]

    def reopen(self, *, results: bool = False) -> None:
        """Bring back the scribble layer if it was deleted, and the `results` too."""
        self._scribbles_are_closed = False
        if results:
            self._closed, self._damaged = {}, set()

    def adopt(self, layer: Labels, grid: LabelGrid) -> None:
        """Take a layer for the strokes of the image on show."""
        strokes = Marks.of(grid.view(layer.data))
        if (kept := self.result_of(layer)) is not None:
            self._release(self._results.pop(kept.id))
            self.project.discard_result(kept)
        self._drop_scribbles()
        self.project.start_over(grid, strokes)
        self._scribbles, self._strokes = self._hold(layer, grid), self.project.work.strokes
        self._is_adopted, self._scribbles_are_closed, layer.visible = True, False, True

    def keep(self, layer: Labels, grid: LabelGrid) -> None:
        """Make a layer that the user renamed or duplicated one of the image's results."""
        result = Result(KEPT, layer.name, grid, Packed(np.array(layer.data)))
        shown = self._results[result.id] = self._hold(layer, grid)
        shown.labels, shown.array = result.labels, result.labels.array
        self.project.put(with_result(self.project.work, result))

    def restate_units(self) -> None:
        if self._scribbles is not None:
            use_viewer_units(self.viewer, self._scribbles.layer)
            self._scribbles.placement = placement_of(self._scribbles.layer)

    def read(self, *, thorough: bool) -> None:
        """Only results that napari says were painted on are compared, unless `thorough`."""
        if self.image != self.project.shown:
            return
        for key, one in list(self._results.items()):
            self._read_result(key, one, thorough or one.is_touched)
        if (shown := self._scribbles) is None or not shown.grid.is_like(self.project.work.grid):
            return
        layer, has_shape = shown.layer, shown.layer.data.shape == shown.grid.layer_shape
        if has_shape and (strokes := Marks.of(shown.grid.view(layer.data))) != self._strokes:
            self._strokes = strokes
            self.project.set_strokes(strokes)
        if layer.name != shown.name:
            shown.name = layer.name
            self.project.update(strokes_name=layer.name)
        if layer not in self.viewer.layers or not has_shape:
            self._release(shown)
            self._scribbles, self._scribbles_are_closed = None, True

    def _read_result(self, key: str, shown: _Shown, compare: bool) -> None:
        layer, shown.is_touched = shown.layer, False
        result, has_shape = self.result_of(layer), layer.data.shape == shown.grid.layer_shape
        if result is None or shown.array is None:
            return
        if layer.name != shown.name:
            shown.name, result = layer.name, replace(result, name=layer.name)
            self.project.put(with_result(self.project.work, result))
        if compare and has_shape and not np.array_equal(layer.data, shown.array):
            self.project.paint_result(result, np.array(layer.data))
            result = self.result_of(layer) or result
            shown.labels, shown.array = result.labels, result.labels.array
        if layer not in self.viewer.layers or not has_shape:
            self._release(self._results.pop(key))
            self._closed[key] = result.labels

    def hide(self) -> None:
        """Until the next image is shown, which can then take over the scribble layer."""
        self.image = None
        for key in list(self._results):
            self._remove(self._results.pop(key))
        if self._is_adopted:
            self._drop_scribbles()
        elif self._scribbles:
            self.scribbles.visible = False

    def show(self, *, has_switched: bool) -> None:
        work = self.project.work
        if has_switched:
            self.image = self.project.shown
            self.reopen(results=True)
        grid, shown = work.grid, self._scribbles
        if shown and (not shown.grid.is_like(grid) or (has_switched and self._is_adopted)):
            self._drop_scribbles()
        self._show_scribbles(has_switched)
        for key in self._results.keys() - {result.id for result in work.results}:
            self._remove(self._results.pop(key))
        for result in work.results:
            if self._closed.get(result.id) is not result.labels:
                self._closed.pop(result.id, None)
            if result.id in self._results:
                self._show_result(result)
        while self.is_adding and not takes_turns(prod(work.shape)):
            self.add_next()

    def add_next(self) -> None:
        made, self._made = self._made, None
        if self._lacks_scribbles:
            self.add_scribbles()
        elif (result := self._missing_result) and made and made[0] == result.id:
            add_layer(self.viewer, made[1].layer, under=self.scribbles)
            self._results[result.id] = replace(made[1], name=made[1].layer.name)
            self._listen(made[1].layer)
        elif result:
            self._damaged.add(result.id)  # unless its labels can be unpacked
            self._made = result.id, self._result_layer(result)
            self._damaged.remove(result.id)

    def add_scribbles(self) -> None:
        """Make the scribble layer now, if it is due."""
        work = self.project.work
        if self._lacks_scribbles and (grid := work.grid):
            self._scribbles_are_closed = True  # unless there is room for it
            data = grid.layer_data(work.strokes, self.project.label_dtype)
            self._scribbles_are_closed = False
            colours = self._stroke_colours()
            colormap = colours and class_colormap(colours, others="white")
            layer = labels_layer(data, grid, name=work.strokes_name, opacity=0.9, colormap=colormap)
            layer.brush_size = max(round(max(grid.shape[-2:]) / 100), 2)
            self.viewer.layers.append(layer)
            self._scribbles, self._strokes = self._hold(layer, grid), work.strokes
            self._scribbles.colours, self._is_adopted = colours, False

    def _stroke_colours(self) -> dict[int, str] | None:
        are_classes = len(self.project.stroke_counts) <= MOST_CLASSES
        return self.project.classes.colours(background=True) if are_classes else None

    def _show_scribbles(self, has_switched: bool) -> None:
        project, work = self.project, self.project.work
        if (shown := self._scribbles) is None or (grid := work.grid) is None:
            return
        if has_switched or (grid != shown.grid and work.strokes != self._strokes):
            shown.layer.data = grid.layer_data(work.strokes, project.label_dtype)
            forget_history(shown.layer)
            shown.layer.name, shown.layer.visible = work.strokes_name, True
            shown.name = shown.layer.name
        elif work.strokes is not self._strokes and work.strokes != self._strokes:
            shown.write(grid.layer_data(work.strokes, project.label_dtype))
        shown.move_to(grid)
        self._strokes = work.strokes
        if (colours := self._stroke_colours()) and colours != shown.colours:
            shown.colours = colours
            with shown.layer.events.colormap.blocker(self._on_colours):
                shown.layer.colormap = class_colormap(colours, others="white")

    def _result_colours(self, result: Result) -> dict[int, str]:
        return self.project.classes.colours(background=result.name.startswith("earlier"))

    def _result_layer(self, result: Result) -> _Shown:
        colours, labels = self._result_colours(result), result.labels.array
        colormap = object_colormap() if result.kind == OBJECTS else class_colormap(colours, "white")
        looks = {"opacity": 0.55, "visible": result.kind != KEPT, "colormap": colormap}
        layer = labels_layer(labels.copy(), result.grid, name=result.name, **looks)
        for accept in self.project.accepts[-1:]:
            if accept.after is result:  # so that napari's undo takes the first accept back too
                remember_step(layer, accept.before.labels.array, labels)
        return replace(
            _Shown.of(layer, result.grid), labels=result.labels, array=labels, colours=colours
        )

    def _show_result(self, result: Result) -> None:
        shown, colours = self._results[result.id], self._result_colours(result)
        if shown.labels is not result.labels:
            shown.write(result.labels.array)
        shown.labels, shown.array = result.labels, result.labels.array
        shown.move_to(result.grid)
        if colours != shown.colours and result.kind not in (OBJECTS, KEPT):
            shown.layer.colormap, shown.colours = class_colormap(colours, "white"), colours

    def take_colours(self) -> None:
        """Follow colours that the user gave the scribble layer."""
        classes = self.project.classes
        for value in classes.known:
            rgba = self.scribbles.get_color(value)
            if rgba is not None and rgba[3] > 0:
                colour = "#" + bytes((rgba[:3] * 255).round().astype(np.uint8)).hex()
                classes = classes.changed(value, colour=colour)
        assert self._scribbles is not None
        self._scribbles.colours = classes.colours(background=True)
        self.project.set_classes(classes)

    def _on_colours(self, event: Any) -> None:
        if event.source is self.scribbles:
            self.take_colours()

    def _on_touch(self, event: Any) -> None:
        for shown in self._results.values():
            shown.is_touched |= shown.layer is event.source
        self._touched()

    def _hold(self, layer: Labels, grid: LabelGrid) -> _Shown:
        self._listen(layer)
        return _Shown.of(layer, grid)

    def _listen(self, layer: Labels) -> None:
        for emitter, callback in self._connections(layer):
            emitter.connect(callback)

    def _release(self, shown: _Shown) -> None:
        for emitter, callback in self._connections(shown.layer):
            emitter.disconnect(callback)

    def _remove(self, shown: _Shown) -> None:
        self._release(shown)
        remove_layer(self.viewer, shown.layer)

    def _drop_scribbles(self) -> None:
        if self._scribbles is not None:
            self._remove(self._scribbles)
        self._scribbles = None

    def _connections(self, layer: Labels) -> list[tuple[Any, Any]]:
        names = ("paint", "data", "set_data", "visible", "name")
        touches = [(layer.events[name], self._on_touch) for name in names]
        return [*touches, (layer.events.colormap, self._on_colours)]
