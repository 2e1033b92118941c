"""Bringing another image to the brightness of the one that was taught on.

Each channel gets the gain and the offset under which its values are likeliest as a mixture of the
taught classes' values. The classes' shares are free, so that a field with more objects, or with
none, is not taken for a brighter or a darker one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, spread_indices
from .colours import ColourSpace, has_value
from .shading import fit_shading, shading_at, unshaded

_SAMPLES, _QUANTILES = 6000, 96
# Densities are kept in bins of levels, in which the taught image's usual range is 0 to 1.
_LOWEST, _BINS_A_LEVEL, _BINS = -1.5, 100, 501
_BLUR = np.exp(-0.5 * np.square(np.arange(-6, 7) / 1.5))
_SAME = 0.02  # Levels that would move by less stay as they are.
_USUAL_STOPS, _USUAL_OFFSET = 1.1, 0.2  # what an ordinary day does to the gain and the offset
_MOST_RATIO = 12  # of the gain or the noise, for an image of the same kind
_CLEARLY_BETTER = 0.02  # nats a pixel, for uneven light to be believed


class Penalties(NamedTuple):
    """Nats a pixel against each way of explaining an image. `training/exposure.py` compares them."""

    shares: float = 0.3  # for classes' shares unlike the taught ones
    noise: float = 0.2  # for a gain that the noise does not bear out
    change: float = 0.1  # for any gain or offset
    unusual: float = 0.5  # for more of them than is usual
    stray: float = 0.005  # a density: that of a value which no class has


@dataclass(frozen=True, eq=False)
class Levelled:
    """An image whose colours, read in `space`, are on the taught image's scale."""

    pixels: Array
    space: ColourSpace
    strangeness: float  # 0 for the taught image; about 1 for one of another kind
    doubt: str | None  # why it cannot be trusted


@dataclass(frozen=True, eq=False)
class Exposure:
    """How bright the taught image is. Arrays have a row for each channel that says something."""

    densities: Array  # (channels, classes, bins)
    shares: Array  # (classes,)
    quantiles: Array
    noise: Array
    shading: Array
    penalties: Penalties = Penalties()  # noqa: RUF009 (immutable)

    @classmethod
    def of(cls, image: Array, space: ColourSpace, at: Array, classes: Array, count: int) -> Self:
        """`image` is (channels, *shape). `classes` are those of its pixels at the flat indices `at`."""
        sizes = np.bincount(classes, minlength=count)
        densities = np.zeros((np.count_nonzero(space.span), count, _BINS), np.float32)
        for rows, squares in zip(densities, _squares(image, space, at), strict=True):
            known = ~np.isnan(levels := squares.mean(axis=0))
            np.add.at(rows, (classes[known], _bins(levels[known])), 1)
            for row, size in zip(rows, np.maximum(sizes, 1), strict=True):
                row[:] = np.convolve(row, _BLUR, "same") * (_BINS_A_LEVEL / _BLUR.sum() / size)
        quantiles, noise = _summaries(_squares(image, space))
        return cls(densities, sizes / sizes.sum(), quantiles, noise, fit_shading(image))

    def level(self, image: Array, space: ColourSpace, *, is_whole: bool = True) -> Levelled:
        """Only a whole image, and not a sample of its parts, shows how evenly it is lit."""
        squares = _squares(image, space)
        if np.isnan(squares).any(axis=1).all(axis=1).any() or not len(squares):
            return Levelled(image, space, 0.0, "it has no values" if len(squares) else None)
        quantiles, noise = _summaries(squares)
        fits, zeros = self._fits(quantiles, noise, space), _zeros(space)[:, None, None]
        shading = fit_shading(image) - self.shading if is_whole else 0 * self.shading
        light = shading_at(shading, spread_indices(image[0].size, _SAMPLES), image.shape[1:])
        if np.ptp(light) > _SAME:
            even = _summaries((squares - zeros) / light + zeros)
            better = self._fits(*even, space)
            if (better - fits)[:, 2].mean() > _CLEARLY_BETTER:
                image, fits, (quantiles, noise) = unshaded(image, shading), better, even
        own = self._own_fits(space)
        gains = fits[:, 0] / own[:, 0]
        offsets = fits[:, 1] - gains * own[:, 1]
        is_same = np.maximum(abs(offsets), abs(offsets + gains - 1)) < _SAME
        gains[is_same], offsets[is_same] = 1, 0
        levels = (quantiles - offsets[:, None]) / gains[:, None]
        grain = _stops(noise / gains, self.noise)
        strangeness = np.abs(levels - self.quantiles).mean() * 4 + np.abs(grain).mean() / 3
        doubt = self._doubt(quantiles, noise, gains)
        return Levelled(image, space.shifted(image, gains, offsets), float(strangeness), doubt)

    def _doubt(self, quantiles: Array, noise: Array, gains: Array) -> str | None:
        for stops in np.log2(gains), _stops(noise, self.noise):
            if abs(worst := stops[np.abs(stops).argmax()]) > np.log2(_MOST_RATIO):
                return (
                    f"its values vary about {2 ** abs(worst):.0f} times "
                    f"{'more' if worst > 0 else 'less'} than those that the model was taught on: "
                    "rescale it, or teach a model on images like it"
                )
        for end in 0, -1:
            flat, usual = (np.mean(q == q[:, [end]], axis=1) for q in (quantiles, self.quantiles))
            is_outside = (quantiles[:, end] - self.quantiles[:, end]) * (1 if end else -1) > _SAME
            if ((flat > 0.9) & (usual < 0.5) & is_outside).any():
                return "it is blank or saturated: nearly all of its pixels have one value"
        return None

    @cached_property
    def _kept(self) -> dict[str, Array]:
        return {}

    def _own_fits(self, space: ColourSpace) -> Array:
        """What the taught image itself is given, which the search only comes close to none."""
        if "own" not in self._kept:
            self._kept["own"] = self._fits(self.quantiles, self.noise, space)
        return self._kept["own"]

    def _fits(self, quantiles: Array, noise: Array, space: ColourSpace) -> Array:
        """For each channel: the gain, the offset and their score."""
        rows = self.densities, quantiles, _stops(noise, self.noise), _zeros(space)
        return np.array([self._fit(*row) for row in zip(*rows, strict=True)])

    def _fit(self, densities: Array, values: Array, grain: float, zero: float) -> list[float]:
        # A value at either end of the range may be clipped, and stands for all beyond it.
        ends = ((values == values[-1]) + 2 * (values == values[0])) % 3
        beyond = np.cumsum(densities[:, ::-1], axis=1)[:, ::-1], np.cumsum(densities, axis=1)
        table = np.hstack([densities, *np.divide(beyond, _BINS_A_LEVEL)]) + self.penalties.stray
        middle = np.median(values[ends == 0] if (ends == 0).any() else values)
        spread = np.mean(ends == 0) * (values[0] < values[-1])

        def scores(stops: Array, centres: Array) -> Array:
            """Of the gains 2 ** `stops`, with `middle` at the taught levels `centres`."""
            gains, weights = np.exp2(stops), self.penalties
            levels = (values - middle) / gains[:, None] + centres[:, None]
            likelihood, shares = self._mixture(table[:, _bins(levels) + ends * _BINS])
            taught = self.shares[:, None]
            surprise = (shares * np.log((shares + 0.01) / (taught + 0.01))).sum(axis=0)
            # Noise grows with the gain, with its root, or not at all.
            unexplained = stops - np.clip(stops, min(0, 2 * grain), max(0, 2 * grain))
            # The gain may turn about the darkest pixels, or about zero, or anywhere between.
            offsets = middle - centres * gains
            pivots = np.sort([0 * gains, zero * (1 - gains)], axis=0)
            shift = abs(offsets - np.clip(offsets, *pivots)) / np.maximum(gains, 1)
            unusual = np.maximum(shift - _USUAL_OFFSET, 0) + np.maximum(abs(stops) - _USUAL_STOPS, 0)
            total: Array = likelihood - spread * np.log(gains) - weights.shares * surprise
            total -= weights.noise * unexplained**2 + weights.change * (shift + abs(stops))
            return total - weights.unusual * unusual

        stops, centres = np.arange(-16, 17) / 4, np.linspace(-0.1, 1.1, 41)
        for _ in range(3):
            grid = np.reshape(np.meshgrid(stops, centres), (2, -1))
            found = scores(*grid)
            stop, centre = grid[:, found.argmax()]
            nearby = np.arange(-3, 4) / 3
            stops = stop + nearby * (stops[1] - stops[0])
            centres = centre + nearby * (centres[1] - centres[0])
        return [2**stop, middle - centre * 2**stop, found.max()]

    def _mixture(self, densities: Array) -> tuple[Array, Array]:
        """The mean log-likelihood and the best shares, from (classes, trials, values) densities."""
        shares = np.repeat((self.shares[:, None] + 1 / len(densities)) / 2, densities.shape[1], 1)
        shares, densities = shares.astype(np.float32), densities.astype(np.float32, copy=False)
        for _ in range(4):  # expectation-maximisation
            mixed = np.einsum("kt,ktv->tv", shares, densities)
            shares *= np.einsum("ktv,tv->kt", densities, 1 / mixed) / densities.shape[2]
        return np.log(np.einsum("kt,ktv->tv", shares, densities)).mean(axis=1), shares


def _squares(image: Array, space: ColourSpace, at: Array | None = None) -> Array:
    """The levels of 2x2 pixels at those flat indices, (channels, 4, places); NaN if missing."""
    at = spread_indices(image[0].size, _SAMPLES) if at is None else at
    *plane, y, x = np.unravel_index(at, image.shape[1:])
    rows, columns = np.minimum([y, y + 1], image.shape[-2] - 1), np.minimum([x, x + 1], image.shape[-1] - 1)
    squares = np.empty((np.count_nonzero(space.span), 4, len(at)))
    for out, channel in zip(squares, np.flatnonzero(space.span), strict=True):
        values = image[channel][*plane, rows[[0, 0, 1, 1]], columns[[0, 1, 0, 1]]]
        out[:] = np.where(has_value(values), values, np.nan)
        with np.errstate(over="ignore"):
            out[:] = np.clip((out - space.low[channel]) / space.span[channel], -1e9, 1e9)
    return squares


def _summaries(squares: Array) -> tuple[Array, Array]:
    """Each channel's quantiles, and its noise: 0 where too few pixels are unclipped to tell."""
    quantiles, noise = np.zeros((len(squares), _QUANTILES)), np.zeros(len(squares))
    for index, four in enumerate(squares):
        if (four := four[:, ~np.isnan(four).any(axis=0)]).size:
            ranks = (np.arange(_QUANTILES) + 0.5) * four.shape[1] / _QUANTILES
            quantiles[index] = np.sort(four.mean(axis=0))[ranks.astype(np.intp)]
            four = four[:, (four.min(axis=0) > four.min()) & (four.max(axis=0) < four.max())]
            twists = np.sort(abs(four[0] - four[1] - four[2] + four[3]))
            noise[index] = twists[: len(twists) * 3 // 4].mean() if len(twists) > 50 else 0
    return quantiles, noise


def _stops(noise: Array, taught: Array) -> Array:
    """The ratio as a power of two, or 0 where either is unknown."""
    is_known = (noise > 1e-12) & (taught > 1e-12)
    return np.log2(np.divide(noise, taught, out=np.ones(len(noise)), where=is_known))


def _zeros(space: ColourSpace) -> Array:
    """The level of no light."""
    return np.asarray(-space.low[space.span != 0] / space.span[space.span != 0])


def _bins(levels: ArrayLike) -> Array:
    places = np.subtract(levels, _LOWEST) * _BINS_A_LEVEL + 0.5
    return np.asarray(np.clip(places, 0, _BINS - 1), np.intp)
