from collections.abc import Callable
from typing import Any

import numpy as np

from ..energy.costs import Array
from .layout import Layout

class Network:
    def __init__(
        self,
        layout: Layout,
        dtype: np.dtype[Any],
        strips: int = 1,
        allocate: Callable[[int, np.dtype[Any]], Array] = ...,
    ) -> None: ...
    def excess_view(self) -> Array: ...
    def forward_view(self) -> Array: ...
    def begin(self, flow: Array | None) -> None: ...
    def keep_flow(self) -> None: ...
