from ..energy.costs import Array
from .network import Network

def load_cut(
    network: Network,
    excess: Array,
    flow: Array | None,
    unary: Array,
    forward: Array,
    backward: Array,
    slope: int,
    start: int,
    stop: int,
) -> None: ...
def load_move(
    network: Network,
    excess: Array,
    flow: Array | None,
    unary: Array,
    weights: Array,
    metric: Array | None,
    kept: Array,
    offered: Array,
    start: int,
    stop: int,
) -> None: ...
def shift_excess(excess: Array, rank: Array, side: Array, stride: int, shifts: Array) -> None: ...
