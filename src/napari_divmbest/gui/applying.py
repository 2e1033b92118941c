"""Taking the candidate on show to the whole image, or to other images."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject

from ..io import read_image
from ..jobs.tasks import connected
from ..segmentation.stack import Stack, join_channels, numbered_channels
from .layers import CHANNEL, PURPOSE, add_layer, class_colormap, find_layers
from .opening import corrected_axes, stored_image
from .runner import Job, Runner
from .solving import Solver
from .source import Canvas, Source
from .workspace import Message, Workspace

if TYPE_CHECKING:
    from ..segmentation import Model

_FAILURES_NAMED = 3
_OUTPUT = "divmbest output"


class Applier(QObject):
    """These jobs are long, so they have a thread of their own and painting can go on.

    `cluster` is the address of a Dask scheduler to run them on, or empty.
    """

    def __init__(self, workspace: Workspace, solver: Solver) -> None:
        super().__init__(workspace)
        self.workspace, self.solver = workspace, solver
        self.cluster = ""
        self.runner = Runner(self)
        self.runner.failed.connect(workspace.complain)

    def need_model(self) -> "Model":
        if (result := self.workspace.session.result) is None or self.solver.is_stale:
            raise ValueError("Press Segment and pick a candidate first.")
        return result.model

    def save_model(self, path: Path) -> None:
        """Also give the command that repeats what `apply_to_folder` does."""
        self.workspace.inputs.check_spared(path)
        model, canvas = self.need_model(), self.workspace.need_canvas()
        _with_channel_names(model, canvas.source).save(path, overwrite=True)
        index = self.workspace.session.current
        options = {
            "candidate": index + 1,
            "background": self._background(),
            "level": canvas.level,
            "axes": corrected_axes(canvas.source.layers[0], canvas.source.roles),
        }
        flags = "".join(f" --{name} {value}" for name, value in options.items() if value)
        flags += " --stroke-free" * (not model.transfers[index])
        self.workspace.say(f"Saved {path.name}. Use it with divmbest apply{flags}.")

    def apply_to_image(self, output: Path, *, full_resolution: bool = False) -> None:
        """Solve block by block into OME-Zarr, and show the result as a lazy layer."""
        from ..jobs.blocks import apply_blockwise
        from ..segmentation.marks import Marks

        workspace, session, problem = self.workspace, self.workspace.session, self.solver.problem
        model, canvas = self.need_model(), workspace.need_canvas()
        assert problem is not None
        workspace.inputs.check_spared(output)
        source, level = canvas.source, 0 if full_resolution else canvas.level
        scribbles = problem.scribbles(session.strokes, workspace.scribbles.data.dtype)
        if session.mask is not None:
            scribbles = scribbles * session.mask
        start = [side.start for side in canvas.in_level(problem.box)]
        classes, options = list(session.classes), self._options()
        colormap = class_colormap(session.colours(background=False))
        left_out = " Mixes and edits are not in it." * bool(session.choices or session.edits)

        def work(job: Job) -> Any:
            marks = Marks.of(scribbles, source.shapes[canvas.level], start)
            with connected(options.pop("client")) as client:
                return apply_blockwise(
                    model,
                    join_channels([stack.at_level(level) for stack in source.stacks]),
                    output,
                    marks=marks if scribbles.any() else None,
                    scores=problem.whole_scores(classes, level),
                    overwrite=True,
                    client=client,
                    cancel=job.cancel,
                    progress=job.progress,
                    **options,
                )

        def done(report: Any) -> None:
            whole = source.canvas(level)
            layer = whole.make_layer(
                _as_layer_data(read_image(report.output), whole),
                name=output.name,
                colormap=colormap,
                metadata={PURPOSE: "applied", _OUTPUT: report.output},
            )
            for earlier in find_layers(workspace.viewer, "applied"):
                if earlier.metadata[_OUTPUT] == report.output:  # its folder has just been replaced
                    workspace.viewer.layers.remove(earlier)
            add_layer(workspace.viewer, layer)
            workspace.say(" ".join([f"Wrote {output.name}.{left_out}", *report.notes]))

        self.runner.start("Applying to the whole image", work, done)

    def with_portable_model(self, go_on: Callable[["Model"], object]) -> None:
        """Go on with the model, or first offer a reading that works without strokes."""
        model, index = self.need_model(), self.workspace.session.current
        if model.transfers[index]:
            go_on(model)
            return
        portable = model.transferable()
        self.workspace.message = Message(
            f'"{model.names[index]}" rests on distance from the strokes, and other images have '
            f'none. Pick another candidate, or use the reading "{portable.names[index]}".',
            is_problem=True,
            offer=("Use that reading", lambda: go_on(portable)),
        )

    def apply_to_folder(self, model: "Model", images: Path, parent: Path) -> None:
        """The labels go into a new folder inside `parent`, so that nothing is overwritten."""
        from ..jobs.batch import apply_batch

        names = (f"{images.name} labels" + f" {n}" * (n > 1) for n in count(1))
        output = next(parent / name for name in names if not (parent / name).exists())
        canvas, options = self.workspace.need_canvas(), self._options()

        def work(job: Job) -> Any:
            return apply_batch(
                _with_channel_names(model, canvas.source),
                images,
                output,
                axes=corrected_axes(canvas.source.layers[0], canvas.source.roles),
                level=canvas.level,
                cancel=job.cancel,
                progress=job.progress,
                **options,
            )

        def done(report: Any) -> None:
            failures = [f"{one.input.name}: {one.message}" for one in report.failed]
            if len(failures) > _FAILURES_NAMED:
                output.mkdir(parents=True, exist_ok=True)
                (output / "failed.txt").write_text(report.text, encoding="utf-8")
                failures[_FAILURES_NAMED:] = ["failed.txt lists the rest."]
            notes = dict.fromkeys(note for one in report.files for note in one.notes)
            text = " ".join([report.headline, *failures, *list(notes)[:_FAILURES_NAMED]])
            self.workspace.complain(text) if failures else self.workspace.say(text)

        self.runner.start(f"Applying to {images.name}", work, done)

    def _background(self) -> int | None:
        background = self.workspace.session.background
        return background if background in self.need_model().classes else None

    def _options(self) -> dict[str, Any]:
        return {
            "candidate": self.workspace.session.current,
            "background": self._background(),
            "client": self.cluster.strip() or None,
        }


def _with_channel_names(model: "Model", source: Source) -> "Model":
    """The model, knowing which of its file's channels to take from other files."""
    places = [layer.metadata.get(CHANNEL) for layer in source.layers]
    if places == [None]:
        count, ticked = model.channels, list(range(model.channels))
    elif all(place and place[1:] == places[0][1:] for place in places):
        count, ticked = places[0][1], [place[0] for place in places]
    else:  # The layers come from several files, or from none.
        return model
    stack = stored_image(source.layers[0]) if count > 1 else None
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
