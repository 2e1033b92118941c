"""Deep features in the background. Until an image has them, its solves use the standard ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject

from ..cancellation import reporting_to
from ..errors import USER_ERRORS
from ..settings import Settings
from .editor import Editor
from .loaded_region import LoadedRegion
from .runner import Run, as_sentence

if TYPE_CHECKING:
    from ..segmentation.series import SeriesSegmenter


class Encoder(QObject):
    """It prepares a segmenter of its own, so it shares nothing with the solves meanwhile.

    `solve_again` is called when an image that was solved without its deep features has them.
    """

    def __init__(self, editor: Editor, parent: QObject, solve_again: Callable[[], object]) -> None:
        super().__init__(parent)
        self.editor, self.project, self._solve_again = editor, editor.project, solve_again
        self.runner = editor.runner(self)
        self.problem: str | None = None
        # Opening a project is no request to download the network that it names.
        self._allowed: str | None = None
        self._job: tuple[LoadedRegion, str] | None = None
        self._is_done = False
        self._solved_without: set[str] = set()

    @property
    def status(self) -> str | None:
        """A sentence, while the candidates are not those of the chosen features."""
        if self.problem:
            return f"No deep features, so the standard ones are used. {self.problem}"
        if runs := self.runner.runs:
            percent = f" ({runs[0].fraction:.0%})" * bool(runs[0].fraction)
            return f"{runs[0].text}{percent}… Until then the standard features are used."
        if self._job and not self._is_done:
            return "The standard features are used. Press Segment to go on with the deep ones."
        return None

    def allow(self) -> None:
        """The user has asked for these settings. What failed or was cancelled is tried again."""
        settings = self.project.settings
        self._allowed = settings.network if settings.features == "deep" else None
        if not (self._is_done or self.runner.runs):
            self._job = self.problem = None

    def follow(self, region: LoadedRegion | None) -> None:
        """Encode the region on show if the settings need that, and stop encoding any other."""
        settings = self.project.settings
        is_wanted = settings.features == "deep" and settings.network == self._allowed
        job = (region, settings.network) if region and is_wanted else None
        if job == self._job:
            return
        self.runner.cancel()
        self._job, self._is_done, self.problem = job, False, None
        if region and job:
            self.runner.start(
                "Preparing the deep features",
                lambda run: _encode(region, settings, run),
                self._done,
            )

    def usable(self, region: LoadedRegion, settings: Settings) -> Settings:
        """The settings with which a solve does not wait."""
        if settings.features != "deep":
            return settings
        self._allowed = settings.network
        self.follow(region)
        if self._is_done:
            self._solved_without.discard(self.project.work.id)
            return settings
        self._solved_without.add(self.project.work.id)
        return replace(settings, features="standard")

    def _done(self, outcome: "SeriesSegmenter | Exception") -> None:
        assert self._job is not None
        if isinstance(outcome, Exception):
            self.problem = as_sentence(outcome)
            return
        self._is_done = True
        if self._job[0].shape == outcome.shape:
            self._job[0].segmenter = outcome
        if self.project.work.id in self._solved_without:
            # As a correction of the standard answer, the deep one would keep its outlines.
            self.project.update(history={}, incidental=True)
            self._solve_again()


def _encode(region: LoadedRegion, settings: Settings, run: Run) -> "SeriesSegmenter | Exception":
    """Of a series only one time point is encoded, which shows that the network can be had."""
    from ..segmentation.series import SeriesSegmenter

    try:
        segmenter = region.new_segmenter()
        if "T" in segmenter.image.axes:
            segmenter = SeriesSegmenter(segmenter.image.take("T", 0))
        with reporting_to(lambda fraction: run.progress(fraction, "Encoding the image")):
            segmenter.prepare(settings, cancel=run.cancel)
    except USER_ERRORS as error:
        return error
    return segmenter
