"""The image under some objects, as editing and measuring them need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...arrays import Array, Window, placed_in
from ...objects.filters import Filter
from ...objects.measuring import heading, length_power

Time = tuple[int, ...]  # empty, unless the image is a series


@dataclass(frozen=True)
class Scene:
    """Columns call its channels "1", "2", ..., so that one filter suits every image.

    `read` takes a box of the grid. The first `ticked` channels are those that are segmented.
    Filters hold lengths as a model does, and one `unit` is `in_model` of those.
    """

    to_world: Array = field(compare=False)
    spacing: tuple[float, ...]
    read: Callable[[Window], Array]
    channels: tuple[str, ...]
    ticked: int = 1
    unit: str = "px"
    in_model: float = 1
    first_time: int = 0

    @property
    def keys(self) -> list[str]:
        return [str(number) for number in range(1, len(self.channels) + 1)]

    def within(self, region: Window, time: Time) -> "Scene":
        """One time point of a region."""
        space, moved = region[len(time) :], self.to_world.astype(float)
        moved[:, -1] = self.to_world @ [*(side.start for side in space), 1]
        when = tuple(slice(region[0].start + at, region[0].start + at + 1) for at in time)

        def read(box: Window) -> Array:
            return self.read((*when, *placed_in(box, space)))

        return replace(self, to_world=moved, read=read)

    def heading(self, column: str) -> str:
        statistic, _, key = column.partition(" ")
        if key not in self.keys:
            return heading(column, self.unit, len(self.spacing))
        name = self.channels[int(key) - 1]
        return f"{statistic} {name}" + f" [{key}]" * (self.channels.count(name) > 1)

    def in_unit(self, filters: Sequence[Filter]) -> list[Filter]:
        return [self._scaled(one, 1 / self.in_model) for one in filters]

    def as_stored(self, one: Filter) -> Filter:
        return self._scaled(one, self.in_model)

    def for_model(self, filters: Sequence[Filter]) -> Sequence[Filter]:
        """Refuse a filter that would mean something else, or nothing, on another image."""
        is_moved = not np.allclose(self.to_world, np.diag([*self.spacing, 1]))
        for column in (one.column for one in filters):
            key = column.partition(" ")[2]
            if column in ("agreement", "time") or (is_moved and column in ("z", "y", "x")):
                raise ValueError(
                    f'A model cannot filter by "{self.heading(column)}". Remove that filter first.'
                )
            if key.isdigit() and int(key) > self.ticked:
                raise ValueError(
                    f'A model reads only the ticked channels, and so cannot filter by "'
                    f'{self.heading(column)}". Tick that channel, or remove the filter.'
                )
        return filters

    def _scaled(self, one: Filter, factor: float) -> Filter:
        factor **= length_power(one.column, len(self.spacing))
        if np.isclose(factor, 1, rtol=1e-9):
            return one
        return Filter(one.column, one.low and one.low * factor, one.high and one.high * factor)
