from collections.abc import Callable

from ..energy.costs import Array
from .network import Network

def cut(
    network: Network,
    side: Array,
    sweeps: int,
    poll: Callable[[], None],
    strips: int = 1,
    strip: int = 0,
) -> None: ...
