"""Running minimum cuts on one network: threads, cancelling, and flow kept between cuts."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np

from .._ext import maxflow
from .._ext.network import Network
from ..cancellation import check_cancelled
from ..energy.costs import Array
from ..energy.neighbours import Neighbours
from ..reuse import allocate
from ..threads import parallel_map, thread_count

SWEEPS = 4  # of diffusion, for a network whose costs are new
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
        self._bytes = 0

    def flow(self, key: Hashable, size: int, dtype: np.dtype[Any]) -> tuple[Array | None, bool]:
        """The flow kept under `key` (None if there is no room), and whether it is new."""
        kept = self._flows.get(key)
        if kept is not None:
            if kept.size == size and kept.dtype == dtype:
                return kept, False
            self._bytes -= self._flows.pop(key).nbytes
        if self._bytes + size * dtype.itemsize > _MOST_KEPT_BYTES:
            return None, True
        kept = self._flows[key] = np.zeros(size, dtype)
        self._bytes += kept.nbytes
        return kept, True


class Cutter:
    """A network of an energy's shape, which can be loaded and cut again and again."""

    def __init__(
        self,
        neighbours: Neighbours,
        dtype: np.dtype[Any],
        cancel: Event | None = None,
        warm: WarmStart | None = None,
    ) -> None:
        self._nodes = nodes = neighbours.nodes
        self._edges = neighbours.edge_count
        self.cancel, self.warm, self._dtype = cancel, warm, dtype
        self.poll = partial(check_cancelled, cancel)
        self._threads = self._strips = 1
        if nodes >= 2 * _NODES_PER_STRIP and (margin := neighbours.margin):
            self._threads = min(thread_count(), nodes // max(_NODES_PER_STRIP, 4 * margin)) or 1
            if self._threads > 1:
                roomy = nodes // max(_NODES_PER_STRIP, _THICKNESS * margin)
                self._strips = max(self._threads, min(roomy, _STRIPS_PER_THREAD * self._threads))
        self.network = Network(neighbours, dtype, self._strips, allocate)

    def solve(self, load: Callable[..., None], *terms: object, key: Hashable = None) -> Array:
        """Load the network and cut it, starting from the flow last found under `key`.

        `load` is called with (network, start, stop, *terms), as those of `_ext.loading` are.
        """
        if self.warm is None:
            return self.solve_cold(load, *terms)
        flow, is_cold = self.warm.flow(key, self._edges, self._dtype)
        self._load(flow, load, terms)
        side = self.cut(SWEEPS if is_cold else 0)
        if flow is not None:
            self.network.keep_flow()
        return side

    def solve_cold(self, load: Callable[..., None], *terms: object) -> Array:
        """As `solve`, from no flow and keeping none."""
        self._load(None, load, terms)
        return self.cut(SWEEPS)

    def _load(
        self, flow: Array | None, load: Callable[..., None], terms: tuple[object, ...]
    ) -> None:
        network = self.network
        network.begin(flow)
        if self._threads == 1:
            load(network, 0, self._nodes, *terms)
        else:
            # Loading a block touches its neighbours' excess, so neighbours take turns.
            blocks = self._parts(2 * self._threads)
            for turn in blocks[::2], blocks[1::2]:
                parallel_map(lambda block: load(network, *block, *terms), turn)

    def in_parts(self, kernel: Callable[..., None], *terms: object) -> None:
        """Call it like a loader, on each thread's share of the nodes at once."""
        if self._threads == 1:
            kernel(self.network, 0, self._nodes, *terms)
        else:
            parallel_map(
                lambda part: kernel(self.network, *part, *terms), self._parts(self._threads)
            )

    def _parts(self, count: int) -> list[tuple[int, int]]:
        return list(pairwise(self._nodes * i // count for i in range(count + 1)))

    def cut(self, sweeps: int) -> Array:
        """Cut the network as it stands, after `sweeps` of diffusion.

        The result is 1 on the sink side, which is as small as a minimum cut allows.
        """
        self.poll()
        side = np.empty(self._nodes, np.uint8)
        if self._strips > 1:
            cut_strip = partial(maxflow.cut, self.network, side, sweeps, self.poll, self._strips)
            parallel_map(cut_strip, range(self._strips))
            sweeps = 0
        maxflow.cut(self.network, side, sweeps, self.poll)
        return side
