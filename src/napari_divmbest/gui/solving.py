"""When to solve, and what to do with the answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from math import prod
from threading import Event
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QObject

from ..arrays import Array
from ..io.project.packed import Packed
from .editor import Editor
from .encoding import Encoder
from .loaded_region import LoadedRegion
from .object_counter import census_of
from .painting import need_canvas
from .predictor import Predictor
from .regions import plane_in_view
from .runner import Run
from .source import COMFORTABLE_PIXELS
from .state.classes import MOST_CLASSES
from .state.corrections import corrected_answer, corrected_strokes
from .state.objects import are_those_of, for_background, object_candidates

if TYPE_CHECKING:
    from ..segmentation import Segmentation


class Solver(QObject):
    """Solves the image on show. Going to another image cancels that, so no answer goes astray."""

    def __init__(self, editor: Editor, parent: QObject) -> None:
        super().__init__(parent)
        self.editor, self.project = editor, editor.project
        self.live = True
        self.region: LoadedRegion | None = None
        self.runner = editor.runner(self)
        self.predictor = Predictor(editor, self)
        self.encoder = Encoder(editor, self, self.segment)
        self._slid_to: float | None = None
        self._waiting: str | None = None  # an image to segment as soon as it has been read
        self._task: object = None
        self._has_left = Event()  # ends the warm-up for that task
        self._asked = self.project.work.strokes, self.project.settings
        self._model = self.project.batch.model
        editor.shown.connect(self.follow)

    @property
    def is_stale(self) -> bool:
        """Whether the candidates are not yet those of the present strokes and settings."""
        return (candidates := self.project.work.candidates) is None or candidates.is_stale

    @property
    def has_evidence(self) -> bool:
        counts = self.project.stroke_counts
        enough = len(counts) >= 2 or bool(self.editor.images.scores) or self.predictor.applies
        return self.editor.canvas is not None and enough and len(counts) <= MOST_CLASSES

    @property
    def needs_region(self) -> bool:
        """A large lazy image is not loaded whole just because Segment was pressed."""
        canvas = self.editor.canvas
        if canvas is None or self.project.work.box is not None:
            return False
        return canvas.source.is_lazy and prod(canvas.shape) > COMFORTABLE_PIXELS

    def segment(self) -> None:
        """What the Segment button does."""
        self.predictor.allow()
        self.encoder.allow()
        self._waiting = self.project.shown if self.editor.images.is_reading else None
        if self.editor.images.source is not None and self.editor.stray is None:
            need_canvas(self.editor)
        if self.has_evidence and not self.needs_region:
            self._solve(preview=False)

    def segment_without_model(self) -> None:
        """From the strokes of a predicted image alone, as if it had never been predicted."""
        self.project.update(is_predicted=False, history={}, picks={}, preferred=None)
        self.segment()

    def follow(self) -> None:
        """Act on whatever has changed since the last call."""
        editor, work = self.editor, self.project.work
        scores = {value: (layer, id(layer.data)) for value, layer in editor.images.scores.items()}
        task = editor.is_open and (work.id, editor.canvas, work.box, work.mask, scores)
        (strokes, settings), self._asked = self._asked, (work.strokes, self.project.settings)
        model, self._model = self._model, self.project.batch.model
        try:
            if task != self._task:
                self.runner.cancel()
                self._has_left.set()
                self._task, self.region, self._has_left = task, None, Event()
                if task and self._waiting == work.id and self.has_evidence:
                    self.segment()
                elif task:
                    self._warm_up()
            elif task and model is not self.project.batch.model:
                if self.predictor.applies and self.is_stale and self.has_evidence:
                    self._solve(preview=False)
            elif task and strokes is not work.strokes:
                self._on_strokes()
            elif task and settings is not self.project.settings:
                if settings.features != self.project.settings.features:
                    self.encoder.allow()
                under_way = bool(self.runner.runs) or work.candidates is not None
                self.runner.cancel()
                if under_way and self.live and self.has_evidence and self.is_stale:
                    self._solve(preview=False)
            is_due = task and editor.canvas and not (self.needs_region or self.predictor.applies)
            is_deep = self.project.settings.features == "deep"
            self.encoder.follow(self._need_region() if is_due and is_deep else None)
        except ValueError as error:
            editor.complain(str(error))

    def _on_strokes(self) -> None:
        self.runner.cancel()
        if not self.has_evidence and self.project.work.candidates:
            self.project.update(candidates=None)
        elif self.has_evidence and self.live and not self.needs_region:
            self._solve(preview=True)

    def _need_region(self) -> LoadedRegion:
        if self.region is None:
            work, canvas = self.project.work, self.editor.canvas
            assert canvas is not None
            mask = work.mask.array.astype(bool) if work.mask else None
            self.region = LoadedRegion(canvas, work.region, mask, self.editor.images.scores)
        return self.region

    def _solving(self, *, preview: bool) -> Any:
        """The work of a solve, on the project as it is now."""
        project, work, region = self.project, self.project.work, self._need_region()
        if self.predictor.applies:
            return self.predictor.solving()
        background, strokes = project.classes.background, work.strokes
        settings = for_background(project.settings, set(project.stroke_counts), background)
        settings = quick = self.encoder.usable(region, settings)
        if region.canvas.source.time_axes:  # a time point is encoded when it is first solved
            quick = replace(settings, features="standard")
        previous = project.previous
        if settings.objects and (work.mixes or work.edits):
            strokes = corrected_strokes(work, background)
            previous = previous and Packed(corrected_answer(work, previous.array, background))
        dtype, classes = project.label_dtype, list(project.classes.known)
        view = plane_in_view(self.editor.viewer, region.canvas, region.box) if preview else None

        def solve(run: Run) -> "Segmentation":
            scribbles = region.scribbles(strokes, dtype)
            options: dict[str, Any] = {"scores": region.scores(classes), "cancel": run.cancel}
            options["previous"] = previous.array if previous else None
            if preview:
                guess = region.segmenter.preview(scribbles, quick, view=view, **options)
                run.post(partial(project.set_preview, guess))
            region.reload_if_changed()
            return region.segmenter.segment(scribbles, settings, progress=run.progress, **options)

        return solve

    def _solve(self, *, preview: bool) -> None:
        """Numbering objects and making their edits again are slow too, and so part of the solve."""
        self.runner.cancel()
        project, work, counter = self.project, self.project.work, self.editor.counter
        take = self.predictor.take if self.predictor.applies else project.set_result
        solve = self._solving(preview=preview and not project.settings.objects)
        scene = counter.scene

        def finish(run: Run) -> Callable[[], None]:
            if not (result := solve(run)).separation:
                self.runner.submit(lambda: result.next_stroke)  # before the window asks
                return partial(take, result)
            objects = object_candidates(result, work)
            census = census_of(replace(work, candidates=objects, current=0), scene)

            def show() -> None:
                counter.census = census
                take(result, objects)

            return show

        self.runner.start("Segmenting", finish, lambda show: show())
        self.editor.candidate_layers.reserve(project.settings.m)
        self.editor.sync_soon()

    def slide_diversity(self, value: float) -> None:
        """Follow the slider without solving. Positions that pass during an update are skipped."""
        candidates, canvas = self.project.work.candidates, self.editor.canvas
        self._slid_to = value
        if candidates is None or (result := candidates.result) is None or self.runner.runs:
            return
        if not canvas or len(result.classes) != 2 or canvas.source.time_axes or candidates.objects:
            return  # no quick way

        def done(labels: Array) -> None:
            slid = replace(candidates, labels=tuple(map(Packed, labels)), is_stale=True)
            self.project.update(candidates=slid, incidental=True)
            if self._slid_to is not None and self._slid_to != value:
                self.slide_diversity(self._slid_to)

        self.runner.start("", lambda run: result.with_diversity(value), done)

    def release_diversity(self, value: float) -> None:
        slid, self._slid_to = self._slid_to is not None, None
        self.project.change_settings(diversity=value)
        if slid and self.project.work.candidates and (not self.live or not self.runner.runs):
            self.segment()

    def _warm_up(self) -> None:
        """Do what needs no strokes while the user is still painting, if that is cheap."""
        canvas = self.editor.canvas
        if self.project.work.candidates and self.has_evidence and not self.needs_region:
            self._take_up()
        elif self.predictor.applies and self.has_evidence and not self.needs_region:
            self._solve(preview=False)
        elif canvas is None or canvas.source.is_lazy or prod(canvas.shape) > COMFORTABLE_PIXELS:
            self.runner.submit(partial(import_module, "..segmentation.series", __package__))
        elif not self.editor.images.scores:
            region, left = self._need_region(), self._has_left
            self.runner.submit(lambda: region.segmenter.prepare(cancel=left))

    def _take_up(self) -> None:
        """Get back the model behind stored candidates. They stay as they are, whatever it gives."""
        stored, region = self.project.work.candidates, self._need_region()
        assert stored is not None

        def repeat(run: Run) -> "Segmentation | None":
            return result if are_those_of(result := solve(run), stored) else None

        def done(result: "Segmentation | None") -> None:
            if result and self.project.work.candidates is stored:
                self.project.update(candidates=replace(stored, result=result), incidental=True)

        self.runner.start(
            "Loading", lambda run: region.pixels, lambda _: self.editor.changed.emit()
        )
        # Opening a file is no request to download the network that it names.
        if not (stored.is_stale or stored.result or self.project.settings.features == "deep"):
            solve = self._solving(preview=False)
            self.runner.start("Segmenting", repeat, done)
