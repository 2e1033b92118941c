from collections.abc import Callable

from ..energy.costs import Array
from .network import Network

class TupleMoves:
    members_so_far: int
    gain: float
    def __init__(
        self,
        network: Network,
        unary: Array,
        weights: Array,
        metric: Array,
        steps: Array,
        table: Array,
        labels: Array,
        poll: Callable[[], None],
    ) -> None: ...
    def expand(
        self, moves: Array, tried: Array, rings: int = -1, bonus: Array | None = None
    ) -> bool: ...
    def exchange(self) -> None: ...
    def swap(self, pairs: Array, bonus: Array | None = None) -> bool: ...
