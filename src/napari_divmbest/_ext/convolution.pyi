from ..arrays import Floats

OUTPUT_MULTIPLE: int

def convolve(
    grid: Floats,
    least: float,
    weights: Floats,
    bias: Floats,
    added: Floats | None,
    least_out: float,
) -> Floats: ...
def halve(grid: Floats) -> Floats: ...
