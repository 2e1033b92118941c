"""Bringing another image to the brightness of the one that was taught on.

Each channel gets the gain and the offset under which its values are likeliest as a mixture of the
taught classes' values. The classes' shares are free, so that a field with more objects, or with
none, is not taken for a brighter or a darker one.
"""

from dataclasses import dataclass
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
_SAME = 0.004  # Levels that would move by less stay as they are.
_USUAL_STOPS, _USUAL_OFFSET = 2, 0.3  # what an ordinary day does to the gain and the offset
MOST_RATIO = 12  # of the gain or the noise, for an image of the same kind
_NARROW = 0.06  # of a channel's range
_BARE = 0.65  # The quantiles of white noise spread 0.49 times its measure in `_summaries`.
_NOISE_ERROR = 0.1  # stops, in measuring the noise
_MATCH = 0.03  # how closely two sets of quantiles must lie on a line
_ONE_CLASS = 0.15  # the widest gap between its distribution and a field's that it fills
_FAINT_SHADING = 0.03
_CLEARLY_WORSE = 0.1  # nats a pixel, for what looks like uneven light to be left as it is


class Penalties(NamedTuple):
    """Nats a pixel against each way of explaining an image. See `training/exposure.py`."""

    shares: float = 0.3  # for classes' shares unlike the taught ones
    noise: float = 0.2  # for a gain that the noise does not bear out
    alone: float = 0.3  # for a gain unlike that of the other channels
    unusual: float = 1.0  # for more gain or offset than is usual
    stray: float = 0.005  # a density: that of a value which no class has


class _Fit(NamedTuple):
    gains: Array
    offsets: Array
    misfit: float  # of the quantiles, from a line
    score: float  # infinite if that is a match

    def beats(self, other: "_Fit") -> bool:
        """Evening the light is the default, since only that gives one answer under any light."""
        if other.misfit < _MATCH:
            return self.misfit < other.misfit / 2
        return self.score > other.score - _CLEARLY_WORSE


@dataclass(frozen=True, eq=False)
class Levelled:
    """An image whose colours, read in `space`, are on the taught image's scale."""

    pixels: Array
    space: ColourSpace
    strangeness: float  # 0 for the taught image; about 1 for one of another kind
    doubt: str | None  # why it cannot be trusted

    def require_trust(self) -> Self:
        if self.doubt:
            raise ValueError(f"the model cannot be trusted on this image: {self.doubt}")
        return self


@dataclass(frozen=True, eq=False)
class Exposure:
    """How bright the taught image is. Arrays have a row for each channel that says something."""

    space: ColourSpace  # which gives the levels
    densities: Array  # (channels, classes, bins)
    shares: Array  # (classes,)
    quantiles: Array
    noise: Array
    shading: Array
    kinship: float  # 1 if the channels rise and fall together, as a camera's colours do
    penalties: Penalties = Penalties()  # noqa: RUF009 (immutable)

    @classmethod
    def of(cls, image: Array, space: ColourSpace, at: Array, classes: Array, count: int) -> Self:
        """Of (channels, *shape), whose pixels at the flat indices `at` are of these `classes`."""
        sizes = np.bincount(classes, minlength=count)
        densities = np.zeros((np.count_nonzero(space.span), count, _BINS), np.float32)
        for rows, squares in zip(densities, _squares(image, space, at), strict=True):
            known = ~np.isnan(levels := squares.mean(axis=0))
            np.add.at(rows, (classes[known], _bins(levels[known])), 1)
            for row, size in zip(rows, np.maximum(sizes, 1), strict=True):
                row[:] = np.convolve(row, _BLUR, "same") * (_BINS_A_LEVEL / _BLUR.sum() / size)
        squares = _squares(image, space)
        shares, shading = sizes / sizes.sum(), fit_shading(image)
        return cls(space, densities, shares, *_summaries(squares), shading, _kinship(squares))

    def level(self, image: Array, taught: ColourSpace, *, is_whole: bool = True) -> Levelled:
        """Only a whole image, and not a sample of its parts, shows how evenly it is lit."""
        squares = _squares(image, self.space)
        if not len(squares) or np.isnan(squares.sum(axis=1)).all(axis=1).any():
            return Levelled(image, taught, 0.0, "it has no values" if len(squares) else None)
        quantiles, noise = _summaries(squares)
        fit, zeros = self._fit(quantiles, noise), _zeros(self.space)[:, None, None]
        if is_whole:
            shading = fit_shading(image) - self.shading
            light = shading_at(shading, spread_indices(image[0].size, _SAMPLES), image.shape[1:])
            if np.ptp(light) > _FAINT_SHADING:
                even = _summaries((squares - zeros) / light + zeros)
                if (better := self._fit(*even)).beats(fit):
                    image, fit, (quantiles, noise) = unshaded(image, shading), better, even
        gains, offsets = fit.gains, fit.offsets
        is_same = np.maximum(abs(offsets), abs(offsets + gains - 1)) < _SAME
        gains[is_same], offsets[is_same] = 1, 0
        levels = (quantiles - offsets[:, None]) / gains[:, None]
        grain = np.nan_to_num(_stops(noise / gains, self.noise))
        strangeness = np.abs(levels - self.quantiles).mean() * 4 + np.abs(grain).mean() / 3
        live = self.space.span != 0
        moved = self.space.low[live] * (1 - gains) + offsets * self.space.span[live]
        space = taught if is_same.all() else taught.shifted(image, gains, moved)
        return Levelled(image, space, float(strangeness), self._doubt(quantiles, noise, gains))

    def _doubt(self, quantiles: Array, noise: Array, gains: Array) -> str | None:
        for end in 0, -1:
            flat, usual = (np.mean(q == q[:, [end]], axis=1) for q in (quantiles, self.quantiles))
            is_outside = (quantiles[:, end] - self.quantiles[:, end]) * (1 if end else -1) > _SAME
            if ((flat > 0.9) & (usual < 0.5) & is_outside).any():
                return "it is blank or saturated: nearly all of its pixels have one value"
        # An empty field has little spread too, but it has the usual noise.
        spread, grain = (
            _stops(quantiles.std(axis=1), self.quantiles.std(axis=1)),
            _stops(noise, self.noise),
        )
        grain = np.where((noise == 0) & (self.noise > 0), spread, grain)  # such as a mask
        both = np.median(np.nan_to_num([spread, grain, 0 * gains]), axis=0)
        for stops in np.log2(gains), both:
            if abs(worst := stops[np.abs(stops).argmax()]) > np.log2(MOST_RATIO):
                return (
                    f"its values vary about {2 ** abs(worst):.0f} times "
                    f"{'more' if worst > 0 else 'less'} than those that the model was taught on: "
                    "rescale it, or teach a model on images like it"
                )
        return None

    def _fit(self, quantiles: Array, noise: Array) -> _Fit:
        """A field with the taught one's proportions is matched to it, which is more precise."""
        pairs = zip(quantiles, self.quantiles, strict=True)
        gains, offsets, misfits = np.transpose([_line(*pair) for pair in pairs])
        # Only a rescaled copy of the taught image matches so closely.
        if misfits.max() > _MATCH / 10 and self._is_one_class(quantiles):
            return _Fit(np.ones(len(noise)), np.zeros(len(noise)), 0, np.inf)
        if misfits.max() < _MATCH:
            return _Fit(gains, offsets, misfits.max(), np.inf)
        gains, offsets, scores = self._searches(quantiles, noise)
        gains /= self._own_searches[0]
        offsets -= gains * self._own_searches[1]
        # A channel of nothing but noise must not be stretched to fill the classes.
        grains, middles = _stops(noise, self.noise), np.median(quantiles, axis=1)
        is_bare = (quantiles.std(axis=1) < _BARE * noise) & np.isfinite(grains)
        bare = np.where(is_bare, np.exp2(grains * (abs(grains) > _NOISE_ERROR)) / gains, 1)
        gains, offsets = gains * bare, middles + (offsets - middles) * bare
        return _Fit(gains, offsets, misfits.max(), scores.mean())

    def _is_one_class(self, quantiles: Array) -> bool:
        """Whether a lesser class of the taught image fills the field, as it is."""
        below = np.cumsum(self.densities, axis=2) / _BINS_A_LEVEL
        ranks = np.take_along_axis(below, _bins(quantiles)[:, None], axis=2)
        gaps = np.abs(ranks - np.linspace(0, 1, _QUANTILES)).max(axis=(0, 2))
        return bool(((gaps < _ONE_CLASS) & (self.shares < 0.5)).any())

    @cached_property
    def _own_searches(self) -> Array:
        """What the taught image itself is given, which only comes near to no change."""
        return self._searches(self.quantiles, self.noise)

    def _searches(self, quantiles: Array, noise: Array) -> Array:
        """The gains, the offsets and their scores."""
        grains, zeros = _stops(noise, self.noise), _zeros(self.space)
        rows = list(zip(self.densities, quantiles, self.quantiles, grains, zeros, strict=True))
        found = np.array([self._search(*row) for row in rows])
        # One exposure usually serves all channels, so one that strays from the rest looks again.
        usual = np.median(stops := np.log2(found[:, 0]))
        for index in np.flatnonzero(abs(stops - usual) > 0.25) if len(rows) > 2 else ():
            found[index] = self._search(*rows[index], usual)
        return np.asarray(found.T)

    def _search(
        self,
        densities: Array,
        values: Array,
        taught: Array,
        grain: float,
        zero: float,
        others: float | None = None,
    ) -> list[float]:
        ends = _ends(values)  # Such a value stands for all beyond it.
        beyond = np.cumsum(densities[:, ::-1], axis=1)[:, ::-1], np.cumsum(densities, axis=1)
        table = np.hstack([densities, *np.divide(beyond, _BINS_A_LEVEL)]) + self.penalties.stray
        middle = np.median(values[ends == 0] if (ends == 0).any() else values)
        # A peak narrower than the densities' blur says nothing of the gain by its width.
        widths = np.square(np.gradient(np.convolve(np.pad(values, 4, "edge"), np.ones(9), "valid")))
        resolved = widths / (widths + (_NARROW * np.ptp(values) * 9 / _QUANTILES) ** 2 + 1e-30)
        spread = np.mean(resolved * (ends == 0))

        def scores(stops: Array, centres: Array) -> Array:
            """Of the gains 2 ** `stops`, with `middle` at the taught levels `centres`."""
            gains, weights = np.exp2(stops), self.penalties
            levels = (values - middle) / gains[:, None] + centres[:, None]
            likelihood, shares = self._mixture(table[:, _bins(levels) + ends * _BINS])
            surprise = (shares * np.log((shares + 0.01) / (self.shares[:, None] + 0.01))).sum(
                axis=0
            )
            # Noise need not grow in step with the gain.
            unexplained = np.clip(abs(stops - grain) - 1, 0, 2) if np.isfinite(grain) else 0
            # The gain may turn about the darkest pixels, or about zero, or anywhere between.
            offsets = middle - centres * gains
            pivots = np.sort([0 * gains, zero * (1 - gains)], axis=0)
            shift = abs(offsets - np.clip(offsets, *pivots)) / np.maximum(gains, 1)
            # A detector's offset drifts with its pedestal, and may drift any distance at one price.
            unusual = np.clip(shift - _USUAL_OFFSET - abs(zero), 0, _USUAL_OFFSET)
            unusual += np.maximum(abs(stops) - _USUAL_STOPS, 0)
            total: Array = likelihood - spread * np.log(gains) - weights.shares * surprise
            total -= weights.noise * unexplained**2
            total -= 0 if others is None else weights.alone * self.kinship * abs(stops - others)
            total -= weights.unusual * unusual
            return total

        # Tried about the image's own spread, so that a rescaled copy gets the same answer.
        stops = np.nan_to_num(_stops(values.std(), taught.std())) % 0.25 + np.arange(-16, 17) / 4
        centres = np.linspace(-0.1, 1.1, 41)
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
    rows, columns = (
        np.minimum([y, y + 1], image.shape[-2] - 1),
        np.minimum([x, x + 1], image.shape[-1] - 1),
    )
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


def _kinship(squares: Array) -> float:
    """The median squared correlation between channels."""
    levels = np.nan_to_num(squares.mean(axis=1))
    levels -= levels.mean(axis=1, keepdims=True)
    levels /= np.linalg.norm(levels, axis=1, keepdims=True) + 1e-12
    return float(np.median(np.square(levels @ levels.T))) if len(levels) else 0.0


def _ends(quantiles: Array) -> Array:
    """1 for those at the top and 2 for those at the bottom, where values may be clipped."""
    return np.asarray(((quantiles == quantiles[-1]) + 2 * (quantiles == quantiles[0])) % 3)


def _line(quantiles: Array, taught: Array) -> tuple[float, float, float]:
    """The gain and offset from the taught quantiles to these, and the misfit for their spread."""
    free = (_ends(quantiles) == 0) & (_ends(taught) == 0)
    values, taught = quantiles[free], taught[free]
    if len(values) < _QUANTILES // 4 or not np.ptp(values) * np.ptp(taught):
        return 1, 0, np.inf
    gain = values.std() / taught.std()
    offset = values.mean() - gain * taught.mean()
    return gain, offset, (values - gain * taught).std() / values.std()


def _stops(size: ArrayLike, taught: ArrayLike) -> Array:
    """The ratio as a power of two, or NaN where either is nothing."""
    sizes = np.array([size, taught])
    return np.asarray(np.subtract(*np.log2(np.where(sizes > 1e-12, sizes, np.nan))))


def _zeros(space: ColourSpace) -> Array:
    """The level of no light."""
    return np.asarray(-space.low[space.span != 0] / space.span[space.span != 0])


def _bins(levels: ArrayLike) -> Array:
    places = np.subtract(levels, _LOWEST) * _BINS_A_LEVEL + 0.5
    return np.asarray(np.clip(places, 0, _BINS - 1), np.intp)
