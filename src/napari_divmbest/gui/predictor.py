"""Which images take their candidates from the project's model, and having those ready."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject

from ..cancellation import Cancelled
from ..errors import USER_ERRORS
from ..io.project.packed import Packed
from ..io.project.records import Batch, Candidates, Work
from .editor import Editor
from .runner import Run
from .state.review import found_of, is_reviewed

if TYPE_CHECKING:
    from ..segmentation import Segmentation


class Predictor(QObject):
    """Opening a project is no request to download the network that its model names."""

    def __init__(self, editor: Editor, parent: QObject) -> None:
        super().__init__(parent)
        self.project, self.runner = editor.project, editor.runner(self)
        self._allowed: str | None = None
        self._ready: dict[tuple[str, Packed | None], Segmentation] = {}

    @property
    def applies(self) -> bool:
        """Strokes of two classes can do without the model, unless they correct its answer."""
        project = self.project
        can_predict = project.batch.model is not None and found_of(project.work) is not None
        return can_predict and (project.work.is_predicted or len(project.stroke_counts) < 2)

    def allow(self) -> None:
        """The user has asked for this project's model, whatever network that needs."""
        self._allowed = self.project.batch.id

    def solving(self) -> Callable[[Run], "Segmentation"]:
        """The work of solving the image on show, as it is now."""
        project, work = self.project, self.project.work
        ready = self._ready.get((work.id, project.batch.model))
        if ready and not (work.strokes or work.box) and ready.labels.shape[1:] == work.shape:
            return lambda _: ready
        return partial(self._predict, project.batch, work, project.previous)

    def take(self, result: "Segmentation", objects: Candidates | None = None) -> None:
        project = self.project
        with project.changed.blocked():
            project.set_result(result, objects)
            work = project.work
            current = (
                work.current if is_reviewed(work) or work.preferred else project.batch.candidate
            )
            project.update(is_predicted=True, current=current, incidental=True)
        project.changed.emit()

    def prepare(self, images: Sequence[str], *, now: bool) -> None:
        """Hold the candidates of no other images, and work on these if `now` is the time."""
        project, batch = self.project, self.project.batch
        wanted = [(image, batch.model) for image in (*images, project.work.id)]
        self._ready = {key: self._ready[key] for key in wanted if key in self._ready}

        def attempt(work: Work, run: Run) -> "Segmentation | None":
            with suppress(*USER_ERRORS):  # It is met again when the image is shown.
                return self._predict(batch, work, None, run)
            return None

        def keep(image: str, result: "Segmentation | None") -> None:
            if result is not None:
                self._ready[image, batch.model] = result

        self.runner.cancel()
        self.runner.submit(partial(_let_go, list(project.images.values()), project.shown))
        for work in map(project.images.__getitem__, images if batch.model and now else ()):
            is_due = (work.id, batch.model) not in self._ready
            if is_due and work.is_blank and not work.box and found_of(work):
                self.runner.start("", partial(attempt, work), partial(keep, work.id))

    def _predict(
        self, batch: Batch, work: Work, previous: Packed | None, run: Run
    ) -> "Segmentation":
        from .state.predicting import predicted, unpacked

        assert batch.model is not None
        model = unpacked(batch.model)
        if model.settings.features == "deep" and batch.id != self._allowed:
            raise Cancelled
        return predicted(batch, model, work, previous.array if previous else None, run.cancel)


def _let_go(works: Sequence[Work], shown: str | None) -> None:
    """A closed image gives up its pixels once its file is known to hold them."""
    for work in works:
        for picture in work.pictures if work.listing and work.id != shown else ():
            picture.pixels.store(0)
