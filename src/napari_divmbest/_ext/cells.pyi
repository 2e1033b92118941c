from ..arrays import Array

def add_up(image: Array, slices: Array, rows: Array, columns: Array, sums: Array) -> None: ...
def weigh(
    costs: Array,
    judged: Array,
    chosen: Array,
    near: Array,
    far: Array,
    beyond: float,
    rows: Array,
    columns: Array,
    unit: float,
    lead: float,
    gain: float,
    out: Array,
) -> None: ...
def project(features: Array, weights: Array, start: int, out: Array) -> None: ...
