"""Running minimum cuts on one network: threads, cancelling, and flow kept between cuts."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import pairwise
from threading import Event
from typing import Any, cast

import numpy as np

from .._ext import maxflow
from .._ext.network import Network
from ..cancellation import check_cancelled
from ..energy.costs import Array
from ..energy.neighbours import Graph, Grid, Neighbours
from ..memory import require_memory
from ..threads import parallel_map, thread_count

Loader = Callable[[Network, Array, Array | None, int, int], None]
"""Called with (network, excess, flow, start, stop), as the functions of `_ext.loading` are."""

COLD_SWEEPS = 4
WARM_SWEEPS = 0
_NODES_PER_STRIP = 2**14
_STRIPS_PER_THREAD = 2  # so that a busy part of the image does not leave a thread idle
_THICKNESS = 32  # rows or slices, below which more strips leave too much to their seams
_MOST_KEPT_BYTES = 2**30


class WarmStart:
    """Flow kept from one solve for the next, which is then quicker if the energy is similar.

    The answer never depends on it. One solve at a time may use it.
    """

    def __init__(self) -> None:
        self._flows: dict[Hashable, Array] = {}

    def flow(self, key: Hashable, like: Array) -> tuple[Array | None, bool]:
        """The flow kept under `key` (None if there is no room), and whether it is new."""
        kept = self._flows.get(key)
        if kept is not None and (kept.size, kept.dtype) == (like.size, like.dtype):
            return kept, False
        self._flows.pop(key, None)
        if like.nbytes + sum(flow.nbytes for flow in self._flows.values()) > _MOST_KEPT_BYTES:
            return None, True
        self._flows[key] = np.zeros(like.size, like.dtype)
        return self._flows[key], True


class Cutter:
    """A network of an energy's shape, which can be loaded and cut again and again."""

    def __init__(
        self,
        neighbours: Neighbours,
        dtype: np.dtype[Any],
        cancel: Event | None = None,
        warm: WarmStart | None = None,
    ) -> None:
        nodes, edges = neighbours.nodes, int(np.prod(neighbours.weights_shape))
        self.warm, self.poll = warm, partial(check_cancelled, cancel)
        links = 0 if isinstance(neighbours, Grid) else 24 * edges
        require_memory((nodes + 2 * edges) * dtype.itemsize + 16 * nodes + links)
        if isinstance(neighbours, Grid):
            self.network = Network(nodes, dtype, steps=neighbours.steps)
            room = max(1, nodes // max(_NODES_PER_STRIP, 4 * self.network.margin))
            self._threads = min(thread_count(), room)
            roomy = nodes // max(_NODES_PER_STRIP, _THICKNESS * self.network.margin)
            self._strips = max(self._threads, min(roomy, _STRIPS_PER_THREAD * self._threads))
        else:
            self.network = Network(nodes, dtype, edges=cast(Graph, neighbours).edges)
            self._threads = self._strips = 1
        self._padding = 2 * self.network.margin + 1
        self._scratch = np.empty(3 * nodes + self._strips * self._padding, np.int32)
        self._nodes = nodes

    def solve(self, load: Loader, key: Hashable = None) -> Array:
        """Load the network and cut it, starting from the flow last found under `key`."""
        network = self.network
        backward = network.residual[1]
        flow, is_cold = (None, True) if self.warm is None else self.warm.flow(key, backward)
        network.excess.fill(0)
        if self._threads == 1:
            load(network, network.excess, flow, 0, self._nodes)
        else:
            # Loading a block touches its neighbours' excess, so neighbours take turns.
            blocks = self._blocks(2 * self._threads)
            for turn in blocks[::2], blocks[1::2]:
                parallel_map(lambda block: load(network, network.excess, flow, *block), turn)
        side = self.cut(COLD_SWEEPS if is_cold else WARM_SWEEPS)
        if flow is not None:
            np.add(flow.reshape(backward.shape), backward, out=flow.reshape(backward.shape))
        return side

    def cut(self, sweeps: int) -> Array:
        """Cut the network as it stands, after `sweeps` of diffusion.

        The result is 1 on the sink side, which is as small as a minimum cut allows.
        """
        self.poll()
        side = np.empty(self._nodes, np.uint8)
        cut = partial(maxflow.cut, self.network, self.network.excess, side)

        def cut_strip(numbered: tuple[int, tuple[int, int]]) -> None:
            index, (start, stop) = numbered
            cut(self._scratch[3 * start + index * self._padding :], start, stop, sweeps, self.poll)

        parallel_map(cut_strip, enumerate(self._blocks(self._strips)))
        if self._strips > 1:
            cut(self._scratch, 0, self._nodes, 0, self.poll)
        return side

    def _blocks(self, count: int) -> list[tuple[int, int]]:
        return list(pairwise(self._nodes * i // count for i in range(count + 1)))
