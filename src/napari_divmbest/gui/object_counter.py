"""Keeps the census of the image on show, and measures it in the background."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from ..io.project.records import Work
from .image_layers import ImageLayers
from .runner import Runner
from .source import takes_turns
from .state.objects import has_objects
from .state.objects_scene import Scene
from .state.project import Project

if TYPE_CHECKING:
    from .state.objects_census import Census
    from .state.objects_tally import Tabulated, Tally


def census_of(work: Work, scene: Scene | None) -> "Census":
    from .state.objects_census import Census  # SciPy is slow to import

    return Census(work, scene)


class ObjectCounter:
    """`census` is None unless the candidates are objects, and while a large one is being taken.

    `show` puts a change on the layers.
    """

    def __init__(
        self, project: Project, images: ImageLayers, runner: Runner, show: Callable[[], object]
    ) -> None:
        self.project, self.images, self.runner, self._show = project, images, runner, show
        self.census: Census | None = None
        self._measuring: Tally | None = None
        self._counting: object = None
        self._scene: tuple[object, Scene | None] = None, None

    @property
    def tally(self) -> "Tally | None":
        """That of the candidate on show."""
        return self.census.tallies[self.project.work.current] if self.census else None

    @property
    def is_settled(self) -> bool:
        census, project = self.census, self.project
        if census is None:
            return not has_objects(project.work)
        return census.is_settled(project.work.current, project.filters)

    def settled(self) -> "Tally | None":
        """The tally, once the objects on show are final."""
        if not self.is_settled:
            raise ValueError("The objects are still being measured. Try again in a moment.")
        return self.tally

    @property
    def scene(self) -> Scene | None:
        """With every channel of the image on show, the unticked ones last."""
        if (canvas := self.images.canvas) is None:
            return None
        source = canvas.source
        unticked = (one for one in self.project.work.pictures if one.scores is None)
        more = [self.images.layer_of(one) for one in unticked if not one.is_channel]
        layers = (*source.layers, *(one for one in more if one and one in self.images.companions()))
        key = canvas, [(layer, layer.name, id(layer.data)) for layer in layers]
        if key != self._scene[0]:
            every, sizes = replace(source, layers=layers), canvas.geometry.spacing or (1.0,)
            scene = Scene(
                canvas.space_to_world,
                canvas.spacing,
                replace(canvas, source=every).read,
                tuple(every.channel_names()),
                ticked=len(source.channel_names()),
                unit=canvas.unit,
                in_model=sizes[-1] / canvas.spacing[-1],
                first_time=canvas.corner[0] * source.time_axes,
            )
            self._scene = key, scene
        return self._scene[1]

    def follow(self) -> None:
        work, census, self.census = self.project.work, self.census, None
        if census and census.is_of(work, self.scene):
            self.census = census
        elif work.candidates and work.candidates.objects and not self.images.is_reading:
            if takes_turns(prod(work.shape)):
                self._count(work, (work.candidates.objects, self.scene))
                return
            self.census = census_of(work, self.scene)
        self._counting = None
        if self.census:
            self.census.follow(work, self.project.filters)
        if self.runner.runs and not (self.census and self._measuring in self.census.tallies):
            self.runner.cancel()
        self._measure()

    def _count(self, work: Work, task: object) -> None:
        def done(census: "Census") -> None:
            self.census = census
            self._show()

        if task != self._counting or not self.runner.runs:
            self._counting, scene = task, self.scene
            self.runner.cancel()
            self.runner.start("Counting the objects", lambda _: census_of(work, scene), done)

    def _measure(self) -> None:
        census, project = self.census, self.project
        if census is None or self.runner.runs:
            return
        if (tally := census.unmeasured(project.work.current, project.filters)) is None:
            return

        def done(measured: "Tabulated") -> None:
            tally.take(measured)
            self._measuring = None
            self._show()

        self._measuring, measure = tally, tally.measuring(census.last + 1)
        self.runner.start("Measuring the objects", lambda run: measure(run.cancel), done)
