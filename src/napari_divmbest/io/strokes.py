"""Turning a paint program's picture of coloured strokes into classes.

Soft brushes and JPEG blend a pen's colour with the ground, which changes its strength but hardly
its hue. So pens are told apart by hue, and by shade only where a stroke has a flat interior.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_PENS = 64
_SAME_COLOUR = 40  # largest difference in any of red, green and blue
_SAME_HUE = np.radians(22)
_FAINTEST = 32
_JPEG_NOISE = 10
_JPEG_BLOCK = 16  # pixels, over which a stroke leaves faint echoes
_MOST_LOST = 0.1
_SMALLEST_DOT = 3  # pixels

Colours = NDArray[np.int64]


def decode_strokes(rgba: NDArray[np.uint8], is_lossy: bool) -> tuple[NDArray[np.uint8], list[str]]:
    """Classes 1, 2, ... in the order of the rainbow, greys last, and each one's colour."""
    rgba = _with_erasures_filled(rgba)
    codes = _pack(rgba)
    strength = _ink_strength(rgba)
    inked, nearby = strength > 0, _largest_nearby(strength, 3)
    is_crest = inked & (strength == nearby)
    used = np.unique(codes[inked])
    if len(used) <= _MOST_PENS and _are_distinct(used) and np.isin(used, codes[is_crest]).all():
        pens = _in_rainbow_order(_unpack(used))
        is_clear_ground = rgba[..., 3].min() == 0
        labels = _nearest_pens(codes, inked & (strength >= nearby // 2 * is_clear_ground), pens)
    else:
        marked = strength >= np.maximum(_largest_nearby(strength, 9) // 2, _FAINTEST)
        marked &= strength >= _largest_nearby(strength, 2 * _JPEG_BLOCK + 1) // 3
        is_flat = _largest_nearby(codes, 3) == ~_largest_nearby(~codes, 3)
        pens = _in_rainbow_order(_find_pens(codes[marked & is_flat], codes[marked & is_crest]))
        if (_share_hue(pens, pens).sum(axis=1) > 1).any():  # A dark pen's rim is a pale pen.
            marked &= is_flat | is_crest
        labels, pens = _without_blends(codes, marked, pens, is_lossy)
        if is_lossy:
            labels = _thick_parts(labels, marked)
    return labels, [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in pens]


def has_soft_edges(greys: NDArray[np.uint8]) -> bool:
    """Whether many values are found only on the flanks of brighter ones, or all are in use."""
    crests = np.unique(greys[greys == _largest_nearby(greys, 3)])
    return len(crests) < 0.9 * len(np.unique(greys)) or len(crests) > 2 * _MOST_PENS


def _without_blends(
    codes: NDArray[Any], marked: NDArray[Any], pens: Colours, is_lossy: bool
) -> tuple[NDArray[np.uint8], Colours]:
    """Labels and pens, less the colours that are found mostly right beside others.

    Those arise where two strokes meet, or where compression shifts a stroke's hue.
    """
    while True:
        labels = _nearest_pens(codes, marked, pens, _SAME_HUE * (1 + is_lossy))
        is_alone = _largest_nearby(labels, 5) == -_largest_nearby(-labels, 5)
        alone, painted = (
            np.bincount(labels[part], minlength=len(pens) + 1)[1:]
            for part in (marked & is_alone, marked)
        )
        is_blend = alone < np.maximum(painted * is_lossy // 2, _SMALLEST_DOT)
        if not is_blend.any():
            return labels, pens
        pens = np.delete(pens, np.where(is_blend, painted, np.inf).argmin(), axis=0)


def _thick_parts(labels: NDArray[np.uint8], marked: NDArray[Any]) -> NDArray[np.uint8]:
    """Lossy formats store colour at half the resolution, which leaves thin strokes none."""
    inside = labels * (_largest_nearby(labels, 3) == ~_largest_nearby(~labels, 3))
    thick: NDArray[np.uint8] = labels * (labels == _largest_nearby(inside, 3))
    lost = np.count_nonzero(marked[_largest_nearby(thick, _JPEG_BLOCK // 2 + 1) == 0])
    is_a_pen_lost = len(np.unique(thick[thick > 0])) < labels.max()
    if is_a_pen_lost or lost > _MOST_LOST * np.count_nonzero(thick):
        raise ValueError(
            "its lossy compression has blurred the strokes' colours. Save them as PNG, "
            "or paint with a wider brush."
        )
    return thick


def _with_erasures_filled(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """On a mostly white or black canvas, what an eraser made transparent is ground too."""
    if rgba[..., 3].min() == 0:
        is_solid = rgba[..., 3] == 255
        solid = _pack(rgba[is_solid])
        for ground in (0xFFFFFF, 0):
            if np.count_nonzero(solid == ground) > is_solid.size / 2:
                blank = np.array([ground & 255] * 3 + [255], np.uint8)
                return np.where(is_solid[..., None], rgba, blank)
    return rgba


def _ink_strength(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """How far each pixel is from the ground, which is transparent, white, black or most of it."""
    if rgba[..., 3].min() == 0:
        return rgba[..., 3]
    colours, counts = _commonest_first(_pack(rgba).ravel()[:: rgba.size // 400_000 | 1])
    is_blank = (colours.min(axis=1) >= 250) | (colours.max(axis=1) <= 5)
    best = (counts * np.where(is_blank, 5, 1)).argmax()
    ground = colours[best]
    share = counts[_distances(colours, ground[None])[:, 0] <= _JPEG_NOISE].sum() / counts.sum()
    has_few_colours = len(colours) <= _MOST_PENS
    if share < (0.1 if is_blank[best] and has_few_colours else 0.5):
        if has_few_colours:  # Every pixel is painted.
            return np.full(rgba.shape[:-1], 255, np.uint8)
        raise ValueError(
            "it has no blank ground. Paint on an empty layer and save that layer alone, "
            "without the image under it. (Scribbles come after the image.)"
        )
    strength = np.zeros(rgba.shape[:-1], np.uint8)
    for channel, level in enumerate(ground.tolist()):
        plane = rgba[..., channel]
        np.maximum(strength, np.maximum(plane, level) - np.minimum(plane, level), out=strength)
    return strength


def _find_pens(flat: NDArray[Any], crests: NDArray[Any]) -> Colours:
    pens = np.empty((0, 3), np.int64)
    for colour in _commonest_first(flat)[0]:
        if not (_distances(colour[None], pens) <= _SAME_COLOUR).any():
            pens = np.vstack([pens, colour])
        if len(pens) > _MOST_PENS:
            raise ValueError(f"it has more than {_MOST_PENS} colours. Paint with a few plain ones.")
    colours, _ = _commonest_first(crests)
    while len(colours := colours[~_share_hue(colours, pens).any(axis=1)]):
        pens = np.vstack([pens, colours[0]])
    return pens


def _nearest_pens(
    codes: NDArray[Any], marked: NDArray[Any], pens: Colours, angle: float = _SAME_HUE
) -> NDArray[np.uint8]:
    labels = np.zeros(codes.shape, np.uint8)
    if len(pens):
        found, inverse = np.unique(codes[marked], return_inverse=True)
        colours = _unpack(found)
        distances = np.where(_share_hue(colours, pens, angle), _distances(colours, pens), np.inf)
        nearest = np.where(np.isfinite(distances.min(axis=1)), distances.argmin(axis=1) + 1, 0)
        labels[marked] = nearest[inverse]
    return labels


def _pack(rgba: NDArray[np.uint8]) -> NDArray[Any]:
    return np.asarray(np.ascontiguousarray(rgba).view("<u4")[..., 0] & 0xFFFFFF)


def _largest_nearby(values: NDArray[Any], size: int) -> NDArray[Any]:
    """The maximum in a square of that odd size. For small ones, shifts beat a filter tenfold."""
    if size > 3:
        from scipy import ndimage

        return np.asarray(ndimage.maximum_filter(values, size, axes=(-2, -1)))
    for axis in (-2, -1):
        before, values = np.moveaxis(values, axis, 0), values.copy()
        after = np.moveaxis(values, axis, 0)
        np.maximum(after[1:], before[:-1], out=after[1:])
        np.maximum(after[:-1], before[1:], out=after[:-1])
    return values


def _unpack(codes: NDArray[Any]) -> Colours:
    return np.asarray(codes[:, None] >> np.array([0, 8, 16]) & 255, np.int64)


def _commonest_first(codes: NDArray[Any]) -> tuple[Colours, NDArray[Any]]:
    found, counts = np.unique(codes, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return _unpack(found[order]), counts[order]


def _distances(colours: Colours, pens: Colours) -> NDArray[Any]:
    return np.asarray(np.abs(colours[:, None] - pens[None]).max(axis=2))


def _are_distinct(codes: NDArray[Any]) -> bool:
    colours = _unpack(codes)
    return int((_distances(colours, colours) <= _SAME_COLOUR // 2).sum()) == len(colours)


def _hues(colours: Colours) -> NDArray[np.float64]:
    """The angle from red, or NaN for a grey."""
    red, green, blue = colours.T
    angles = np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue)
    return np.where(np.ptp(colours, axis=1) < _FAINTEST, np.nan, angles)


def _share_hue(colours: Colours, pens: Colours, angle: float = _SAME_HUE) -> NDArray[np.bool_]:
    first, second = _hues(colours)[:, None], _hues(pens)[None]
    return np.asarray(
        (np.cos(first - second) >= np.cos(angle)) | (np.isnan(first) & np.isnan(second))
    )


def _in_rainbow_order(pens: Colours) -> Colours:
    hues = (_hues(pens) + _SAME_HUE) % (2 * np.pi)  # Crimson is still red, and first.
    return pens[np.lexsort((pens.sum(axis=1), hues))]


def shared_pens(colours: Sequence[str]) -> dict[str, int]:
    """For the colours of several files' strokes, the classes that one file of them all would have.

    >>> shared_pens(["#0000ff", "#ff0000", "#0303fa"])
    {'#0000ff': 2, '#ff0000': 1, '#0303fa': 2}
    """
    used = np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.int64)
    is_first = ~np.tril(_distances(used, used) <= _SAME_COLOUR // 2, -1).any(axis=1)
    nearest = _distances(used, _in_rainbow_order(used[is_first])).argmin(axis=1)
    return dict(zip(colours, (nearest + 1).tolist(), strict=True))
