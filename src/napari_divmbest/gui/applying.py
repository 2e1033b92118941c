"""Taking the candidate on show to the whole image, or to other images."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject

from ..io import read_image, write_labels
from ..io.project.records import Work
from ..jobs.tasks import connected
from ..outputs import atomic_path
from ..segmentation.axes import without_ones
from ..segmentation.stack import Stack, join_channels, load, numbered_channels
from .editor import Editor, Message
from .layers import add_layer, class_colormap, labels_layer, object_colormap
from .opening import corrected_axes, stored_image
from .painting import need_canvas
from .runner import Run
from .saving import check_output
from .solving import Solver
from .source import Canvas
from .state.corrections import corrected_strokes
from .state.objects import edits_of

if TYPE_CHECKING:
    from ..segmentation import Model

_LINES_SHOWN = 4
# In a folder of labels until all are there. It holds the path of the images.
_UNFINISHED = ".unfinished folder"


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
        """Also give the command that repeats what `apply_to_folder` does."""
        check_output(self.editor, path)
        model, canvas, work = self.need_model(), need_canvas(self.editor), self.project.work
        _with_channel_names(model, work).save(path, overwrite=True)
        index = work.current
        options = {
            "candidate": index + 1,
            "background": self._background(),
            "level": canvas.level,
            "axes": corrected_axes(work, canvas.source.layers[0], canvas.source.roles),
        }
        flags = "".join(f" --{name} {value}" for name, value in options.items() if value)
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

    def with_portable_model(self, go_on: Callable[["Model"], object]) -> None:
        """Go on with the model, or first offer a reading that works without strokes."""
        model, index = self.need_model(), self.project.work.current
        if model.splitter or model.transfers[index]:
            go_on(model)
            return
        portable = model.transferable()
        self.editor.message = Message(
            f'"{model.names[index]}" rests on distance from the strokes, and other images have '
            f'none. Pick another candidate, or use the reading "{portable.names[index]}".',
            is_problem=True,
            offer=("Use that reading", lambda: go_on(portable)),
        )

    def apply_to_folder(self, model: "Model", images: Path, parent: Path) -> None:
        """The labels go into a new folder inside `parent`, or on with one that is unfinished."""
        from ..jobs.batch import apply_batch

        work, canvas, options = self.project.work, need_canvas(self.editor), self._options()
        output, origin = _folder_for(images, parent), os.fsencode(images.resolve())
        works, background = self.project.images.values(), self.project.classes.background
        corrected = {one.files[0]: one for one in works if one.files and (one.mixes or one.edits)}

        def solve(run: Run) -> Any:
            output.mkdir(parents=True, exist_ok=True)
            (output / _UNFINISHED).write_bytes(origin)
            report = apply_batch(
                _with_channel_names(model, work),
                images,
                output,
                axes=corrected_axes(work, canvas.source.layers[0], canvas.source.roles),
                level=canvas.level,
                resume=True,
                cancel=run.cancel,
                progress=run.progress,
                **options,
            )
            for file in report.files if model.splitter is None else ():
                if file.output and (own := corrected.get(file.input.resolve())):
                    _correct(file.output, own, background)
            (output / _UNFINISHED).unlink()
            return report

        def done(report: Any) -> None:
            lines = report.text.replace(f"{images}{os.sep}", "").splitlines()
            if len(lines) > _LINES_SHOWN or len(report.text) > 200 * _LINES_SHOWN:
                with atomic_path(output / "problems.txt") as draft:
                    draft.write_text(report.text, "utf-8", "replace")
                lines = [*(line[:200] for line in lines[:_LINES_SHOWN]), "problems.txt names each."]
            (self.editor.complain if report.failed else self.editor.say)(" ".join(lines))

        self.runner.start(f"Applying to {images.name}", solve, done)

    def _background(self) -> int | None:
        background = self.project.classes.background
        return background if background in self.need_model().classes else None

    def _options(self) -> dict[str, Any]:
        return {
            "candidate": self.project.work.current,
            "background": self._background(),
            "client": self.cluster.strip() or None,
        }


def _correct(path: Path, work: Work, background: int) -> None:
    """Put an image's strokes and corrections into the labels that a batch gave it."""
    stored = read_image(path)
    stack = stored.transposed("".join(role for role in "TZYX" if role in stored.axes))
    if without_ones(stack.shape) == without_ones(work.shape):  # else they are of another level
        marks = corrected_strokes(work, background)
        marks = replace(marks, values=marks.values * (marks.values != background))
        labels = load(stack.pixels).astype(np.int64)
        corrected = stack.labelled(marks.write(labels)).transposed(stored.axes).pixels
        write_labels(path, corrected, replace(stored, files=()), overwrite=True, curated=True)


def _folder_for(images: Path, parent: Path) -> Path:
    def is_free(folder: Path) -> bool:
        mark = folder / _UNFINISHED
        is_ours = mark.is_file() and mark.read_bytes() == os.fsencode(images.resolve())
        return is_ours or not folder.exists()

    names = (f"{images.name} labels" + f" {n}" * (n > 1) for n in count(1))
    return next(parent / name for name in names if is_free(parent / name))


def _with_channel_names(model: "Model", work: Work) -> "Model":
    """The model, knowing which of its file's channels to take from other files."""
    pixels = [picture.pixels for picture in work.channels]
    places, files = [one.channel for one in pixels if one.channel], pixels[0].files
    if len(pixels) == 1 and not places:
        count, ticked = model.channels, list(range(model.channels))
    elif len(places) == len(pixels) and all(one.files == files for one in pixels):
        count, ticked = places[0][1], [place[0] for place in places]
    else:  # The layers come from several files, or from none.
        return model
    stack = stored_image(files[0], work.image) if count > 1 and len(files) == 1 else None
    names = stack.channel_names if stack else ()
    if len(set(names)) != count:
        if len(ticked) == count:
            return model
        names = numbered_channels(count)
    return replace(model, channel_names=tuple(names[index] for index in ticked))


def _as_layer_data(labels: Stack, canvas: Canvas) -> Any:
    """A pyramid of labels, lazy, with the axes that the canvas's layers have."""
    roles = [canvas.source.roles[axis] for axis in canvas.kept]
    for role in set(labels.axes) - set(roles):
        labels = labels.take(role, 0)
    ordered = labels.transposed("".join(role for role in roles if role in labels.axes))
    index = tuple(slice(None) if role in labels.axes else np.newaxis for role in roles)
    levels = [level[index] for level in ordered.levels]
    return levels if len(levels) > 1 else levels[0]
