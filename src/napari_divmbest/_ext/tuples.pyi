from collections.abc import Callable

from ..energy.costs import Array
from .network import Network

class TupleMoves:
    clock: int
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
        self,
        moves: Array,
        tried: Array,
        thrift: int = 0,
        rings: int = -1,
        bonus: Array | None = None,
    ) -> bool: ...
    def expand_from(
        self, moves: Array, starts: Array, seeds: Array, thrift: int, rings: int
    ) -> None: ...
    def exchange(self, since: int) -> None: ...
    def swap(self, pairs: Array, bonus: Array | None = None) -> bool: ...
    def stirred_since(self, clock: int) -> Array: ...
