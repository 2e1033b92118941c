from collections.abc import Callable

from ..energy.costs import Array
from .network import Network

def cut(
    network: Network,
    excess: Array,
    side: Array,
    scratch: Array,
    start: int,
    stop: int,
    sweeps: int,
    poll: Callable[[], None],
) -> None: ...
