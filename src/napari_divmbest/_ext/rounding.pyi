from ..energy.costs import Array

def rounded(
    unary: Array,
    weights: Array,
    labels: int,
    factor: float,
    heaviest: float,
    reach: float,
    bias: float,
    copies: int,
) -> tuple[Array, Array, float]: ...
