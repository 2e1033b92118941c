from typing import Any

from numpy.typing import ArrayLike, DTypeLike, NDArray

class Network:
    excess: NDArray[Any]
    residual: NDArray[Any]
    margin: int
    def __init__(
        self,
        nodes: int,
        dtype: DTypeLike,
        *,
        steps: ArrayLike | None = None,
        edges: ArrayLike | None = None,
    ) -> None: ...
