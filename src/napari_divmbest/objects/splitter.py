"""What strokes teach about objects, as the plain numbers that a saved model holds."""

from dataclasses import dataclass, replace

from ..arrays import Array

OUTLINED = 2  # how many class candidates are taken as outlines of objects


@dataclass(frozen=True)
class Gauge:
    """The size and contrast of one class's objects."""

    radii: tuple[float, ...]  # within each outline
    stroke: float  # the usual length of a stroke inside an object
    tone: tuple[float, ...]  # a weight for each colour, and an offset: walls are 0 and objects 1
    fills: bool  # whether the background is only walls, which the cells then share out


@dataclass(frozen=True)
class Way:
    """One candidate. A region is worth its chance less `price`, times its size to a `power`."""

    name: str
    price: float
    power: float
    outlines: tuple[int, ...] = ()  # of `Clues.outlines`; () is all
    trend: int = 0  # whether its name promises more objects than the first has (1), or fewer (-1)
    adds: bool = False  # whether the first one's objects stay where it finds none


@dataclass(frozen=True, eq=False)
class Splitter:
    """For each class of objects a gauge and the norms of their traits, and the candidates."""

    gauges: tuple[Gauge, ...]
    norms: tuple[Array, ...]
    ways: tuple[Way, ...]

    @property
    def names(self) -> list[str]:
        return [way.name for way in self.ways]


@dataclass(frozen=True, eq=False)
class Separation:
    """Candidates for the objects of an image, likeliest first."""

    labels: Array  # (candidates, *shape): 0 is none, and 1... are objects
    classes: list[Array]  # for each candidate, the class of each number; entry 0 is unused
    names: list[str]
    # In a series a number is a track. For each candidate, the track that each one divided from.
    parents: list[dict[int, int]] | None = None

    def within(self, mask: Array) -> "Separation":
        return replace(self, labels=self.labels * mask)
