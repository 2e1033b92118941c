"""What the weigher makes of an overview, and the costs that follow from it at each pixel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from threading import Event

import numpy as np

from .._ext import cells
from ..arrays import Array, Floats, Window, pieces_at, widen
from ..cancellation import check_cancelled
from ..reuse import allocate
from ..threads import parallel_map
from .nats import STEPS_PER_NAT
from .overview import PLANE_UNIT, WEIGHED, Mistake, Overview
from .sheets import Sheets
from .unet import HEADS, UNet

_FINE = 128  # steps of a stored plane in one nat, one step of a cue, or a weight of one
_RUN = 2**16  # pixels
_EACH = 1 + len(WEIGHED)  # planes of a head
_FILLED = 0.3  # of a cell, for it to join its neighbours in one object
# These keep a say of their own, for images unlike any that the network learnt from. It is greater
# without strokes, where the network would take a clump of the objects for another sort of thing.
_TRUSTED, _TRUST, _TRUST_ALONE = ("colour", "detail"), 0.15, 0.4
_PLAIN = 1 / 3  # the say of the answer without deep cues, which are blind to small things
_NEVER = -8 * _FINE
TOUCHED = HEADS  # one more head: the first, without the objects that hold no stroke


@dataclass(frozen=True, eq=False)
class Weighing:
    """For each head and cell, a score and the weight of each cue's detail within the cell."""

    planes: Array  # (slices, judged classes, rows, planes, columns), as `cells.weigh` reads them
    judged: Array  # all the classes; or of two, the one that is not the outer
    merits: Floats  # as in `Verdict`
    thickness: float  # of the objects: their area over their outline
    places: tuple[Floats, ...] = ()  # along each axis, of each pixel, in cells

    def on_pixels(self, shape: Sequence[int], cell: Sequence[int]) -> "Weighing":
        return self.at(
            np.clip((np.arange(size) + 0.5) / by - 0.5, 0, (size - 1) // by)
            for size, by in zip(shape, cell, strict=True)
        )

    def at(self, places: Iterable[Array]) -> "Weighing":
        return replace(self, places=tuple(np.array(along, np.float32) for along in places))

    def part(self, window: Window) -> "Weighing":
        """No more than `window` needs."""
        places = [along[side] for along, side in zip(self.places, window, strict=True)]
        cut = [slice(int(along[0]), int(along[-1]) + 2) for along in places]
        slices, rows, columns = [slice(None), *cut][-3:]
        less = replace(self, planes=np.ascontiguousarray(self.planes[slices, :, rows, :, columns]))
        return less.at(along - side.start for along, side in zip(places, cut, strict=True))

    def costs(self, cues: Sequence[Array], heads: Sequence[int]) -> Array:
        """(heads, classes, *shape), from the costs of the cues that are `WEIGHED`."""
        count, *shape = cues[0].shape
        slices, rows, columns = [np.zeros(1, np.float32), *self.places][-3:]
        volumes = [one.reshape(count, len(slices), len(rows), -1) for one in cues]
        costs = allocate((len(heads), *volumes[0].shape), np.uint8)
        chosen = np.r_[: len(cues), *(np.arange(_EACH) + _start(head) for head in heads)]
        if not 0 <= chosen.min() <= chosen.max() < self.planes.shape[3]:
            raise ValueError(f"the network has no heads {list(heads)}")
        if self.judged.max(initial=0) >= count:
            raise ValueError("the cues were learnt for fewer classes than the network judged")
        step = max(_RUN // len(columns), 1)
        # Two classes that are both judged have twice the lead.
        gain = STEPS_PER_NAT / _FINE / min(len(self.judged), 2)

        def fill(start: tuple[int, int]) -> None:
            z, run = start[0], slice(start[1], start[1] + step)
            near, far = (self.planes[min(int(slices[z]) + k, len(self.planes) - 1)] for k in (0, 1))
            some = np.stack([one[:, z, run] for one in volumes])
            out = np.empty((len(costs), *some.shape[1:]), np.uint8)
            at = near, far, slices[z] % 1, rows[run], columns
            cells.weigh(some, self.judged, chosen, *at, 1 / _FINE, PLANE_UNIT, gain, out)
            costs[:, :, z, run] = out

        parallel_map(fill, product(range(len(slices)), range(0, len(rows), step)))
        return costs.reshape(len(heads), count, *shape)


def _start(head: int) -> int:
    """The first of a head's planes."""
    return len(WEIGHED) + head * _EACH


def weigh(
    overview: Overview,
    network: UNet,
    signatures: Floats,
    outer: int,
    cancel: Event | None,
    mistake: Mistake | None = None,
) -> Weighing:
    """With a `mistake`, the first head says what the labels that it contradicts should be."""
    count, *shape = overview.painted.shape
    classes = [mistake.judged] if mistake else [1 - outer] if count == 2 else range(count)
    judged = np.array(classes, np.intp)
    depth, height, width = [1, *shape][-3:]
    trust = 0 if mistake else _TRUST if overview.has_strokes else _TRUST_ALONE
    stored = np.empty((depth, len(judged), height, _start(TOUCHED + 1), width), np.int16)

    def judge(row: int) -> tuple[Floats, float]:
        index, own = int(judged[row]), np.moveaxis(stored[:, row], 2, 0)
        for plane, name in zip(own, WEIGHED, strict=False):
            plane[:] = _stored(overview.leads[name][index])
        sheets = Sheets.of(overview, index, outer, signatures, mistake)
        out = np.moveaxis(own[_start(0) : -_EACH], 1 + sheets.across, 0)
        shares, merits = _by_slices(network, sheets, out, cancel)
        shares = np.moveaxis(shares, 0, sheets.across)
        for k, head in product(map(WEIGHED.index, _TRUSTED), range(HEADS)):
            own[_start(head)] += (own[k] * np.float32(trust / STEPS_PER_NAT)).astype(np.int16)
            own[_start(head) + 1 + k] += round(trust * _FINE * PLANE_UNIT / STEPS_PER_NAT)
        own[-_EACH:] = own[_start(0) : _start(1)]
        if overview.has_strokes and index != outer:
            is_untouched = _untouched(shares, overview.painted[index])
            own[-_EACH:, is_untouched] = np.eye(_EACH, 1) * _NEVER
        return merits, _thickness(shares.reshape(shape), overview.spacing)

    rows = range(len(judged))
    found = map(judge, rows) if depth > 1 else parallel_map(judge, rows)
    merits, thicknesses = zip(*found, strict=True)
    return Weighing(stored, judged, np.mean(merits, axis=0), min(thicknesses))


def _by_slices(
    network: UNet, sheets: Sheets, out: Array, cancel: Event | None
) -> tuple[Floats, Floats]:
    """Fill `out` for each slice, and return the cells' shares and the merits."""
    shares = np.empty_like(sheets.plane("inside"), order="C")
    merits = np.empty((len(shares), HEADS), np.float32)

    def answer(z: int) -> Floats:
        check_cancelled(cancel)
        (weights, shares[z], merits[z]), *plain = starmap(network, sheets.views(z))
        for verdict in plain:
            weights += _PLAIN * (verdict.weights - weights)
        out[z] = _stored(np.moveaxis(weights, (0, 1), (2, 3))).reshape(out.shape[1:])
        return np.asarray(shares[z])

    sheets.show_painted(answer)
    parallel_map(answer, np.flatnonzero(~sheets.is_painted).tolist())
    return shares, np.average(merits, 0, shares.sum(axis=(1, 2)) + 1e-3)


def _untouched(shares: Floats, painted: Array) -> Array:
    """The cells that lie neither in an object with a stroke nor beside one."""
    is_filled = (shares > _FILLED) | painted
    is_touched: Array = pieces_at(is_filled, np.flatnonzero(painted)) != 0
    for axis in range(is_touched.ndim):
        widen(is_touched, axis, 1, np.logical_or)
    return ~is_touched


def _thickness(shares: Floats, spacing: Sequence[float]) -> float:
    outline = sum(np.abs(np.diff(shares, axis=k)).sum() / step for k, step in enumerate(spacing))
    return float((np.square(shares).sum() + 1e-3) / (outline + 1e-3))


def _stored(values: Array) -> Array:
    steps = np.multiply(values, _FINE, order="C")
    return np.asarray(np.rint(np.clip(steps, -32_000, 32_000, out=steps), out=steps))
