"""When to solve, and what to do with the answers."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from math import prod
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject

from ..arrays import Array
from .problem import Problem
from .runner import Job, Runner
from .session import MOST_CLASSES
from .source import COMFORTABLE_PIXELS
from .workspace import Workspace

if TYPE_CHECKING:
    from ..segmentation import Segmentation

_WARM_UP_PIXELS = 2**21


class Solver(QObject):
    """`is_stale` says that the candidates are not yet those of the present strokes and settings."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.live = True
        self.is_stale = True
        self.problem: Problem | None = None
        self.runner = Runner(self)
        self._slid_to: float | None = None
        self.runner.failed.connect(workspace.complain)
        workspace.task_changed.connect(self.forget)
        workspace.strokes_changed.connect(self._on_strokes)
        workspace.settings_changed.connect(self._on_settings)

    @property
    def has_evidence(self) -> bool:
        counts = self.workspace.session.stroke_counts
        enough = len(counts) >= 2 or bool(self.workspace.inputs.scores)
        return self.workspace.canvas is not None and enough and len(counts) <= MOST_CLASSES

    @property
    def needs_region(self) -> bool:
        """A large lazy image is not loaded whole just because Segment was pressed."""
        canvas = self.workspace.canvas
        if canvas is None or self.workspace.session.box is not None:
            return False
        return canvas.source.is_lazy and prod(canvas.shape) > COMFORTABLE_PIXELS

    def forget(self) -> None:
        self.cancel()
        self.problem, self.is_stale = None, True
        if self.workspace.is_open:
            self._warm_up()

    def cancel(self) -> None:
        self.runner.cancel()

    def segment(self) -> None:
        """What the Segment button does."""
        if self.workspace.inputs.source is not None and self.workspace.scribbles is None:
            self.workspace.new_scribbles()
        if self.has_evidence and not self.needs_region:
            self._solve(preview=False)

    def _on_strokes(self) -> None:
        self.cancel()
        self.is_stale = True
        if not self.has_evidence:
            self.workspace.session.candidates = None
            self.workspace.candidate_layers.show()
        elif self.live and not self.needs_region:
            self._solve_or_complain(preview=True)

    def _on_settings(self) -> None:
        under_way = bool(self.runner.jobs) or self.workspace.session.candidates is not None
        self.cancel()
        self.is_stale = True
        if under_way and self.live and self.has_evidence:
            self._solve_or_complain(preview=False)

    def _solve_or_complain(self, *, preview: bool) -> None:
        try:
            self._solve(preview=preview)
        except ValueError as error:
            self.workspace.complain(str(error))

    def _need_problem(self) -> Problem:
        if self.problem is None:
            workspace, session = self.workspace, self.workspace.session
            canvas = workspace.need_canvas()
            self.problem = Problem(canvas, session.region, session.mask, workspace.inputs.scores)
        return self.problem

    def _solve(self, *, preview: bool) -> None:
        workspace, session = self.workspace, self.workspace.session
        self.cancel()
        problem, strokes, settings = self._need_problem(), session.strokes, session.settings
        quick = settings
        if session.current and session.result:
            quick = replace(settings, reading=session.result.readings[session.current])
        dtype, classes = workspace.scribbles.data.dtype, list(session.classes)

        def work(job: Job) -> "Segmentation":
            problem.reload_if_changed()
            segmenter, scribbles = problem.segmenter, problem.scribbles(strokes, dtype)
            scores = problem.scores(classes)
            if preview:
                rough = segmenter.preview(scribbles, quick, scores=scores, cancel=job.cancel)
                job.post(partial(self._show_preview, job, rough))
            result = segmenter.segment(
                scribbles, settings, scores=scores, cancel=job.cancel, progress=job.progress
            )
            job.post(workspace.sync)  # cancels this job if what it rests on has just changed
            return result

        self.is_stale = True
        self.runner.start("Segmenting", work, self._show_result)
        workspace.candidate_layers.reserve(settings.m)

    def _show_preview(self, job: Job, labels: Array) -> None:
        self.workspace.sync()
        if not job.cancel.is_set():
            self.workspace.session.set_preview(labels)
            self.workspace.candidate_layers.show()

    def _show_result(self, result: "Segmentation") -> None:
        self.is_stale = False
        self.workspace.session.set_result(result)
        self.workspace.show_classes()

    def slide_diversity(self, value: float) -> None:
        """Follow the slider without solving. Positions that pass during an update are skipped."""
        candidates = self.workspace.session.candidates
        result, canvas = self.workspace.session.result, self.workspace.canvas
        self._slid_to = value
        if result is None or canvas is None or self.runner.jobs:
            return
        if len(result.classes) != 2 or canvas.source.time_axes:  # these have no quick way
            return

        def done(labels: Array) -> None:
            assert candidates is not None
            self.workspace.session.candidates = replace(candidates, labels=list(labels))
            self.workspace.candidate_layers.show()
            if self._slid_to is not None and self._slid_to != value:
                self.slide_diversity(self._slid_to)

        self.is_stale = True
        self.runner.start("", lambda job: result.with_diversity(value), done)

    def release_diversity(self, value: float) -> None:
        slid, self._slid_to = self._slid_to is not None, None
        self.workspace.change_settings(diversity=value)
        if slid and self.workspace.session.candidates and (not self.live or not self.runner.jobs):
            self.segment()

    def _warm_up(self) -> None:
        """Do what needs no strokes while the user is still painting, if that is cheap."""
        canvas = self.workspace.canvas
        if canvas is None or canvas.source.is_lazy or prod(canvas.shape) > _WARM_UP_PIXELS:
            self.runner.submit(partial(import_module, "..segmentation.series", __package__))
        elif not self.workspace.inputs.scores:
            problem = self._need_problem()
            self.runner.submit(lambda: problem.segmenter.prepare())
