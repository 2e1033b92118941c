"""All that is computed once for an image, whatever the strokes."""

from dataclasses import dataclass
from functools import cached_property
from threading import Event

from .arrays import Array, Floats, block_means
from .colours import ColourSpace
from .contrast import likeness
from .distance import path_lengths
from .features import describe
from .filters import blur

_FEWEST_TO_HALVE = 32  # pixels along an axis
_MOST_KEPT_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class Calibration:
    """What was estimated from a whole image. Another image or a block of it uses the same."""

    colour_space: ColourSpace
    usual_differences: Array
    feature_ranges: Array | None


class Grid:
    """Colours at one resolution. Spacing is in units of the taught image's finest pixel side."""

    def __init__(self, colours: Floats, spacing: tuple[float, ...], usual: Array | None) -> None:
        self.colours, self.spacing, self.shape = colours, spacing, colours.shape[1:]
        self.alike, self.usual_differences = likeness(colours, usual)

    @cached_property
    def path_lengths(self) -> Floats:
        return path_lengths(self.colours, self.spacing, 0.1)


class Scene:
    """An image, (channels, *shape), ready to be segmented."""

    def __init__(
        self, image: Array, spacing: tuple[float, ...], calibration: Calibration | None = None
    ) -> None:
        self._colour_space = calibration.colour_space if calibration else ColourSpace.fit(image)
        self._ranges = calibration.feature_ranges if calibration else None
        self._features: Array | None = None
        colours, self.missing = self._colour_space(image)
        usual = calibration.usual_differences if calibration else None
        if usual is not None and min(spacing) <= 0.5:
            # Finer pixels than those taught on: show the model the sharpness that it knows.
            usual = usual * min(spacing) ** 2
            for scale in 0.0625, 0.125, 0.25, 0.5:
                for colour in colours:
                    colour[:] = blur(colour, scale, spacing)
        self.fine = Grid(colours, spacing, usual)
        self.factors = tuple(
            2 if size >= _FEWEST_TO_HALVE and step < 2 * min(spacing) else 1
            for size, step in zip(self.fine.shape, spacing, strict=True)
        )

    @property
    def calibration(self) -> Calibration:
        return Calibration(self._colour_space, self.fine.usual_differences, self._ranges)

    @cached_property
    def coarse(self) -> Grid:
        """Half the resolution, on which distances are measured and readings are tried."""
        spacing = tuple(a * b for a, b in zip(self.fine.spacing, self.factors, strict=True))
        return Grid(block_means(self.fine.colours, self.factors), spacing, None)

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
