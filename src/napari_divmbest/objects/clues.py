"""What an image and its strokes say about objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from .._ext import fragments
from ..arrays import Array, Floats
from ..evidence.filters import blur
from ..threads import parallel_map
from .splitter import Gauge

BACKGROUND, OBJECT, BORDER = 1, 2, 3  # in `Clues.marks`

_FAINT = 0.85  # the chance of background up to which a pixel may belong to a dim object
_THIN_WALL = 0.4  # of the objects' radius


@dataclass(frozen=True, eq=False)
class Outline:
    """One guess at where objects are, and the part of it that is not walls between them."""

    mask: Array
    depth: Floats  # from the nearest background or wall


@dataclass(frozen=True, eq=False)
class Clues:
    """The evidence on one image."""

    colours: Floats  # (components, *shape)
    spacing: tuple[float, ...]  # in about the finest side of a pixel
    inside: Floats  # the chance, by its looks, that a pixel is inside an object
    outside: Floats  # and that it is background; the rest is border
    classed: Sequence[Array]  # the foregrounds of class candidates, likeliest first
    marks: Array  # the strokes: 0, BACKGROUND, OBJECT or BORDER

    @cached_property
    def strokes(self) -> tuple[Array, Array]:
        """The flat indices of the object strokes' pixels, and the stroke of each, from 0."""
        painted = self.marks == OBJECT
        pixels = np.flatnonzero(painted)
        numbers = ndimage.label(painted, np.ones([3] * painted.ndim))[0] if len(pixels) else painted
        return pixels, numbers.take(pixels).astype(np.intp) - 1

    @cached_property
    def borders(self) -> Array:
        """The flat indices of the border strokes' pixels."""
        return np.flatnonzero(self.marks == BORDER)

    @cached_property
    def softened(self) -> tuple[Floats, Floats]:
        return blur(self.inside, (0.5,), self.spacing), blur(self.outside, (0.5,), self.spacing)

    @cached_property
    def outlines(self) -> list[Outline]:
        """By looks, by the faintest looks, and by each class candidate."""
        inside, outside = self.softened
        body, faint = outside < 0.5, blur(outside, (1,), self.spacing) < _FAINT
        guesses = [(body, body & (inside > 0.5 * (1 - outside)))]
        guesses += [(faint, faint & (inside > 0.5 * (1 - outside)))]
        guesses += [(mask, mask & (inside + outside > 0.5)) for mask in self.classed]
        free, held, walled = self.marks == 0, self.marks > BACKGROUND, self.marks == BORDER

        def outline(guess: tuple[Array, Array]) -> Outline:
            mask, core = (part & free | held for part in guess)
            return Outline(mask, depth(core & ~walled, self.spacing))

        return parallel_map(outline, guesses)


def gauge_of(clues: Clues) -> Gauge:
    """What the strokes teach about the objects' size and contrast."""
    radii = tuple(_radius(clues, outline) for outline in clues.outlines)
    return Gauge(
        radii, _stroke_length(clues) or radii[0], _tone(clues), _is_all_walls(clues, radii[0])
    )


def as_volume(array: Array, ndim: int) -> Array:
    """For the kernels: the last `ndim` axes as three, and a mask as bytes."""
    volume = np.ascontiguousarray(array if ndim == 3 else array[..., None, :, :])
    return volume.view(np.uint8) if volume.dtype == bool else volume


def as_steps(spacing: Sequence[float]) -> Array:
    return np.array([1, *spacing][-3:], float)


def depth(mask: Array, spacing: Sequence[float]) -> Floats:
    """The distance to the nearest pixel outside a mask. The image's edge is no boundary."""
    most = max(np.multiply(mask.shape, spacing)) / 2
    return fragments.depth(as_volume(mask, mask.ndim), as_steps(spacing), most).reshape(mask.shape)


def _radius(clues: Clues, outline: Outline) -> float:
    """The usual depth that a stroke reaches."""
    pixels, strokes = clues.strokes
    if not len(pixels):  # The classes came from another program's scores.
        depths = outline.depth[outline.mask]
        return max(float(np.quantile(depths, 0.95)) if len(depths) else 0, 2)
    deepest = np.zeros(strokes.max() + 1, np.float32)
    np.maximum.at(deepest, strokes, outline.depth.take(pixels))
    return max(float(np.median(deepest)), 2)


def _stroke_length(clues: Clues) -> float:
    pixels, strokes = clues.strokes
    if not len(pixels):
        return 0
    places = np.transpose(np.unravel_index(pixels, clues.marks.shape)) * clues.spacing
    counts = np.bincount(strokes)
    squares = np.bincount(strokes, np.square(places).sum(axis=1)) / counts
    squares -= sum(np.square(np.bincount(strokes, along) / counts) for along in places.T)
    return float(np.median(np.sqrt(12 * squares.clip(0) + 1)))


def _tone(clues: Clues) -> tuple[float, ...]:
    def colours_of(*choices: Array) -> Array:
        chosen = next((choice for choice in choices if choice.any()), ~choices[0])
        return clues.colours[:, chosen].astype(float)

    marks, classed = clues.marks, clues.classed[0]
    objects = colours_of(marks == OBJECT, classed)
    around = colours_of(marks == BACKGROUND, ~classed)
    walls = colours_of(marks == BORDER, marks == BACKGROUND, ~classed)
    # Stained walls may stand out more than the background does.
    others = max(around, walls, key=lambda one: np.linalg.norm(objects.mean(1) - one.mean(1)))
    way = objects.mean(axis=1) - others.mean(axis=1)
    length = np.linalg.norm(way)
    way = way / length if length else np.eye(len(way))[0]
    weights = way / (length + (way @ objects).std() + (way @ others).std() + 1e-6)
    return (*weights.tolist(), float(-weights @ others.mean(axis=1)))


def _is_all_walls(clues: Clues, radius: float) -> bool:
    body, painted = clues.outlines[0].mask, clues.marks == BACKGROUND
    if body.mean() < 0.3 or not painted.any() or (clues.marks == BORDER).any():
        return False
    if np.bincount(ndimage.label(body)[0][body]).max() > body.sum() / 2:
        return False  # The objects touch, and the background lies in pockets between them.
    widths = depth(~body, clues.spacing)
    return bool(np.quantile(widths[painted], 0.9) < 1 + _THIN_WALL * radius)
