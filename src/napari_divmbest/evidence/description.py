"""All that is computed once for an image, whatever the strokes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array, Floats, block_means, enlarge
from ..threads import parallel_map
from .colours import ColourSpace
from .contrast import OFFSETS, gains_for, sharp_flatness, soft_flatness, softened, usual_squares
from .edge_groups import assign_groups, fit_centres
from .encodings import encoded
from .features import describe
from .filters import blur
from .geodesics import path_lengths
from .network import describe_patches, patch_size

_FEWEST_TO_HALVE = 32  # pixels along an axis
_MOST_KEPT_BYTES, _MOST_SMALL_BYTES = 2**29, 2**27

Kept = TypeVar("Kept")


def halving(shape: Sequence[float], spacing: Sequence[float]) -> tuple[int, ...]:
    """2 for each axis that the coarse grid halves, and 1 for those too short or too coarse."""
    sides = zip(shape, spacing, strict=True)
    return tuple(2 if size >= _FEWEST_TO_HALVE and step < 2 else 1 for size, step in sides)


@dataclass(frozen=True, eq=False)
class Calibration:
    """What was estimated from a whole image. Another image, or a block of it, uses the same."""

    colour_space: ColourSpace
    usual_squares: Array  # `Resolution.usual_squares`, on the fine grid and on the coarse one
    patch_size: float
    feature_ranges: Array | None
    edge_centres: Array | None


class Resolution:
    """Colours at one resolution. Spacing is in units of the taught image's finest pixel side."""

    def __init__(self, colours: Floats, spacing: tuple[float, ...], usual: Array | None) -> None:
        self.colours, self.spacing, self.shape = colours, spacing, colours.shape[1:]
        self._usual = usual
        self._flatness: Array | None = None

    def usual_squares(self) -> Array:
        """How much neighbours usually differ: in the colours, and in the softened ones."""
        if self._usual is None:
            self.flatness()
        assert self._usual is not None
        return self._usual

    def flatness(self, soft: Floats | None = None) -> Array:
        """(2, offsets, *shape): the sharp kind and the soft. `soft` saves softening again."""
        if self._flatness is None:
            flat = np.empty((2, len(OFFSETS[len(self.shape)]), *self.shape), np.uint8)
            sharp = usual_squares(self.colours) if self._usual is None else self._usual[0]

            def measure_soft() -> None:
                image = softened(self.colours, self.spacing) if soft is None else soft
                if self._usual is None:
                    self._usual = np.array([sharp, usual_squares(image)])
                soft_flatness(image, gains_for(self._usual[1], sharp), flat[1])

            def measure_sharp() -> None:
                sharp_flatness(self.colours, self.spacing, sharp, flat[0])

            parallel_map(lambda measure: measure(), (measure_sharp, measure_soft))
            self._flatness = flat
        return self._flatness


class Description:
    """An image, (channels, *shape), ready to be segmented. Each part is made on first use."""

    def __init__(
        self,
        image: Array,
        spacing: tuple[float, ...],
        taught: Calibration | None = None,
        widened: ColourSpace | None = None,
    ) -> None:
        self._taught, self._is_widened = taught, widened is not None
        self.colour_space = taught.colour_space if taught else widened or ColourSpace.fit(image)
        self._patch_size = taught.patch_size if taught else patch_size(image.shape[1:], spacing)
        self._ranges = taught.feature_ranges if taught else None
        self._features: Array | None = None
        self._kept: dict[str, tuple[Hashable, Any]] = {}
        colours, self.missing = self.colour_space(image)
        usual = taught.usual_squares if taught else (None, None)
        finest = min(
            (step for step, size in zip(spacing, image.shape[1:], strict=True) if size > 1),
            default=1,
        )
        if taught and finest <= 0.5:
            # Finer pixels than those taught on: show the model the sharpness that it knows.
            usual = taught.usual_squares * finest**2
            for colour in colours:
                colour[:] = blur(colour, (0.0625, 0.125, 0.25, 0.5), spacing)
        self.fine = Resolution(colours, spacing, usual[0])
        self.factors = halving(self.fine.shape, spacing)
        # Half the resolution, on which distances are measured and readings are tried.
        wider = tuple(step * factor for step, factor in zip(spacing, self.factors, strict=True))
        self.coarse = Resolution(block_means(colours, self.factors), wider, usual[1])

    def calibration(self, groups: int | None) -> Calibration:
        """With the centres of this many edge groups, if any."""
        return Calibration(
            self.colour_space,
            np.array([self.fine.usual_squares(), self.coarse.usual_squares()]),
            self._patch_size,
            self._ranges,
            self._edge_centres(groups) if groups else None,
        )

    def of_another(
        self, image: Array, space: ColourSpace, spacing: tuple[float, ...] | None
    ) -> "Description":
        """Another image, whose colours in `space` are on this one's scales."""
        if self._ranges is None:
            self.features()
        taught = replace(self.calibration(None), colour_space=space)
        return Description(image, spacing or self.fine.spacing, taught)

    def features(self, cancel: Event | None = None) -> Array:
        """Texture features. Those of a large image are not kept: its cuts need the room."""
        if self._features is not None:
            return self._features
        features, self._ranges = describe(
            self.fine.colours, self.fine.spacing, self._ranges, cancel, extremes=self._is_widened
        )
        if features.nbytes <= _MOST_KEPT_BYTES:
            self._features = features
        return features

    def rgb(self) -> Floats:
        return self.colour_space.as_rgb(self.fine.colours)

    def patches(self, network: str, cancel: Event | None = None) -> Array:
        def describe() -> Array:
            rgb, how = self.rgb(), (self.fine.spacing, self._patch_size, network)
            return encoded(rgb, how, lambda: [describe_patches(rgb, *how, cancel)])[0]

        return self.keep("patches", network, describe)

    def edge_groups(self, count: int) -> Array:
        offsets, centres = OFFSETS[len(self.fine.shape)], self._edge_centres(count)
        return self.keep(
            "groups", count, lambda: assign_groups(self.fine.colours, offsets, centres)
        )

    def superpixels(self, count: int) -> Array:
        from skimage.segmentation import slic

        options = {"compactness": 0.1, "spacing": self.fine.spacing, "convert2lab": False}
        regions: Array = self.keep(
            "slic", count, lambda: slic(self.fine.colours, count, channel_axis=0, **options)
        )
        return regions

    def path_lengths(self) -> Floats:
        """The length of each edge of the coarse grid, for geodesic distances."""

        def measure() -> Floats:
            soft = softened(self.coarse.colours, self.coarse.spacing)
            self.coarse.flatness(soft)
            usual = self.coarse.usual_squares()
            return path_lengths(soft, gains_for(usual[1], usual[0])[0], self.coarse.spacing)

        return self.keep("path lengths", None, measure)

    def enlarged(self, array: Array) -> Array:
        """An array whose last axes are those of either grid, on the fine one."""
        is_fine = array.shape[-len(self.factors) :] == self.fine.shape
        return array if is_fine else enlarge(array, self.factors, self.fine.shape)

    def coarsened(self, costs: Array) -> Array:
        """Bytes (classes, *shape) of either grid, on the coarse one."""
        if costs.shape[1:] == self.coarse.shape:
            return costs
        return block_means(costs, self.factors).astype(np.uint8)

    def sampled(self, rows: Sequence[Array]) -> Array:
        """Flat planes of the fine grid, at the first pixel of each coarse cell: (rows, cells)."""
        firsts = [slice(None, None, factor) for factor in self.factors]
        return np.array([row.reshape(self.fine.shape)[*firsts] for row in rows]).reshape(
            len(rows), -1
        )

    def cells_of(self, strokes: Array, class_count: int) -> list[Array]:
        """For each class, the flat indices on the coarse grid of its strokes on the fine one."""
        pixels = np.flatnonzero(strokes != 0)
        cells, numbers = self.cells_at(pixels), strokes.take(pixels)
        return [np.unique(cells[numbers == index + 1]) for index in range(class_count)]

    def cells_at(self, pixels: Array) -> Array:
        """Flat indices on the fine grid, as those of their cells on the coarse one."""
        places = zip(np.unravel_index(pixels, self.fine.shape), self.factors, strict=True)
        return np.asarray(np.ravel_multi_index([at // by for at, by in places], self.coarse.shape))

    def keep(self, name: str, setting: Hashable, compute: Callable[[], Kept]) -> Kept:
        """Remember something of the image, until the setting that it depends on changes."""
        kept = self._kept.get(name)
        if kept is None or kept[0] != setting:
            kept = self._kept[name] = setting, compute()
        value: Kept = kept[1]
        return value

    def keep_if_small(self, name: str, compute: Callable[[], Array]) -> Array:
        """Like `keep`, but the cuts of a large image need the room."""
        if name in self._kept:
            return self.keep(name, None, compute)
        array = compute()
        return self.keep(name, None, lambda: array) if array.nbytes <= _MOST_SMALL_BYTES else array

    def _edge_centres(self, count: int) -> Array:
        if self._taught and self._taught.edge_centres is not None:
            return self._taught.edge_centres
        offsets = OFFSETS[len(self.fine.shape)]
        return self.keep("centres", count, lambda: fit_centres(self.fine.colours, offsets, count))
