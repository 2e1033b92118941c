from ..energy.costs import Array
from .network import Network

def load_cut(
    network: Network, start: int, stop: int, unary: Array, weights: Array, slope: int
) -> None: ...
def load_move(
    network: Network,
    start: int,
    stop: int,
    unary: Array,
    weights: Array,
    metric: Array | None,
    kept: Array,
    offered: Array,
) -> None: ...
def accept(labels: Array, offered: Array, side: Array) -> bool: ...
