from ..energy.costs import Array

class Messages:
    terms: Array
    magnitudes: Array
    states: Array
    def __init__(
        self,
        costs: Array,
        weights: Array,
        metric: Array | None,
        labels: int,
        slots: Array,
        edge: Array,
        neighbour: Array,
    ) -> None: ...
    def send(self, start: int, stop: int, forwards: bool) -> None: ...
    def decode(self, start: int, stop: int) -> None: ...
