from ..energy.costs import Array
from .layout import Layout
from .network import Network

def load_expansion(
    network: Network,
    start: int,
    stop: int,
    excess: Array,
    unary: Array,
    weights: Array,
    groups: Array,
    kept: Array,
    alpha: int,
    prices: Array,
    limit: float,
    scale: float,
    hard: float,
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
    layout: Layout, unary: Array, weights: Array, groups: Array, slopes: Array
) -> None: ...
