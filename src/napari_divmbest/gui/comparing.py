"""Cycling through candidates, seeing where they differ, and mixing them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Points
from napari.utils import Colormap
from qtpy.QtCore import QObject

from ..arrays import Array
from ..io.project.records import Candidates
from .editor import Editor
from .layers import add_layer, layer_options, remove_layer
from .painting import need_canvas
from .state.corrections import mixed, uncorrected

if TYPE_CHECKING:
    from ..segmentation import Segmentation

_CLICK_REACH, _RING_SIZE = 8, 44  # screen pixels
_DISPUTE_COLOURS = [(1, 0.2, 0.8, 0), (1, 0.2, 0.8, 0.25), (1, 0.3, 0.85, 0.5)]


class Comparison(QObject):
    def __init__(self, editor: Editor, parent: QObject) -> None:
        super().__init__(parent)
        self.editor, self.project = editor, editor.project
        self.is_mixing = False
        self._disputed: object = None
        self._double_clicks: list[object] = []
        self._followed = self.project.work
        editor.changed.connect(self._follow)

    def _candidates(self) -> Candidates:
        if (candidates := self.project.work.candidates) is None:
            raise ValueError("There are no candidates yet. Paint some strokes and press Segment.")
        return candidates

    def _result(self) -> "Segmentation":
        result: Segmentation | None = self._candidates().result
        if result is None:
            raise ValueError("That needs a finished solve. Wait for it, or press Segment.")
        return result

    def _overlay(self, kind: type) -> Any:
        overlays, layers = self.editor.images.overlays, self.editor.viewer.layers
        overlays[:] = [layer for layer in overlays if layer in layers]
        return next((layer for layer in overlays if isinstance(layer, kind)), None)

    def pick(self, index: int) -> None:
        self.editor.candidate_layers.is_veiled = False
        self.project.pick(index)

    def step(self, by: int) -> None:
        self.pick(self.project.work.current + by)

    def set_outline(self, outline: bool) -> None:
        self.editor.candidate_layers.outline = outline
        self.editor.show()

    @property
    def shows_disagreement(self) -> bool:
        return (layer := self._overlay(Image)) is not None and bool(layer.visible)

    def show_disagreement(self, show: bool) -> None:
        if show:
            self._candidates()
            self._write_disagreement(self._overlay(Image) or self._add_disagreement())
        if (layer := self._overlay(Image)) is not None:
            layer.visible = show

    def _add_disagreement(self) -> Image:
        editor, grid = self.editor, need_canvas(self.editor).grid
        layer = Image(
            np.zeros(grid.layer_shape, np.uint8),
            name="disagreement",
            rgb=False,
            colormap=Colormap(_DISPUTE_COLOURS, controls=[0, 0.2, 1], name="disagreement"),
            contrast_limits=(0, 255),
            blending="translucent_no_depth",
            **layer_options(grid.placement),
        )
        layer.events.visible.connect(self._on_eye)
        add_layer(editor.viewer, layer, under=editor.top_layer())
        editor.images.overlays.append(layer)
        return layer

    def _on_eye(self, _: object) -> None:
        self.editor.changed.emit()

    def _write_disagreement(self, layer: Image) -> None:
        work = self.project.work
        self._disputed = candidates = work.candidates
        layer.data[...] = 0
        if candidates and work.grid and layer.data.shape == work.grid.layer_shape:
            if candidates.result is not None and not candidates.objects:
                doubt = candidates.result.disagreement
            else:
                first, *others = (
                    labels.array for labels in candidates.objects or candidates.labels
                )
                doubt = sum((first != other for other in others), np.zeros(first.shape, "u1"))
            work.grid.view(layer.data)[work.region] = doubt * np.float32(255 / (doubt.max() or 1))
        layer.refresh(extent=False)

    def _follow(self) -> None:
        work, was, self._followed = self.project.work, self._followed, self.project.work
        if (work.id, work.grid) != (was.id, was.grid):
            self.remove_overlays()
        if work.strokes is not was.strokes:
            self.hide_suggestion()
        if work.candidates is not self._disputed and self.shows_disagreement:
            self._write_disagreement(self._overlay(Image))
        active = self.editor.viewer.layers.selection.active
        is_over = work.id != was.id or not work.candidates or (active and active.mode != "pan_zoom")
        if self.is_mixing and is_over:
            self.set_mixing(False)

    def remove_overlays(self) -> None:
        for kind in (Image, Points):
            remove_layer(self.editor.viewer, self._overlay(kind))

    def suggest_stroke(self) -> None:
        """Go to the most disputed place, and ring it."""
        editor, spot = self.editor, self._result().next_stroke
        if spot is None:
            editor.say("The candidates leave nothing in dispute.")
            return
        self.point_at(np.add(spot, [side.start for side in self.project.work.region]))
        editor.say("The candidates disagree most inside the ring. A stroke there settles most.")

    def point_at(self, pixel: Array, name: str = "next stroke", width: float = 0) -> None:
        """Go to a pixel of the grid, and draw a ring around it at least `width` columns wide."""
        editor, viewer, canvas = self.editor, self.editor.viewer, need_canvas(self.editor)
        position = np.zeros(len(canvas.kept))
        position[canvas.axes] = pixel
        point = np.array(viewer.dims.point)
        point[canvas.world_axes] = (canvas.to_viewer(viewer) @ np.append(pixel, 1))[:-1]
        viewer.dims.point = tuple(point)
        centre = point[list(viewer.dims.displayed)]
        room = np.divide(viewer.canvas.size, 2 * viewer.scene.camera.zoom)
        if (abs(centre[-2:] - viewer.scene.camera.center[-2:]) > room).any():
            viewer.scene.camera.center = tuple(centre)

        if (ring := self._overlay(Points)) is None:
            ring = Points(
                ndim=len(position),
                face_color="transparent",
                border_color="yellow",
                **layer_options(canvas.placement),
            )
            add_layer(viewer, ring)
            editor.images.overlays.append(ring)
        ring.data = [position]
        ring.size = max(_RING_SIZE / canvas.magnification(viewer), width)
        ring.border_width = 4 / (ring.size[0] * canvas.magnification(viewer))
        ring.name, ring.visible = name, True

    def hide_suggestion(self) -> None:
        if (ring := self._overlay(Points)) is not None and ring.visible:
            ring.visible = False

    def set_mixing(self, mixing: bool) -> None:
        """While mixing, a click on the image goes to `_on_mouse` and not to the brush."""
        viewer = self.editor.viewer
        if mixing == self.is_mixing:
            return
        if mixing:
            self._candidates()
            viewer.dims.ndisplay = 2
            if (active := viewer.layers.selection.active) is not None:
                active.mode = "pan_zoom"
            self.show_disagreement(True)
            viewer.mouse_drag_callbacks.append(self._on_mouse)
            # Quick clicks should cycle quickly, but napari zooms in on every second one.
            self._double_clicks = list(viewer.mouse_double_click_callbacks)
            viewer.mouse_double_click_callbacks[:] = [self._on_double_click]
        else:
            viewer.mouse_drag_callbacks.remove(self._on_mouse)
            viewer.mouse_double_click_callbacks[:1] = self._double_clicks
        self.is_mixing = mixing
        if not mixing:
            self.show_disagreement(False)

    def _on_mouse(self, viewer: object, event: Any) -> Iterator[None]:
        start, position = np.array(event.pos), event.position
        yield
        while event.type == "mouse_move":
            if np.hypot(*(event.pos - start)) > 4:  # a drag pans, as usual
                return
            yield
        self.editor.attempt(lambda: self.mix_at(position))

    def _on_double_click(self, viewer: object, event: Any) -> None:
        self.editor.attempt(lambda: self.mix_at(event.position))

    def mix_at(self, point: tuple[float, ...]) -> None:
        editor, candidates = self.editor, self._candidates()
        canvas = need_canvas(editor)
        position = canvas.from_viewer(editor.viewer, point).round().astype(int)
        reach = round(_CLICK_REACH / canvas.magnification(editor.viewer))
        work, chosen = mixed(self.project.work, position, reach, canvas.source.time_axes)
        editor.candidate_layers.is_veiled = False
        self.project.put(work)
        if chosen is None:
            editor.say("The candidates agree there. Click a pink region, or add a stroke.")
        else:
            editor.say(
                f"That region now follows candidate {chosen + 1}: {candidates.names[chosen]}. "
                "Click it again for the next."
            )

    def drop_corrections(self) -> None:
        """Edits of objects can be made again, one by one."""
        work = self.project.work
        undone = work.undone_edits + work.object_edits[::-1]
        self.project.put(replace(uncorrected(work), undone_edits=undone))
