from ..energy.costs import Array
from .layout import Layout
from .network import Network

def cheapest(unary: Array, labels: Array) -> None: ...
def load_halves(
    network: Network, start: int, stop: int, unary: Array, weights: Array, lowest: Array, half: int
) -> None: ...
def load_test(
    network: Network, start: int, stop: int, unary: Array, weights: Array, labels: Array
) -> None: ...
def restricted(
    layout: Layout, unary: Array, weights: Array, labels: Array, belongs: Array
) -> tuple[Array, Array, Array, Array]: ...
