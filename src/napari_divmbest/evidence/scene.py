"""All that is computed once for an image, whatever the strokes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from threading import Event

import numpy as np

from ..arrays import Array, Floats, block_means
from .colours import ColourSpace
from .contrast import OFFSETS, flatness, gains_for, softened
from .deep import describe_patches, patch_size
from .distance import path_lengths
from .edge_groups import assign_groups, fit_centres
from .features import describe
from .filters import blur
from .superpixels import slic

FEWEST_TO_HALVE = 32  # pixels along an axis
_MOST_KEPT_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class Calibration:
    """What was estimated from a whole image. Another image, or a block of it, uses the same."""

    colour_space: ColourSpace
    usual_squares: Array  # as `flatness` takes them, on the fine grid and on the coarse one
    patch_size: float
    feature_ranges: Array | None
    edge_centres: Array | None


class Grid:
    """Colours at one resolution. Spacing is in units of the taught image's finest pixel side."""

    def __init__(self, colours: Floats, spacing: tuple[float, ...], usual: Array | None) -> None:
        self.colours, self.spacing, self.shape = colours, spacing, colours.shape[1:]
        self.flatness, self.usual_squares = flatness(colours, spacing, usual)

    @cached_property
    def path_lengths(self) -> Floats:
        sharp, soft = self.usual_squares
        gains = gains_for(soft, sharp)[0]
        return path_lengths(softened(self.colours, self.spacing), gains, self.spacing)


class Scene:
    """An image, (channels, *shape), ready to be segmented."""

    def __init__(
        self, image: Array, spacing: tuple[float, ...], taught: Calibration | None = None
    ) -> None:
        self._taught = taught
        self._colour_space = taught.colour_space if taught else ColourSpace.fit(image)
        self._patch_size = taught.patch_size if taught else patch_size(image.shape[1:], spacing)
        self._ranges = taught.feature_ranges if taught else None
        self._features: Array | None = None
        self._kept: dict[str, tuple[Hashable, Array]] = {}
        colours, self.missing = self._colour_space(image)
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
        self.fine = Grid(colours, spacing, usual[0])
        self.factors = tuple(
            2 if size >= FEWEST_TO_HALVE and step < 2 else 1
            for size, step in zip(self.fine.shape, spacing, strict=True)
        )
        # Half the resolution, on which distances are measured and readings are tried.
        wider = tuple(step * factor for step, factor in zip(spacing, self.factors, strict=True))
        self.coarse = Grid(block_means(colours, self.factors), wider, usual[1])

    def calibration(self, groups: int | None) -> Calibration:
        """With the centres of this many edge groups, if any."""
        return Calibration(
            self._colour_space,
            np.array([self.fine.usual_squares, self.coarse.usual_squares]),
            self._patch_size,
            self._ranges,
            self._edge_centres(groups) if groups else None,
        )

    def features(self, cancel: Event | None = None) -> Array:
        """Texture features. Those of a large image are not kept: its cuts need the room."""
        if self._features is not None:
            return self._features
        features, self._ranges = describe(
            self.fine.colours, self.fine.spacing, self._ranges, cancel
        )
        if features.nbytes <= _MOST_KEPT_BYTES:
            self._features = features
        return features

    def patches(self, network: str, cancel: Event | None = None) -> Array:
        def describe() -> Array:
            rgb = self._colour_space.as_rgb(self.fine.colours)
            return describe_patches(rgb, self.fine.spacing, self._patch_size, network, cancel)

        return self._keep("patches", network, describe)

    def edge_groups(self, count: int) -> Array:
        offsets, centres = OFFSETS[len(self.fine.shape)], self._edge_centres(count)
        return self._keep(
            "groups", count, lambda: assign_groups(self.fine.colours, offsets, centres)
        )

    def superpixels(self, count: int) -> Array:
        return self._keep("slic", count, lambda: slic(self.fine.colours, self.fine.spacing, count))

    def _edge_centres(self, count: int) -> Array:
        if self._taught and self._taught.edge_centres is not None:
            return self._taught.edge_centres
        offsets = OFFSETS[len(self.fine.shape)]
        return self._keep("centres", count, lambda: fit_centres(self.fine.colours, offsets, count))

    def _keep(self, name: str, setting: Hashable, compute: Callable[[], Array]) -> Array:
        """Remember an array until the setting that it depends on changes."""
        kept = self._kept.get(name)
        if kept is None or kept[0] != setting:
            kept = self._kept[name] = setting, compute()
        return kept[1]
