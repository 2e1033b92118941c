from collections.abc import Sequence

from ..arrays import Array, Floats

HELD_COLUMN: int
PAIR_TRAIT_COUNT: int

class Merger:
    def __init__(
        self,
        regions: Array,
        ends: Array,
        contacts: Array,
        ndim: int,
        radius: float,
        layers: Sequence[Floats],
        lessons: list[tuple[int, int, bytes]] | None = None,
    ) -> None: ...
    def run(self, least: float) -> tuple[Array, Floats, Floats]: ...
    def edges(self, count: int) -> Floats: ...

def add_up(parts: Array, values: Array) -> None: ...
def choose(parts: Array, worth: Array) -> Array: ...
