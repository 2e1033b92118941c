"""Cycling through candidates, seeing where they differ, and mixing them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Image, Points
from napari.utils import Colormap
from qtpy.QtCore import QObject

from .layers import PURPOSE, add_layer, find_layers, layer_options, placement_of
from .session import Candidates
from .workspace import Workspace

_CLICK_REACH, _RING_SIZE = 8, 44  # screen pixels
_DISPUTE_COLOURS = [(1, 0.2, 0.8, 0), (1, 0.2, 0.8, 0.25), (1, 0.3, 0.85, 0.5)]


class Comparison(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.is_mixing = False
        self._disputed: object = None
        self._double_clicks: list[object] = []
        workspace.changed.connect(self._follow)
        workspace.strokes_changed.connect(self.hide_suggestion)

    def _candidates(self) -> Candidates:
        if (candidates := self.workspace.session.candidates) is None:
            raise ValueError("There are no candidates yet. Paint some strokes and press Segment.")
        return candidates

    def pick(self, index: int) -> None:
        self.workspace.session.pick(index)
        self.workspace.candidate_layers.show()

    def step(self, by: int) -> None:
        self.pick(self.workspace.session.current + by)

    def set_outline(self, outline: bool) -> None:
        self.workspace.candidate_layers.outline = outline
        self.workspace.candidate_layers.show()

    @property
    def shows_disagreement(self) -> bool:
        return any(layer.visible for layer in find_layers(self.workspace.viewer, "disagreement"))

    def show_disagreement(self, show: bool) -> None:
        if show:
            self._candidates()
            self._write_disagreement(self._disagreement_layer())
        for layer in find_layers(self.workspace.viewer, "disagreement"):
            layer.visible = show

    def _disagreement_layer(self) -> Image:
        workspace, canvas = self.workspace, self.workspace.need_canvas()
        for layer in find_layers(workspace.viewer, "disagreement"):
            if (layer.data.shape, placement_of(layer)) == (canvas.layer_shape, canvas.placement):
                return layer
            workspace.viewer.layers.remove(layer)
        layer = Image(
            np.zeros(canvas.layer_shape, np.uint8),
            name="disagreement",
            rgb=False,
            colormap=Colormap(_DISPUTE_COLOURS, controls=[0, 0.2, 1], name="disagreement"),
            contrast_limits=(0, 255),
            blending="translucent_no_depth",
            metadata={PURPOSE: "disagreement"},
            **layer_options(canvas.placement),
        )
        layer.events.visible.connect(self._on_eye)
        add_layer(workspace.viewer, layer, under=workspace.lowest_overlay())
        return layer

    def _on_eye(self, _: object) -> None:
        self.workspace.changed.emit()

    def _write_disagreement(self, layer: Image) -> None:
        session = self.workspace.session
        self._disputed = result = session.result
        layer.data[...] = 0
        if result is not None and layer.data.shape == self.workspace.need_canvas().layer_shape:
            doubt = result.disagreement
            self.workspace.view(layer.data)[session.region] = doubt * (255 / (doubt.max() or 1))
        layer.refresh(extent=False)

    def _follow(self) -> None:
        candidates = self.workspace.session.candidates
        if self.workspace.session.result is not self._disputed:
            for layer in find_layers(self.workspace.viewer, "disagreement"):
                if layer.visible:
                    self._write_disagreement(layer)
        active = self.workspace.viewer.layers.selection.active
        if self.is_mixing and (candidates is None or (active and active.mode != "pan_zoom")):
            self.set_mixing(False)

    def suggest_stroke(self) -> None:
        """Go to the most disputed place, and ring it."""
        workspace, viewer, candidates = self.workspace, self.workspace.viewer, self._candidates()
        if candidates.result is None or candidates.result.next_stroke is None:
            workspace.say("The candidates leave nothing in dispute.")
            return
        canvas = workspace.need_canvas()
        pixel = np.add(candidates.result.next_stroke, [side.start for side in candidates.box])
        position = np.zeros(len(canvas.kept))
        position[canvas.axes] = pixel
        point = np.array(viewer.dims.point)
        point[canvas.world_axes] = (canvas.to_viewer(viewer) @ np.append(pixel, 1))[:-1]
        viewer.dims.point = tuple(point)
        centre = point[list(viewer.dims.displayed)]
        room = np.divide(viewer.canvas.size, 2 * viewer.scene.camera.zoom)
        if (abs(centre[-2:] - viewer.scene.camera.center[-2:]) > room).any():
            viewer.scene.camera.center = tuple(centre)

        rings = find_layers(viewer, "suggestion")
        if rings and placement_of(rings[0]) != canvas.placement:
            viewer.layers.remove(rings.pop(0))
        if not rings:
            rings = [
                Points(
                    ndim=len(position),
                    name="next stroke",
                    face_color="transparent",
                    border_color="yellow",
                    border_width=0.1,
                    metadata={PURPOSE: "suggestion"},
                    **layer_options(canvas.placement),
                )
            ]
            add_layer(viewer, rings[0])
        rings[0].data = [position]
        rings[0].size = _RING_SIZE / canvas.magnification(viewer)
        rings[0].visible = True
        workspace.say("The candidates disagree most inside the ring. A stroke there settles most.")

    def hide_suggestion(self) -> None:
        for layer in find_layers(self.workspace.viewer, "suggestion"):
            if layer.visible:
                layer.visible = False

    def set_mixing(self, mixing: bool) -> None:
        """While mixing, a click on the image goes to `_on_mouse` and not to the brush."""
        viewer = self.workspace.viewer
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
        self.workspace.attempt(lambda: self.mix_at(position))

    def _on_double_click(self, viewer: object, event: Any) -> None:
        self.workspace.attempt(lambda: self.mix_at(event.position))

    def mix_at(self, point: tuple[float, ...]) -> None:
        workspace, candidates = self.workspace, self._candidates()
        canvas = workspace.need_canvas()
        workspace.candidate_layers.check(thorough=True)
        position = tuple(canvas.from_viewer(workspace.viewer, point).round().astype(int).tolist())
        reach = round(_CLICK_REACH / canvas.magnification(workspace.viewer))
        chosen = workspace.session.mix(position, reach, canvas.source.time_axes)
        workspace.candidate_layers.show()
        if chosen is None:
            workspace.say("The candidates agree there. Click a pink region, or add a stroke.")
        else:
            workspace.say(
                f"That region now follows candidate {chosen + 1}: {candidates.name(chosen)}. "
                "Click it again for the next."
            )

    def drop_corrections(self) -> None:
        self.workspace.candidate_layers.check(thorough=True)
        self.workspace.session.drop_corrections()
        self.workspace.candidate_layers.show()
