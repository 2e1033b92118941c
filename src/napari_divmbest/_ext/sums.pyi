from ..energy.costs import Array
from .layout import Layout

def energies(
    layout: Layout,
    labelings: Array,
    label_count: int,
    unary: Array | None,
    weights: Array | None,
    metric: Array | None,
) -> list[float]: ...
def differing_pairs(labelings: Array, by_node: Array | None = None) -> int: ...
