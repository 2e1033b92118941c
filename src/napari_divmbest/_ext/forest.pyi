from ..arrays import Array

SPARE_REGISTERS: int

def grow(
    samples: Array,
    classes: Array,
    class_count: int,
    bags: Array,
    tries: int,
    smallest: int,
    seed: int,
) -> Array: ...
def vote(
    steps: Array, features: Array, supports: Array, costs: Array, start: int, stop: int
) -> None: ...
