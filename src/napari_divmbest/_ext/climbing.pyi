from ..energy.costs import Array
from .network import Network

def halve(
    network: Network, start: int, stop: int, rank: Array, side: Array, stride: int, slopes: Array
) -> None: ...
