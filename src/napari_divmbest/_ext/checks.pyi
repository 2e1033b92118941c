from ..energy.costs import Array

def extremes(array: Array) -> tuple[float, float]: ...
def largest_weight(weights: Array, name: str) -> float: ...

class Extent:
    unary: float
    weight: float
    metric: float
    def __init__(self, unary: Array, weights: Array, metric: Array | None, nodes: int) -> None: ...
