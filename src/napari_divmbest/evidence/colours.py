"""Pixel values freed of their dtype, range and redundant channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Floats, for_chunks, spread_indices

_LEVELS = 4096  # Rounding to these hides the rounding errors of a rescaled copy of an image.
_FARTHEST = 16  # Outliers are clipped at this many times the usual range.
_MOST_COMPONENTS = 8


@dataclass(frozen=True)
class ColourSpace:
    """Each channel's usual range, and the principal axes of the colours within it."""

    low: Array  # (channels,)
    span: Array  # (channels,), 0 for a channel that says nothing
    axes: Array  # (components, channels that say something)
    padding: Array  # (channels,), a value far from the range that fills a border, or else NaN

    @classmethod
    def fit(cls, image: Array) -> "ColourSpace":
        """`image` is (channels, *shape)."""
        where = np.unravel_index(spread_indices(image[0].size, 20_000), image.shape[1:])
        low, span = np.zeros((2, len(image)))
        padding = np.full(len(image), np.nan)
        kept: list[int] = []
        rows: list[Array] = []
        for index, channel in enumerate(image):
            sample = channel[where].astype(np.float64)
            padding[index] = _padding(sample, channel)
            bottom, top = _usual_range(sample[sample != padding[index]], channel)
            if top == bottom:
                continue
            row = _levels(sample, bottom, top - bottom, padding[index])
            if not any(
                np.array_equal(row, other, equal_nan=True)
                and np.array_equal(channel, image[earlier], equal_nan=True)
                for earlier, other in zip(kept, rows, strict=True)
            ):
                low[index], span[index] = bottom, top - bottom
                kept.append(index)
                rows.append(row)
        if len(rows) < 2:
            return cls(low, span, np.ones((1, len(rows)), np.float32), padding)
        centred = np.nan_to_num(np.array(rows, np.float64) - 0.5)
        centred -= centred.mean(axis=1, keepdims=True)
        axes = np.linalg.eigh(np.einsum("in,jn", centred, centred))[1].T[::-1][:_MOST_COMPONENTS]
        axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1) / np.sqrt(len(rows))
        return cls(low, span, axes.astype(np.float32), padding)

    def covering(self, image: Array, painted: Sequence[Array]) -> "ColourSpace":
        """Widened where two classes' `painted` pixels lie beyond the same end of a usual range.

        Objects too rare to count in that range would otherwise be clipped to one value.
        """
        low, span = self.low.copy(), self.span.copy()
        for index in np.flatnonzero(self.span):
            samples = (image[index][np.unravel_index(at, image.shape[1:])] for at in painted)
            known = [np.sort(values[has_value(values)]) for values in samples]
            ends = [one[[len(one) // 20, -1 - len(one) // 20]] for one in known if len(one)]
            levels = (np.reshape(ends, (-1, 2)) - low[index]) / span[index]
            # In powers of two, so that a further stroke seldom has the image described again.
            below, above = (
                2 ** np.ceil(np.log2(reach.max())) - 1 if np.count_nonzero(reach > 1.5) > 1 else 0
                for reach in (1 - levels[:, 0], levels[:, 1])
            )
            low[index] -= below * span[index]
            span[index] *= 1 + below + above
        return self if np.array_equal(span, self.span) else replace(self, low=low, span=span)

    def shifted(self, image: Array, gains: Array, offsets: Array) -> "ColourSpace":
        """For an image whose values, in each channel that says something, have changed so."""
        low, span, padding = self.low.copy(), self.span.copy(), self.padding.copy()
        live = span != 0
        low[live], span[live] = low[live] * gains + offsets, span[live] * gains
        if not np.isnan(padding).all():
            padding = np.where(np.isnan(padding), np.nan, ColourSpace.fit(image).padding)
        return replace(self, low=low, span=span, padding=padding)

    def drifted(self, drift: float) -> "ColourSpace":
        """Reading an image as if its brightness and its stain were a little off, by 1 or so."""
        tint = 1 + 0.5 * np.cos(2.1 * np.arange(len(self.low))) * (len(self.low) > 1)
        low = self.low + 0.12 * drift * tint * self.span
        return replace(self, low=low, span=self.span * 2 ** (-0.15 * drift))

    def __call__(self, image: Array) -> tuple[Floats, Array | None]:
        """Colours (components, *shape), and which pixels have no value, if any.

        Such pixels take the colour of the nearest that has one, so that filters see no edge.
        """
        shape = image.shape[1:]
        colours = np.zeros((len(self.axes), image[0].size), np.float32)
        values = {index: image[index].reshape(-1) for index in np.flatnonzero(self.span)}

        def convert(run: slice) -> None:
            for index, weights in zip(values, self.axes.T, strict=True):
                levels = _levels(
                    values[index][run], self.low[index], self.span[index], self.padding[index]
                )
                colours[:, run] += weights[:, None] * levels

        for_chunks(convert, colours.shape[1])
        colours = colours.reshape(-1, *shape)
        missing = np.isnan(colours[0])
        if not missing.any():
            return colours, None
        if missing.all():
            return np.zeros_like(colours), missing
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
        colours[:, missing] = colours[(slice(None), *nearest[:, missing])]
        return colours, missing

    def as_rgb(self, colours: Floats) -> Floats:
        """Three channels as they were, in 0..1; any other number as the grey of their main axis."""
        if self.axes.shape != (3, 3):
            return np.clip(colours[:1], 0, 1).repeat(3, axis=0)
        rgb: Floats = np.einsum("ci,c...->i...", 3 * self.axes, colours)
        return np.clip(rgb, 0, 1, out=rgb)


def has_value(values: Array) -> Array:
    """Not NaN, not infinite, and not the largest float32, with which some files fill gaps."""
    valid: Array = np.isfinite(values)
    if values.dtype.kind == "f" and values.itemsize >= 4:
        valid &= (np.abs(values) < 3.39e38) | (np.abs(values) > np.finfo(np.float32).max)
    return valid


def _padding(sample: Array, channel: Array) -> float:
    """What registration or stitching filled a border with, if it would swamp the real range."""
    finite = sample[has_value(sample)]
    for value in (finite.min(), finite.max()) if finite.size else ():
        rest = finite[finite != value]
        if 2 * len(rest) > len(finite) and np.abs(rest - value).min() > np.ptp(rest) > 0:
            faces = (channel.take(end, axis) for axis in range(channel.ndim) for end in (0, -1))
            if any(np.mean(face == value) >= 0.5 for face in faces):
                return float(value)
    return np.nan


def _usual_range(sample: Array, channel: Array) -> tuple[float, float]:
    """Leave out hot pixels, unless they are all that the channel has."""
    finite = np.sort(sample[has_value(sample)])
    tail = len(finite) // 1000
    if len(finite) and finite[tail] < finite[-1 - tail]:
        return finite[tail], finite[-1 - tail]
    finite = channel[has_value(channel)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def _levels(values: Array, low: float, span: float, padding: float) -> Floats:
    """Values with the usual range at 0..1, and NaN for those that are missing."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = np.subtract(values, low, dtype=np.float64)
        scaled *= _LEVELS / span
    np.clip(scaled, -_FARTHEST * _LEVELS, _FARTHEST * _LEVELS, out=scaled)
    levels: Floats = np.rint(scaled, out=scaled).astype(np.float32)
    levels /= _LEVELS
    if not np.isnan(padding):
        levels[values == padding] = -0.25 if padding < low else 1.25
    if values.dtype.kind == "f":
        levels[~has_value(values)] = np.nan
    return levels
