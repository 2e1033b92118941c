from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

class Layout:
    nodes: int
    edge_count: int
    degree: int
    margin: int
    loops: int
    @property
    def edges(self) -> NDArray[Any]: ...
    def lay_out_grid(self, nodes: int, steps: Sequence[int]) -> None: ...
    def lay_out_graph(self, nodes: int, edges: NDArray[Any]) -> None: ...
    def boundary(self, labels: NDArray[Any]) -> NDArray[Any]: ...

def cleared(array: NDArray[Any], stripes: NDArray[Any]) -> NDArray[Any]: ...
