"""The step in which the candidates are found, compared and picked."""

import html
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QWidget

from ...arrays import Array
from ..comparing import Comparison
from ..editor import Editor
from ..regions import shown_axes
from ..solving import Solver
from ..source import Canvas
from .gallery import Gallery, SideBySide, Spread, Tile
from .parts import add, row
from .screen import find_screen
from .steps import Step


class PickStep(Step):
    def __init__(self, editor: Editor, solver: Solver, comparison: Comparison) -> None:
        super().__init__(editor, "Pick")
        self.solver, self.comparison = solver, comparison
        self.gallery = Gallery()
        self.gallery.picked.connect(self._pick)
        self.segment = self.button("", "Find the candidates", solver.segment)
        self.large: SideBySide | None = None
        self.previous = self.button(
            "Previous", "Show the candidate before (the , key)", partial(comparison.step, -1)
        )
        self.next = self.button(
            "Next", "Show the candidate after (the . key)", partial(comparison.step, 1)
        )
        self.outline = self.toggle("Outline", "Draw outlines, not fills", comparison.set_outline)
        self.side_by_side = self.toggle(
            "Side by side",
            "Show all the candidates large. Scroll to zoom, drag to pan, double-click to pick.",
            self.show_side_by_side,
        )
        self.disagreement = self.toggle(
            "Disagreement", "Show where the candidates differ", comparison.show_disagreement
        )
        self._stepping = QWidget()
        row(self.previous, self.next, self.disagreement, parent=self._stepping)
        add(self.heading, self.outline, self.side_by_side, self.segment)
        add(self.column, self.gallery, self._stepping)
        editor.changed.connect(self.refresh)

    def _pick(self, index: int) -> None:
        self.editor.attempt(partial(self.comparison.pick, index))

    def set_accent(self, colour: QColor) -> None:
        self.gallery.accent = colour
        self.refresh()

    def show_side_by_side(self, show: bool) -> None:
        if self.large is not None:
            self.large.hide()
            self.large.deleteLater()
            self.large = None
        if show and (screen := find_screen(self)) is not None:
            self.large = SideBySide(screen)
            self.large.picked.connect(self._pick)
            self.large.dismissed.connect(self.side_by_side.click)
            self.large.show()

    def refresh(self) -> None:
        work, spread = self.project.work, self._spread()
        is_counting = self.project.settings.objects
        self.segment.setText("Count" if is_counting else "Segment")
        self._stepping.setVisible(not is_counting)
        self.gallery.set_compact(is_counting)
        self.gallery.show_spread(spread and replace(spread, outline=False))  # too fine at this size
        if self.large is not None and spread is None:
            self.show_side_by_side(False)
        if self.large is not None:
            self.large.accent = self.gallery.accent
            self.large.show_spread(spread)
        buttons = (self.previous, self.next, self.side_by_side, self.disagreement, self.outline)
        for button in buttons:
            button.setEnabled(work.candidates is not None)
        self.side_by_side.setChecked(self.large is not None)
        self.disagreement.setChecked(self.comparison.shows_disagreement)
        self.outline.setChecked(self.editor.candidate_layers.outline)

    def due(self) -> QWidget | None:
        if not self.solver.is_stale:
            return None
        return self if self.solver.runner.runs else self.segment

    def _spread(self) -> Spread | None:
        editor, region, work = self.editor, self.solver.region, self.project.work
        canvas, candidates, slots = editor.canvas, work.candidates, editor.candidate_layers.in_use
        if not (canvas and candidates and region and region.canvas == canvas and region.is_at_hand):
            return None
        if len(slots) != len(candidates.labels) or editor.viewer.dims.ndim < len(canvas.kept):
            return None
        axes = shown_axes(editor.viewer, canvas)[-2:]
        here = canvas.from_viewer(editor.viewer, editor.viewer.dims.point).round()
        index = tuple(
            slice(None) if axis in axes else int(np.clip(at - side.start, 0, size - 1))
            for axis, (at, side, size) in enumerate(
                zip(here, work.region, region.shape, strict=True)
            )
        )

        def plane(array: Array) -> Array:
            return array[index] if axes[0] < axes[1] else array[index].swapaxes(0, 1)

        unit = f"{canvas.unit}{'³' if len(canvas.spacing) == 3 else '²'}".replace("px²", "px")
        tiles = []
        for number, slot in enumerate(slots):
            name, energy = candidates.names[number], candidates.energies[number]
            energy = None if number == candidates.rough else energy
            size = slot.area * prod(canvas.spacing)
            detail = f"{_short(size)} {unit}"
            tooltip = f"<b>{html.escape(name)}</b><br>Not background: {size:,.6g} {unit}"
            tooltip += "" if energy is None else f"<br>Energy: {energy:,.6g}"
            if census := editor.counter.census:
                is_known = census.is_settled(number, self.project.filters)
                detail = census.tallies[number].counted(slot.area) if is_known else "counting…"
                tooltip = f"<b>{html.escape(name)}</b><br>{detail}"
            labels = plane(canvas.grid.view(slot.data)[work.region])
            tiles.append(Tile(f"{number + 1} {name}", detail, tooltip, labels))
        steps = (1.0,) * canvas.source.time_axes + canvas.spacing
        return Spread(
            tiles,
            work.current,
            partial(_picture, editor, canvas, plane(region.pixels)),
            (steps[axes[0]], steps[axes[1]]),
            slots[0].colours,
            editor.candidate_layers.outline,
        )


def _picture(editor: Editor, canvas: Canvas, plane: Array, rows: Array, columns: Array) -> Array:
    """Pixels of a plane, coloured as the viewer colours its layers."""
    pixels = plane[np.ix_(rows, columns)].astype(np.float32)
    roles, total, first = canvas.source.roles, np.zeros((len(rows), len(columns), 3)), 0
    for layer, stack in zip(canvas.source.layers, canvas.source.stacks, strict=True):
        count, channel, width = 1, 0, 3 if layer.rgb else 1
        if "C" in roles:
            count = layer.data.shape[roles.index("C")]
            at = layer.world_to_data(editor.viewer.dims.point)[roles.index("C")]
            channel = int(np.clip(round(at), 0, count - 1))
        low, high = layer.contrast_limits
        values = pixels[..., first + channel * width :][..., :width]
        values = np.nan_to_num((values - low) / (high - low)).clip(0, 1) ** layer.gamma
        if not layer.rgb:
            table = layer.colormap.map(np.linspace(0, 1, 256))[:, :3]
            values = table[(values[..., 0] * 255).astype(np.uint8)]
        total += values
        first += stack.length("C")
    return np.asarray(total.clip(0, 1) * 255, np.uint8)


def _short(number: float) -> str:
    for size, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size * 0.9995:
            return _short(number / size) + letter
    return f"{number:.0f}" if abs(number) >= 10 else f"{number:.2g}"
