"""Carrying strokes from the time points that have them to all the others.

Each short piece of a stroke moves with the image around it. Where it no longer lies on what it was
painted on, it marks nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from threading import Event

import numpy as np
from scipy import fft, ndimage

from ..arrays import Array, Floats
from ..cancellation import check_cancelled
from .marks import Marks
from .stack import Stack, load

# In pixels of the finest side, for 2D and 3D.
_PIECE = 32
_MARGIN = {2: 16, 3: 8}  # of the image around a piece, which is looked for in the next frame
_FARTHEST_STEP = {2: 24, 3: 12}
_MOST_MOVING = 400  # pieces. Those of denser strokes beyond these stay in place.
_MOST_READ_WHOLE = 2**26
_ORIGINAL_SHARE = 0.6  # of a piece's template. The rest is its last sighting, for slow changes.


@dataclass(frozen=True, eq=False)
class _Piece:
    value: int
    pixels: Array  # (axes, n), in its patch of the image
    weights: Floats  # how much each pixel of the patch counts
    home: Array  # the patch's corner where it was painted
    original: Floats  # (channels, *patch)
    corner: Array
    template: Floats


def follow(image: Stack, marks: Marks, cancel: Event | None = None) -> dict[int, Marks]:
    """The marks of each time point that has any: its own, over those carried from the others."""
    own, count, shape = marks.by_time(image), image.length("T"), image.space_shape
    if count == 1 or not own:
        return own
    steps = np.divide(image.spacing or [1] * len(shape), min(image.spacing or [1]))
    painted = {t: list(_pieces(_frame(image, t), own[t], steps)) for t in own}
    tolerance = _tolerance([piece for pieces in painted.values() for piece in pieces])
    found = defaultdict(list)
    for times in range(min(own), count), range(max(own), -1, -1):
        carried: list[_Piece] = []
        for time in times:
            frame = _frame(image, time) if carried else image
            for index, piece in enumerate(carried):
                check_cancelled(cancel)
                reach = np.ceil(_FARTHEST_STEP[len(shape)] / steps) * (index < _MOST_MOVING)
                carried[index], places = _moved(piece, frame, reach.astype(int), tolerance)
                found[time].append((places, piece.value))
            carried = painted.get(time, []) + carried
    for time, pieces in painted.items():
        found[time] += [(one.pixels + one.home[:, None], one.value) for one in pieces]
    joined = {time: _joined(found[time], shape, marks.values.dtype) for time in sorted(found)}
    return {time: one for time, one in joined.items() if len(one.values)}


def _frame(image: Stack, time: int) -> Stack:
    frame = image.take("T", time)
    is_small = np.prod(frame.shape) <= _MOST_READ_WHOLE
    return replace(frame, levels=[load(frame.pixels)]) if is_small else frame


def _patch(frame: Stack, corner: Array, size: Sequence[int] | Array) -> Floats:
    """(channels, *size). The image's border is repeated beyond it."""
    sides = zip(corner, size, frame.space_shape, strict=True)
    places = [np.clip(np.arange(at, at + n), 0, length - 1) for at, n, length in sides]
    pixels = frame.crop(tuple(slice(along[0], along[-1] + 1) for along in places)).read()
    patch = np.moveaxis(pixels[np.ix_(*(along - along[0] for along in places))], -1, 0)
    return np.nan_to_num(patch.astype(np.float32), posinf=0, neginf=0).clip(-1e15, 1e15)


def _pieces(frame: Stack, marks: Marks, steps: Array) -> Iterator[_Piece]:
    """The connected parts of each class's strokes, cut by a grid."""
    shape = frame.space_shape
    side = np.ceil(_PIECE / steps).astype(int)
    margin = np.ceil(_MARGIN[len(shape)] / steps).astype(int)
    for start in np.unique(marks.on_grid(shape).T // side, axis=0) * side:
        cell = marks.dense(shape, tuple(map(slice, start, np.minimum(start + side, shape))))
        for value in np.unique(cell[cell != 0]).tolist():
            parts, _ = ndimage.label(cell == value, np.ones((3,) * len(shape)))
            for number, box in enumerate(ndimage.find_objects(parts), 1):
                stroke = np.pad(parts[box] == number, np.transpose([margin, margin]))
                away = ndimage.distance_transform_edt(~stroke, steps) / _MARGIN[len(shape)]
                weights = np.exp(-2.5 * away, dtype=np.float32)
                home = start + [along.start for along in box] - margin
                patch = _patch(frame, home, stroke.shape)
                pixels = np.array(stroke.nonzero())
                yield _Piece(value, pixels, weights / weights.sum(), home, patch, home, patch)


def _under(piece: _Piece, patch: Floats) -> Floats:
    """The patch's values at the piece's pixels, without their noise: (channels, n)."""
    values: Floats = ndimage.gaussian_filter(patch, 1, axes=(-2, -1))[:, *piece.pixels]
    return values


def _tolerance(pieces: Sequence[_Piece]) -> dict[int, float]:
    """For each class, how much a painted pixel may change: halfway to the next class, or more."""
    samples = defaultdict(list)
    for piece in pieces:
        samples[piece.value].append(_under(piece, piece.original))
    colours = {value: np.concatenate(parts, axis=1) for value, parts in samples.items()}
    means = np.array([values.mean(axis=1) for values in colours.values()])
    tolerances = {}
    for (value, values), mean in zip(colours.items(), means, strict=True):
        gaps = np.sort(np.linalg.norm(means - mean, axis=1))[:2]
        tolerances[value] = float(max(gaps[-1] / 2, np.linalg.norm(values.std(axis=1))))
    return tolerances


def _moved(
    piece: _Piece, frame: Stack, reach: Array, tolerances: dict[int, float]
) -> tuple[_Piece, Array]:
    """The piece in another frame, and the places that it marks there."""
    size, tolerance = piece.weights.shape, tolerances[piece.value]
    if np.array_equal(_patch(frame, piece.home, size), piece.original):
        at_home = replace(piece, corner=piece.home, template=piece.original)
        return at_home, piece.pixels + piece.home[:, None]
    around = _patch(frame, piece.corner - reach, size + 2 * reach)
    offsets = np.indices(2 * reach + 1).T - reach
    distances = np.square(offsets / np.maximum(reach, 1)).sum(axis=-1).T
    # Among equally good places, such as two look-alikes, the nearest wins.
    costs = (_mismatches(piece, around, 2 * reach + 1) + 0.01 * tolerance**2) * (1 + distances)
    best = np.array(np.unravel_index(costs.argmin(), costs.shape))
    patch, corner = around[:, *map(slice, best, best + size)], piece.corner - reach + best
    places = piece.pixels + corner[:, None]
    holds = np.linalg.norm(_under(piece, patch - piece.template), axis=0) <= tolerance
    holds &= ((places.T >= 0) & (frame.space_shape > places.T)).all(axis=1)
    if holds.mean() < 0.5:  # It waits where it was last seen.
        return piece, places[:, :0]
    template = _ORIGINAL_SHARE * piece.original + (1 - _ORIGINAL_SHARE) * patch
    return replace(piece, corner=corner, template=template), places[:, holds]


def _mismatches(piece: _Piece, around: Floats, shape: Array) -> Array:
    """The weighted mean squared difference from the template, at each place in `around`."""
    size = [fft.next_fast_len(length, real=True) for length in around.shape[1:]]
    level = piece.template.mean(axis=tuple(range(1, around.ndim)), keepdims=True)
    around, template = around - level, piece.template - level  # for the precision of the sums

    def correlated(image: Array, kernel: Array) -> Array:
        product: Array = fft.rfftn(image, size) * fft.rfftn(kernel, size).conj()
        return product

    spectrum = correlated(np.square(around).sum(axis=0), piece.weights)
    spectrum -= 2 * correlated(around, piece.weights * template).sum(axis=0)
    sums = fft.irfftn(spectrum, size)[tuple(map(slice, shape))]
    mismatches: Array = np.maximum(sums + (piece.weights * np.square(template)).sum(), 0)
    return mismatches


def _joined(parts: Sequence[tuple[Array, int]], shape: tuple[int, ...], dtype: np.dtype) -> Marks:
    """Where parts meet, the later one wins."""
    places = np.concatenate([np.ravel_multi_index(tuple(at), shape) for at, _ in parts])[::-1]
    values = np.concatenate([np.full(at.shape[1], value, dtype) for at, value in parts])[::-1]
    places, first = np.unique(places, return_index=True)
    return Marks(shape, np.array(np.unravel_index(places, shape), np.int32), values[first])
