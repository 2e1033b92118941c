"""The layers that show an image's strokes and results, and take in what is painted on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
    use_viewer_units,
    write_undoably,
)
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
        elif len((changed := np.nonzero(data != self.layer.data))[0]):
            write_undoably(self.layer, changed, data[changed])


class LabelLayers:
    """Deleting one of these layers only closes it: what it showed stays in the project."""

    def __init__(self, viewer: Viewer, project: Project, touched: Callable[..., None]) -> None:
        self.viewer, self.project, self._touched = viewer, project, touched
        self.image: str | None = None
        self._scribbles: _Shown | None = None
        self._strokes: Marks = NO_MARKS
        self._is_adopted = self._scribbles_are_closed = False
        self._results: dict[str, _Shown] = {}
        self._closed: dict[str, Packed] = {}

    @property
    def scribbles(self) -> Any:
        return self._scribbles.layer if self._scribbles else None

    @property
    def layers(self) -> list[Labels]:
        return [one.layer for one in (self._scribbles, *self._results.values()) if one]

    def result_of(self, layer: Labels) -> Result | None:
        shown = {key for key, one in self._results.items() if one.layer is layer}
        return next((one for one in self.project.work.results if one.id in shown), None)

    def closed_results(self) -> list[Result]:
        return [result for result in self.project.work.results if result.id in self._closed]

    def reopen(self, *, results: bool = False) -> None:
        """Bring back the scribble layer if it was deleted, and the `results` too."""
        self._scribbles_are_closed = False
        if results:
            self._closed = {}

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

    def show(self, *, has_switched: bool) -> None:
        work = self.project.work
        if has_switched:
            self.image = self.project.shown
            self.reopen(results=True)
        self._show_scribbles(has_switched)
        for key in self._results.keys() - {result.id for result in work.results}:
            self._remove(self._results.pop(key))
        for result in work.results:
            if self._closed.get(result.id) is not result.labels:
                self._closed.pop(result.id, None)
                self._show_result(result)

    def _show_scribbles(self, has_switched: bool) -> None:
        project, work, shown = self.project, self.project.work, self._scribbles
        grid = work.grid
        if shown and (not shown.grid.is_like(grid) or (has_switched and self._is_adopted)):
            self._drop_scribbles()
        if grid is None or self._scribbles_are_closed:
            return
        if (shown := self._scribbles) is None:
            data = grid.layer_data(work.strokes, project.label_dtype)
            layer = labels_layer(data, grid, name=work.strokes_name, opacity=0.9)
            layer.brush_size = max(round(max(grid.shape[-2:]) / 100), 2)
            self.viewer.layers.append(layer)
            shown, self._is_adopted = self._hold(layer, grid), False
        elif has_switched or (grid != shown.grid and work.strokes != self._strokes):
            shown.layer.data = grid.layer_data(work.strokes, project.label_dtype)
            forget_history(shown.layer)
            shown.layer.name, shown.layer.visible = work.strokes_name, True
            shown.name = shown.layer.name
        elif work.strokes is not self._strokes and work.strokes != self._strokes:
            shown.write(grid.layer_data(work.strokes, project.label_dtype))
        shown.move_to(grid)
        self._scribbles, self._strokes = shown, work.strokes
        colours = project.classes.colours(background=True)
        if colours != shown.colours and len(project.stroke_counts) <= MOST_CLASSES:
            shown.colours = colours
            with shown.layer.events.colormap.blocker(self._on_colours):
                shown.layer.colormap = class_colormap(colours, others="white")

    def _show_result(self, result: Result) -> None:
        colours = self.project.classes.colours(background=result.name.startswith("earlier"))
        if (shown := self._results.get(result.id)) is None:
            colormap = class_colormap(colours, "white")
            layer = labels_layer(
                result.labels.array.copy(),
                result.grid,
                name=result.name,
                opacity=0.55,
                visible=result.kind != KEPT,
                colormap=object_colormap() if result.kind == OBJECTS else colormap,
            )
            add_layer(self.viewer, layer, under=self.scribbles)
            shown = self._results[result.id] = self._hold(layer, result.grid)
            shown.colours = colours
            accepts = [one for one in self.project.accepts[-1:] if one.after is result]
            if accepts:  # so that napari's undo takes the first accept back too
                layer.data[...] = accepts[0].before.labels.array
                shown.write(result.labels.array)
        elif shown.labels is not result.labels:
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
        for emitter, callback in self._connections(layer):
            emitter.connect(callback)
        return _Shown.of(layer, grid)

    def _release(self, shown: _Shown) -> None:
        for emitter, callback in self._connections(shown.layer):
            emitter.disconnect(callback)

    def _remove(self, shown: _Shown) -> None:
        self._release(shown)
        if shown.layer in self.viewer.layers:
            self.viewer.layers.remove(shown.layer)

    def _drop_scribbles(self) -> None:
        if self._scribbles is not None:
            self._remove(self._scribbles)
        self._scribbles = None

    def _connections(self, layer: Labels) -> list[tuple[Any, Any]]:
        names = ("paint", "data", "set_data", "visible", "name")
        touches = [(layer.events[name], self._on_touch) for name in names]
        return [*touches, (layer.events.colormap, self._on_colours)]
