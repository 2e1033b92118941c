"""Taking the candidate on show to the whole image, or saving it as a model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject

from ..io import read_image
from ..jobs.tasks import connected
from ..segmentation.stack import Stack, join_channels
from .editor import Editor
from .exporting import legend_of_classes
from .layers import add_layer, class_colormap, labels_layer, object_colormap
from .opening import channel_names_in_file, corrected_axes
from .painting import need_canvas
from .runner import Run
from .saving import check_output
from .solving import Solver
from .source import Canvas
from .state.corrections import corrected_strokes
from .state.objects import edits_of

if TYPE_CHECKING:
    from ..segmentation import Model


class Applier(QObject):
    """These jobs are long, so they have a thread of their own and painting can go on.

    `cluster` is the address of a Dask scheduler to run them on, or empty.
    """

    def __init__(self, editor: Editor, solver: Solver) -> None:
        super().__init__(solver)
        self.editor, self.solver, self.project = editor, solver, editor.project
        self.cluster = ""
        self.runner = editor.runner(self)
        self._applied: dict[Path, object] = {}

    def need_model(self) -> "Model":
        candidates = self.project.work.candidates
        if candidates is None or candidates.result is None or candidates.is_stale:
            raise ValueError("Press Segment and pick a candidate first.")
        model: Model = candidates.result.model
        if model.splitter and (scene := self.editor.counter.scene):
            return model.with_filters(scene.for_model(self.project.filters))
        return model

    def save_model(self, path: Path) -> None:
        """Also give the command that applies the candidate on show."""
        check_output(self.editor, path)
        model, canvas, work = self.need_model(), need_canvas(self.editor), self.project.work
        names = channel_names_in_file(work, model.channels)
        class_names = self.project.classes.names
        replace(model, channel_names=names, class_names=class_names).save(path, overwrite=True)
        index = work.current
        options = {
            "candidate": index + 1,
            "background": self._background(),
            "level": canvas.level,
            "axes": corrected_axes(work, canvas.source.layers[0], canvas.source.roles),
        }
        flags = as_flags(options)
        flags += " --stroke-free" * (not model.splitter and not model.transfers[index])
        self.editor.say(f"Saved {path.name}. Use it with divmbest apply{flags}.")

    def apply_to_image(self, output: Path, *, full_resolution: bool = False) -> None:
        """Solve block by block into OME-Zarr, and show the result as a lazy layer."""
        from ..jobs.blocks import apply_blockwise

        editor, work, region = self.editor, self.project.work, self.solver.region
        model, canvas = self.need_model(), need_canvas(editor)
        assert region is not None
        check_output(editor, output)
        source, level = canvas.source, 0 if full_resolution else canvas.level
        classes, options = self.project.classes, self._options()
        strokes = corrected_strokes(work, classes.background)
        if unknown := set(np.unique(strokes.values).tolist()) - set(model.classes.tolist()):
            raise ValueError(f"Label {min(unknown)} is in an edit, but has no stroke. Paint one.")
        positions = strokes.positions + np.array(canvas.corner, np.int32)[:, None]
        marks = (
            replace(strokes, shape=source.shapes[canvas.level], positions=positions)
            if strokes
            else None
        )
        colormap = class_colormap(classes.colours(background=False))
        options |= {"legend": legend_of_classes(classes), "is_taught_image": not work.is_predicted}
        if model.splitter:
            factors, colormap = (
                source.factors(canvas.level) / source.factors(level),
                object_colormap(),
            )
            options["edits"] = [
                one.moved(canvas.corner, factors.tolist()) for one in edits_of(work)
            ]

        def solve(run: Run) -> Any:
            with connected(options.pop("client")) as client:
                return apply_blockwise(
                    model,
                    join_channels([stack.at_level(level) for stack in source.stacks]),
                    output,
                    marks=marks,
                    scores=region.whole_scores(list(classes.known), level),
                    overwrite=True,
                    client=client,
                    cancel=run.cancel,
                    progress=run.progress,
                    **options,
                )

        def done(report: Any) -> None:
            whole = source.canvas(level)
            data = _as_layer_data(read_image(report.output), whole)
            is_shown = self.project.shown == work.id
            layer = labels_layer(data, whole.grid, name=output.name, colormap=colormap)
            if (earlier := self._applied.get(output)) in editor.viewer.layers:
                editor.viewer.layers.remove(earlier)  # its folder has just been replaced
            self._applied[output], layer.visible = layer, is_shown
            editor.images.followers[layer] = work.id
            add_layer(editor.viewer, layer)
            editor.say(" ".join([f"Wrote {output.name}.", *report.notes]))

        self.runner.start("Applying to the whole image", solve, done)

    def _background(self) -> int | None:
        background = self.project.classes.background
        return background if background in self.need_model().classes else None

    def _options(self) -> dict[str, Any]:
        return {
            "candidate": self.project.work.current,
            "background": self._background(),
            "client": self.cluster.strip() or None,
        }


def as_flags(options: dict[str, Any]) -> str:
    return "".join(f" --{name} {value}" for name, value in options.items() if value)


def _as_layer_data(labels: Stack, canvas: Canvas) -> Any:
    """A pyramid of labels, lazy, with the axes that the canvas's layers have."""
    roles = [canvas.source.roles[axis] for axis in canvas.kept]
    for role in set(labels.axes) - set(roles):
        labels = labels.take(role, 0)
    ordered = labels.transposed("".join(role for role in roles if role in labels.axes))
    index = tuple(slice(None) if role in labels.axes else np.newaxis for role in roles)
    levels = [level[index] for level in ordered.levels]
    return levels if len(levels) > 1 else levels[0]
