from ..energy.costs import Array
from .network import Network

def load_expansion(
    network: Network,
    excess: Array,
    flow: Array | None,
    unary: Array,
    weights: Array,
    groups: Array,
    kept: Array,
    alpha: int,
    prices: Array,
    limit: float,
    scale: float,
    hard: float,
    start: int,
    stop: int,
) -> None: ...
def reprice(
    network: Network,
    excess: Array,
    weights: Array,
    groups: Array,
    kept: Array,
    alpha: int,
    prices: Array,
    limit: float,
    new_prices: Array,
) -> None: ...
def make_undirected(
    network: Network, unary: Array, weights: Array, groups: Array, slopes: Array
) -> None: ...
