"""Reading scribbles, however a program saved them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..outputs import StrPath
from ..segmentation.stack import load
from .images import read_stored, upright

_DARKEST_PAINT = 32  # Colours that all stay below this are class numbers.
_MOST_GREY_CLASSES = 8
_LOSSY = (".jpg", ".jpeg", ".webp")
_GROUND_NOTE = (
    "Most of the scribbles are {} ({}), which was taken as unmarked. "
    "If it is a class, give it another value or save 16 bits."
)


@dataclass(frozen=True)
class Scribbles:
    """Class numbers, 0 where unmarked. Class i + 1 was painted in `colours[i]`, if any."""

    labels: Any
    colours: Sequence[str] = ()
    notes: Sequence[str] = ()


def read_scribbles(path: StrPath, like: Sequence[int] = ()) -> Scribbles:
    """Read a label image, a palette image, or coloured strokes on a blank or clear ground.

    Of a pyramid, the level is read that is as high and wide as the shape `like`, or else the first.
    """
    stored = upright(read_stored(path))
    matching = (level for level in stored.levels if level.shape[-2:] == tuple(like[-2:]))
    pixels = next(matching, stored.levels[0])
    suffix = Path(path).suffix.lower()
    try:
        if stored.palette is not None:
            return _from_palette(load(pixels), stored.palette)
        if (stored.rgb or stored.has_alpha) and stored.axes.endswith("C"):
            return _from_colours(load(pixels), stored.has_alpha, suffix in _LOSSY)
        if suffix in _LOSSY:
            raise ValueError("lossy compression changes the values of classes. Save them as PNG.")
        return _from_greys(pixels) if pixels.ndim == 2 else Scribbles(pixels)
    except ValueError as error:
        raise ValueError(f"Cannot use {path} as scribbles: {error}") from error


def _painted(rgba: NDArray[np.uint8], is_lossy: bool = False) -> Scribbles:
    from .strokes import decode_strokes

    return Scribbles(*decode_strokes(rgba, is_lossy))


def _from_palette(indices: NDArray[Any], palette: NDArray[np.uint8]) -> Scribbles:
    """The indices are the classes if index 0 is the ground and no other shade blends into it."""
    counts = np.bincount(indices.ravel(), minlength=len(palette))
    used = palette[counts > 0]
    is_ramp = (used[:, :3] == np.flatnonzero(counts)[:, None]).all() and used[:, 3].all()
    if is_ramp:
        return _from_greys(indices)
    if len(np.unique(used, axis=0)) < len(used) and counts[0] == counts.max():
        return Scribbles(indices)  # The colours do not tell the classes apart.
    painted = _painted(palette.take(indices, axis=0))
    has_own_numbers = len(painted.colours) == len(used) - bool(counts[0])
    if has_own_numbers and np.array_equal(painted.labels == 0, indices == 0):
        return Scribbles(indices)
    return painted


def _from_colours(pixels: NDArray[Any], has_alpha: bool, is_lossy: bool) -> Scribbles:
    colours = pixels[..., :-1] if has_alpha else pixels[..., :3]
    is_opaque = not has_alpha or pixels[..., -1].min() > 0
    first, *others = np.moveaxis(colours, -1, 0)
    is_grey = not is_lossy and all(np.array_equal(first, other) for other in others)
    if is_grey and (is_opaque or 0 < colours.max() < _DARKEST_PAINT):
        visible = colours[..., 0] * (pixels[..., -1] > 0) if has_alpha else colours[..., 0]
        if is_opaque or np.array_equal(visible > 0, pixels[..., -1] > 0):
            return _from_greys(visible)
    if pixels.max() < _DARKEST_PAINT and pixels.dtype.kind != "f" and not is_lossy:
        return Scribbles(pixels)  # A volume three or four pixels wide, stored as colours.
    if has_alpha and pixels.shape[-1] == 4 and pixels.dtype == np.uint8:
        return _painted(pixels, is_lossy)
    rgba = np.full((*pixels.shape[:-1], 4), 255, np.uint8)
    rgba[..., :3] = _eight_bits(colours)
    if has_alpha:
        rgba[..., 3] = _eight_bits(pixels[..., -1])
    return _painted(rgba, is_lossy)


def _from_greys(pixels: Any) -> Scribbles:
    """The values are the classes, unless the ground is white or the strokes have soft edges."""
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * np.uint8(255)
    if pixels.dtype != np.uint8 or not isinstance(pixels, np.ndarray):
        return Scribbles(pixels)
    counts = np.bincount(pixels[pixels > 0], minlength=256)
    counts[0] = pixels.size - counts.sum()
    is_on_white = counts[255] > pixels.size / 2
    if is_on_white and not counts[0] and not counts[_DARKEST_PAINT:255].any():
        return Scribbles(
            np.where(pixels == 255, 0, pixels), notes=[_GROUND_NOTE.format("white", 255)]
        )
    grey = int(counts.argmax())
    is_trimap = np.flatnonzero(counts).tolist() == [0, grey, 255] and 64 <= grey < 192
    if is_trimap and counts[grey] > pixels.size / 2:
        labels = (pixels == 0) + np.uint8(2) * (pixels == 255)
        return Scribbles(labels, ("#000000", "#ffffff"), [_GROUND_NOTE.format("grey", grey)])
    is_soft = False
    if np.count_nonzero(counts) > _MOST_GREY_CLASSES and counts[64:255].any():
        from .strokes import has_soft_edges

        is_soft = has_soft_edges(pixels)
    if is_on_white or is_soft:
        painted = _painted(np.stack([pixels] * 3 + [np.full_like(pixels, 255)], axis=-1))
        return replace(painted, notes=[_GROUND_NOTE.format("white", 255)] if is_on_white else ())
    return Scribbles(pixels)


def _eight_bits(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return np.asarray(np.clip(values * (255 if values.max() <= 1 else 1), 0, 255))
    return values >> 8 if values.max() > 255 else values
