"""Image layers seen as one image, and the grid on it that scribbles and results share.

Arrays here have their axes in the order time, depth, rows, columns, leaving out those that the
image lacks. Pixels add a last axis of channels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels

from ..arrays import Array, Window
from ..io.project.pixels import Stated
from ..io.project.records import LabelGrid, Placement
from ..segmentation.axes import SECONDS, guess_axes, unit_name
from ..segmentation.marks import whole
from ..segmentation.stack import Stack, join_channels, load, sliceable
from .layers import (
    conversion,
    data_to_physical,
    data_to_world,
    levels_of,
    placement_of,
)

# A pyramid level or a view that is chosen for the user has at most this many pixels.
COMFORTABLE_PIXELS = 2**23
# A scribble layer covers its whole level up to this size, and only the region beyond it.
LARGEST_CANVAS = 2**27
_MOST_AT_ONCE = 2**20
_XYZ = [2, 1, 0, 3]  # among depth, rows, columns and a homogeneous coordinate
_COLOURS = ("red", "green", "blue", "opacity")


@dataclass(frozen=True)
class Source:
    """`roles` has one of the letters TZCYX for each axis of the layers, apart from RGB."""

    layers: tuple[Image, ...]
    roles: str
    placement: Placement
    data_ids: tuple[int, ...]
    stated: Mapping[Image, Stated] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, layers: tuple[Image, ...], roles: str) -> "Source":
        return cls(layers, roles, placement_of(layers[0]), tuple(id(one.data) for one in layers))

    @classmethod
    def guessed(
        cls, layers: tuple[Image, ...], label_shape: tuple[int, ...] | None
    ) -> tuple["Source", str | None]:
        """With the likeliest roles, given the shape of its scribbles, and any doubt about them."""
        image, shape = layers[0], layers[0].data.shape
        # napari takes a small RGB image for a volume, so scribbles may show its "no" to be wrong.
        is_rgb = image.rgb or (None if label_shape == shape[:-1] else False)
        has_channels = label_shape is not None and len(label_shape) < image.ndim
        names = image.axis_labels if has_channels else _axis_names(image)
        roles, doubt = guess_axes(shape, names, is_rgb, label_shape)
        if has_channels and not doubt and "C" not in guess_axes(shape, names, is_rgb)[0]:
            doubt = "The scribbles lack one of the image's axes, so it was taken for channels."
        return cls.of(layers, roles[: image.ndim]), doubt

    @cached_property
    def letters(self) -> str:
        return "".join(letter for letter in "TZYX" if letter in self.roles)

    @cached_property
    def axes(self) -> list[int]:
        return [self.roles.index(letter) for letter in self.letters]

    @property
    def time_axes(self) -> int:
        return self.roles.count("T")

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """One for each pyramid level."""
        levels = levels_of(self.layers[0])
        return [tuple(int(level.shape[axis]) for axis in self.axes) for level in levels]

    @property
    def is_lazy(self) -> bool:
        return any(one.multiscale or type(one.data) is not np.ndarray for one in self.layers)

    @cached_property
    def stacks(self) -> list[Stack]:
        """Each layer, with the channels last. Opacity counts only if its file's reader says so."""
        to_world = data_to_world(self.placement, list(range(len(self.roles))))
        scale = np.copysign(np.linalg.norm(to_world[:-1, :-1], axis=0), to_world.diagonal()[:-1])
        stacks = []
        for layer in self.layers:
            stated, colour = self.stated.get(layer, Stated()), int(layer.rgb)
            levels = levels_of(layer)
            is_renamed = not layer.name.startswith(stated.layer_name)
            stack = Stack(
                [sliceable(one)[..., : 3 + stated.has_opacity] for one in levels]
                if colour
                else levels,
                self.roles + "C" * colour,
                scale=[*scale, *[1] * colour],
                units=[*self.placement.units, *[None] * colour],
                translate=[*to_world[:-1, -1], *[0] * colour],
                rgb=layer.rgb,
                name=layer.name,
                channel_names=stated.channel_names * (len(stated.channel_names) > is_renamed),
                to_patient=None if stated.to_patient is None else np.array(stated.to_patient),
                patient_axes=stated.patient_axes,
            )
            stacks.append(stack.transposed(self.letters + "C" * ("C" in stack.axes)))
        return stacks

    def channel_names(self) -> list[str]:
        """The file's own, unless a channel's layer was renamed."""
        names: list[str] = []
        for stack in self.stacks:
            count = stack.length("C")
            parts = _COLOURS[:count] if stack.rgb else range(1, count + 1)
            ours = [f"{stack.name} {part}" for part in parts] if count > 1 else [stack.name]
            names += stack.channel_names if len(stack.channel_names) == count else ours
        return names

    def comfortable_level(self) -> int:
        sizes = [prod(shape) for shape in self.shapes]
        return next((i for i, n in enumerate(sizes) if n <= COMFORTABLE_PIXELS), len(sizes) - 1)

    def factors(self, level: int) -> Array:
        return np.divide(self.shapes[0], self.shapes[level])

    def canvas(self, level: int, box: Window | None = None) -> "Canvas":
        """A new grid over part of a level, or all of it."""
        box = box or whole(self.shapes[level])
        # napari lines layers up by their last axes, so only a leading one can be left out.
        kept = tuple(range(self.roles.startswith("C"), len(self.roles)))
        corner = tuple(side.start for side in box)
        return Canvas(self, level, corner, tuple(side.stop - side.start for side in box), kept)

    def locate(self, layer: Labels) -> "Canvas | None":
        """The grid that a layer lies on, if it covers a whole level of this image."""
        canvas = None if layer.multiscale else self.find(placement_of(layer), layer.data.shape)
        return canvas if canvas and canvas.shape == self.shapes[canvas.level] else None

    def find(self, placement: Placement, layer_shape: tuple[int, ...]) -> "Canvas | None":
        """The grid of this image that has that placement and shape, if there is one."""
        every = range(len(self.roles))
        kept = tuple(every if len(layer_shape) == len(self.roles) else sorted(self.axes))
        if len(layer_shape) != len(kept):
            return None
        axes = [kept.index(axis) for axis in self.axes]
        units = [placement.units[axis] for axis in axes]
        shape = tuple(int(layer_shape[axis]) for axis in axes)
        if prod(shape) != prod(layer_shape):
            return None
        stretch = np.diag([*conversion(units, [self.placement.units[a] for a in self.axes]), 1])
        relative = np.linalg.solve(
            data_to_world(self.placement, self.axes), stretch @ data_to_world(placement, axes)
        )
        for level, size in enumerate(self.shapes):
            factors = self.factors(level)
            offset = (relative[:-1, -1] - (factors - 1) / 2) / factors
            corner = offset.round().astype(int)
            inside = (corner >= 0).all() and (corner + shape <= size).all()
            if (
                np.allclose(relative[:-1, :-1], np.diag(factors), atol=0.25 / max(shape))
                and np.allclose(offset, corner, atol=0.5 - 0.45 / factors.max())
                and inside
            ):
                return Canvas(self, level, tuple(corner.tolist()), shape, kept)
        return None


@dataclass(frozen=True)
class Canvas:
    """`shape` pixels of a level, from `corner`. Its layers have the image's axes in `kept`."""

    source: Source
    level: int
    corner: tuple[int, ...]
    shape: tuple[int, ...]
    kept: tuple[int, ...]

    @cached_property
    def axes(self) -> list[int]:
        """Which axes of its layers are time, depth, rows and columns."""
        return [self.kept.index(axis) for axis in self.source.axes]

    @cached_property
    def grid(self) -> LabelGrid:
        sizes = dict(zip(self.axes, self.shape, strict=True))
        layer_shape = tuple(sizes.get(axis, 1) for axis in range(len(self.kept)))
        return LabelGrid(self.placement, layer_shape, tuple(self.axes))

    @cached_property
    def placement(self) -> Placement:
        source, kept = self.source, list(self.kept)
        # One pixel along a channel axis is stretched over all the channels.
        factors = np.array(source.layers[0].data.shape[: len(source.roles)], float)
        corner = np.zeros(len(factors))
        factors[source.axes], corner[source.axes] = source.factors(self.level), self.corner
        physical = data_to_physical(source.placement)
        moved = replace(
            source.placement,
            scale=(physical.scale * factors).tolist(),
            translate=physical(corner * factors + (factors - 1) / 2).tolist(),
        )
        if len(kept) == len(factors):
            return moved
        sliced = data_to_physical(moved).set_slice(kept)
        return Placement(
            scale=sliced.scale.tolist(),
            translate=sliced.translate.tolist(),
            rotate=sliced.rotate.tolist(),
            shear=sliced.shear.tolist(),
            affine=np.array(moved.affine)[np.ix_([*kept, -1], [*kept, -1])].tolist(),
            units=[moved.units[axis] for axis in kept],
            axis_labels=[moved.axis_labels[axis] for axis in kept],
        )

    @cached_property
    def to_world(self) -> Array:
        return data_to_world(self.placement, self.axes)

    @cached_property
    def world_axes(self) -> list[int]:
        """Its axes among the viewer's, counted from the end."""
        return [axis - len(self.kept) for axis in self.axes]

    @cached_property
    def steps(self) -> Array:
        """The size of a pixel along each axis, in that axis's own unit."""
        steps: Array = np.linalg.norm(self.to_world[:-1, :-1], axis=0)
        return steps

    @cached_property
    def geometry(self) -> Stack:
        """The first layer over this grid, for its axes, pixel size and position."""
        return self.source.stacks[0].at_level(self.level).crop(self.in_level(whole(self.shape)))

    @cached_property
    def unit(self) -> str:
        """The symbol of the unit in which `spacing` is given: that of the columns."""
        unit = self.source.layers[0].units[self.source.axes[-1]]
        if str(unit) != "pixel":
            # Pint's releases differ in which of the two they write.
            return f"{unit:~P}".replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")
        # napari says "pixel" of a layer that has a scale but was given no unit.
        return "px" if np.allclose(self.source.stacks[0].spacing or 1, 1) else "units"

    @cached_property
    def spacing(self) -> tuple[float, ...]:
        sizes = self.geometry.spacing or (1.0,) * len(self.geometry.space_axes)
        return tuple(float(size / sizes[-1] * self.steps[-1]) for size in sizes)

    @cached_property
    def space_to_world(self) -> Array:
        """`to_world` without time, in `unit`, and for a medical volume in the scanner's axes."""
        first = self.source.time_axes
        units = [self.placement.units[axis] for axis in self.axes[first:]]
        factors = conversion(units, units[-1:] * len(units))
        matrix: Array = np.diag([*factors, 1]) @ self.to_world[first:, first:]
        if (turn := self.geometry.to_patient) is not None and len(matrix) == len(turn):
            matrix = turn[np.ix_(_XYZ, _XYZ)] @ matrix
        return matrix

    def holds(self, box: Window) -> bool:
        """Whether it covers that part of its level."""
        sides = zip(box, self.corner, self.shape, strict=True)
        return all(start <= side.start and side.stop <= start + n for side, start, n in sides)

    def in_level(self, box: Window) -> Window:
        return tuple(
            slice(side.start + start, side.stop + start)
            for side, start in zip(box, self.corner, strict=True)
        )

    def image(self, box: Window | None = None) -> Stack:
        """All the channels over part of the grid, or all of it. Lazy ones stay lazy."""
        window = self.in_level(box or whole(self.shape))
        return join_channels([one.at_level(self.level).crop(window) for one in self.source.stacks])

    def read(self, box: Window) -> Array:
        """Load the pixels of part of the grid."""
        return load(self.image(box).with_axis("C").transposed(self.source.letters + "C").pixels)

    def to_viewer(self, viewer: Viewer) -> Array:
        """`to_world` in the viewer's units, which are the same for all lengths."""
        factors = conversion(self.placement.units, viewer.dims.units)[self.axes]
        matrix: Array = np.diag([*factors, 1]) @ self.to_world
        return matrix

    def magnification(self, viewer: Viewer) -> float:
        """How many pixels of the screen one of its columns is wide."""
        return float(np.linalg.norm(self.to_viewer(viewer)[:-1, -2]) * viewer.scene.camera.zoom)

    def from_viewer(self, viewer: Viewer, point: Any) -> Array:
        """The pixel coordinates of a point of the viewer."""
        position = np.append(np.asarray(point, float)[self.world_axes], 1)
        return np.linalg.solve(self.to_viewer(viewer), position)[:-1]

    def resample(self, labels: Array, other: "Canvas") -> Array:
        """Labels on another of the image's grids, moved to this one. They are 0 beyond it."""
        ratios = self.source.factors(self.level) / self.source.factors(other.level)
        here, there = [], []
        for axis, ratio in enumerate(ratios):
            centres = (np.arange(self.shape[axis]) + self.corner[axis] + 0.5) * ratio
            nearest = centres.astype(int) - other.corner[axis]
            here.append(np.flatnonzero((nearest >= 0) & (nearest < other.shape[axis])))
            there.append(nearest[here[-1]])
        moved = np.zeros(self.shape, labels.dtype)
        moved[np.ix_(*here)] = labels[np.ix_(*there)]
        return moved


def takes_turns(size: int) -> bool:
    """Whether so many pixels are shown in steps, between which the window handles its events."""
    return size > _MOST_AT_ONCE


def is_too_large(scribbles: Labels) -> bool:
    """Scribbles are read whole after every stroke, which a large lazy layer must never be."""
    is_lazy = not isinstance(scribbles.data, np.ndarray)
    return is_lazy and prod(scribbles.data.shape) > LARGEST_CANVAS


def _axis_names(image: Image) -> list[str]:
    """A layer's axis labels. A leading axis that has none may show its role by its unit."""
    names = list(image.axis_labels)
    for axis in range(image.ndim - 2):
        unit = unit_name(image.units[axis])
        if names[axis].lstrip("-").isdigit() and unit in SECONDS:
            names[axis] = "t"
        elif names[axis].lstrip("-").isdigit() and unit and image.scale[axis] != 1:
            names[axis] = "z"
    return names
