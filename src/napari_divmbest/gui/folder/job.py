"""Adding images, teaching, running and writing the tables, each in the background."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QObject, QTimer, QUrl, Signal
from qtpy.QtGui import QDesktopServices

from ...io.finding import Found, find_images
from ...jobs.patterns import NamePattern
from ...outputs import OutputExists
from ..applying import Applier, as_flags
from ..editor import Editor, Message
from ..runner import Run, as_sentence
from ..saving import check_output
from ..state import review
from ..state.review import Outcome, State

if TYPE_CHECKING:
    from ...jobs.outcomes import BatchReport

_OPTIONS = ("candidate", "axes", "spacing", "channels", "level", "format", "block")
_GATHER_MILLISECONDS = 250


class FolderJob(QObject):
    """`outcomes` has what the folder of results says of each image, by its id.

    The slow parts are imported where they are used, so that the widget opens quickly.
    """

    # Some more images' outcomes have come, or all of them have.
    advanced = Signal()
    settled = Signal()
    # A run has ended, and the user has done nothing since it began.
    ended = Signal()

    def __init__(self, editor: Editor, applier: Applier) -> None:
        super().__init__(applier)
        self.editor, self.project, self.applier = editor, editor.project, applier
        self.outcomes: dict[str, Outcome] = {}
        self.runner, self.reader = editor.runner(self), editor.runner(self)
        self._followed: object = None
        self._has_written = False
        self._gathering = QTimer(self)  # Showing an outcome costs a look at every image.
        self._gathering.setSingleShot(True)
        self._gathering.timeout.connect(self.advanced)
        editor.shown.connect(self.follow)
        self.runner.changed.connect(self._after_run)

    def state_of(self, image: str) -> State:
        return review.state_of(self.project.images[image], self.outcomes.get(image))

    def follow(self) -> None:
        """Another project stops the work on this one."""
        batch = self.project.batch
        if (followed := (batch.id, batch.model, batch.output)) != self._followed:
            if not (isinstance(self._followed, tuple) and self._followed[0] == batch.id):
                self._has_written = False
                self.runner.cancel()
            self._followed, self.outcomes = followed, {}
            self._read_outcomes()

    def add(self, paths: Sequence[Path]) -> None:
        """Files, folders or plates. Each position of a file is an image of its own."""

        def find(_: Run) -> list[Found]:
            found = find_images(paths, self.project.batch.output)
            if not found:
                raise ValueError(f"There are no images in {paths[0].name}.")
            return [replace(one, path=one.path.resolve()) for one in found]

        self.runner.start("Looking for images", find, self._list)

    def add_sample(self) -> None:
        from .sample import PATTERN, write_sample

        self.project.change_batch(pattern=self.project.batch.pattern or PATTERN)
        self.add([write_sample()])

    def open_run(self, output: Path) -> None:
        """Take up what `divmbest apply` wrote, with its model."""
        from ...jobs.results import read_job, read_results
        from ..state.predicting import filters_of, packed
        from .running import found_in

        project, output = self.project, output.resolve()

        def read(_: Run) -> Callable[[], None]:
            model, options = read_job(output)
            results, stored = read_results(output), packed(model)
            found = [found_in(output, result) for result in results]
            given = {name: options[name] for name in _OPTIONS}
            given |= {name: tuple(value) for name, value in given.items() if type(value) is list}

            def take() -> None:
                names, background = options["class_names"], options["background"]
                review.take_classes(project, model.classes.tolist(), names, background)
                project.change_settings(**vars(model.settings))
                project.filters = filters_of(model)
                images = review.list_images(project, found, as_named=True)
                ended = dict(zip(images, results, strict=True))
                left_out = (project.images[i] for i in ended if ended[i].status == "excluded")
                project.put(*(replace(work, is_excluded=True) for work in left_out))
                written = review.to_be_written(project.images.values(), own=False)
                review.take_model(project, stored, output=output, written=written, **given)
                project.show(max(ended, key=lambda i: ended[i].doubt or 0, default=project.shown))

            return take

        self.runner.start(f"Opening {output.name}", read, lambda take: take())

    def choose_output(self, parent: Path) -> None:
        self.runner.cancel()
        review.list_opened(self.project)
        self.project.change_batch(output=review.new_output(self.project, parent), written={})

    def save_model(self, path: Path) -> None:
        from ..state.predicting import unpacked

        batch = self.project.batch
        assert batch.model is not None
        check_output(self.editor, path)
        model = replace(unpacked(batch.model), class_names=self.project.classes.names)
        model.save(path, overwrite=True)
        options = {"background": self.project.classes.background}
        spacing = ",".join(f"{size:g}" for size in batch.spacing or ())
        flags = as_flags(options | {"level": batch.level, "axes": batch.axes, "spacing": spacing})
        self.editor.say(f"Saved {path.name}. Use it with divmbest apply{flags}.")

    def run(self, *, teach: bool = False, tables: bool = False) -> None:
        from .teaching import model_for

        project = self.project
        if tables and project.batch.pattern.strip():
            NamePattern.parse(project.batch.pattern)
        if project.settings.objects and (scene := self.editor.counter.scene):
            scene.for_model(project.filters)
        review.list_opened(project)
        output = project.batch.output or review.new_output(project)
        saved, classes = project.snapshot(), project.classes
        self.applier.solver.predictor.allow()

        def done(learnt: Any) -> None:
            if learnt:
                review.take_model(project, learnt[0], output=output, **learnt[1])
            self._apply(tables=tables)

        self.runner.cancel()
        self.runner.start("Teaching", partial(model_for, saved, classes, again=teach), done)

    def _apply(self, *, tables: bool) -> None:
        from .running import run_batch, withdraw

        project, cluster = self.project, self.applier.cluster
        was, now = project.batch.written, review.to_be_written(project.images.values())
        project.change_batch(written=was | {key: now[key] or was.get(key, False) for key in now})
        saved, classes, output = project.snapshot(), project.classes, project.batch.output
        assert output is not None
        at_start = project.shown, project.work.strokes

        def work(run: Run) -> "BatchReport":
            with suppress(OSError):  # The editor reports that, and a run can do without.
                self.editor.recovery.flush()  # After a kill, the model leads back to the results.
            withdraw(output, was, now)
            run.post(partial(project.change_batch, written=now))
            return run_batch(
                saved, classes, cluster, lambda *end: run.post(partial(self._advance, *end)), run
            )

        def done(report: "BatchReport") -> None:
            failed = f" {len(report.failed)} failed: see the list." * bool(report.failed)
            if tables:
                self._write_tables(output, failed)
                return
            self.settled.emit()
            if (project.shown, project.work.strokes) == at_start:
                self.ended.emit()
            self.editor.say(
                f"The run has ended.{failed} Look at the most doubtful images: correct or "
                "accept each, then teach again or make the tables."
            )

        self._has_written = True
        self.runner.start("Running", work, done)

    def _write_tables(self, output: Path, note: str, *, overwrite: bool = False) -> None:
        from ...jobs.tables import write_tables

        pattern, names = self.project.batch.pattern.strip() or None, self.project.classes.names

        def write(_: Run) -> Message:
            try:
                tables = write_tables(
                    output, pattern=pattern, class_names=names, overwrite=overwrite
                )
            except OutputExists as error:
                again = partial(self._write_tables, output, note, overwrite=True)
                return Message(as_sentence(error), True, ("Replace it", again))
            text = f'Wrote images.csv, objects.csv and report.html in "{output.name}".{note}'
            offer = "Open the report", partial(show_file, tables.report)
            return Message(" ".join([text, *tables.notes]), offer=offer)

        def done(message: Message) -> None:
            self.editor.message = message
            self.editor.changed.emit()

        self.runner.start("Writing the tables", write, done)

    def _list(self, found: list[Found]) -> None:
        project = self.project
        images = review.list_images(project, found)
        if not project.work.is_touched and project.shown not in images:
            project.show(images[0])
        self.settled.emit()

    def _advance(self, image: str, outcome: Outcome) -> None:
        self.outcomes[image] = outcome
        if not self._gathering.isActive():
            self._gathering.start(_GATHER_MILLISECONDS)

    def _after_run(self) -> None:
        """However it ended, the folder knows best how far it came."""
        if self._has_written and not self.runner.runs:
            self._has_written = False
            self._read_outcomes()

    def _read_outcomes(self) -> None:
        saved, classes = self.project.snapshot(), self.project.classes

        def read(_: Run) -> dict[str, Outcome]:
            from .running import read_outcomes

            return read_outcomes(saved, classes)

        def done(outcomes: dict[str, Outcome]) -> None:
            self.outcomes = outcomes | self.outcomes if self.runner.runs else outcomes
            self.settled.emit()

        self.reader.cancel()
        if saved.batch.model:
            self.reader.start("Reading the results", read, done)
        else:
            done({})


def show_file(path: Path) -> None:
    """In the browser or the file manager."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
