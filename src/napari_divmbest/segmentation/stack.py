"""Pixels, in memory or not, together with what their axes mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Window
from .axes import MICROMETERS, check_axes, guess_axes, label_shape, shape_text, unit_name

# By role: the size of a level's pixels, and where its first one lies, in pixels of the finest.
LevelGrid = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Stack:
    """An image with up to five axes. Nothing is read from a lazy array until `read`.

    `levels` is the pyramid, finest first: NumPy, Dask or Zarr arrays. `axes`, `scale`, `units`
    and `translate` have an entry for each axis of the finest level, in the array's own order.
    Where `axes` has a "?" the role is guessed; `guessed` then lists those roles, and `doubt` is
    a sentence for the user if others are possible. `notes` say what else a reader assumed,
    and `files` are all those that it was read from.

    A pixel lies at `index * scale + translate`, so a negative scale is an axis that runs
    backwards. For medical images, the homogeneous matrix `to_patient` turns that position
    (x, y, z) into the scanner's, whose `patient_axes` are "RAS" or "LPS". `level_grids` place the
    levels, if the file does, and `file_grid` places a crop or a level within the whole image.

    `palette`, `has_alpha` and `orientation` describe a picture as it is stored: the RGBA rows that
    its pixels index, whether its last channel is opacity, and its EXIF orientation.
    """

    levels: Sequence[Any]
    axes: str
    scale: Sequence[float] = ()
    units: Sequence[str | None] = ()
    translate: Sequence[float] = ()
    rgb: bool = False
    name: str = "image"
    channel_names: Sequence[str] = ()
    doubt: str | None = None
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()
    guessed: str = ""
    level_grids: Sequence[LevelGrid] = ()
    file_grid: LevelGrid = field(default_factory=dict)
    to_patient: NDArray[np.float64] | None = None
    patient_axes: str = ""
    palette: NDArray[np.uint8] | None = None
    has_alpha: bool = False
    orientation: int = 1

    def __post_init__(self) -> None:
        ndim = len(self.shape)
        if "?" in self.axes:
            for name, guess in _guess(self.shape, self.axes).items():
                object.__setattr__(self, name, guess)
        tidy: dict[str, Sequence[Any]] = {
            "axes": check_axes(self.axes, self.shape),
            "scale": tuple(map(float, self.scale)) or (1.0,) * ndim,
            "units": tuple(map(unit_name, self.units)) or (None,) * ndim,
            "translate": tuple(map(float, self.translate)) or (0.0,) * ndim,
        }
        for name, value in tidy.items():
            if len(value) != ndim:
                raise ValueError(f"{name} needs a value for each of the axes {self.axes}.")
            object.__setattr__(self, name, value)

    @property
    def pixels(self) -> Any:
        return self.levels[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape)

    @property
    def stated_axes(self) -> str:
        """`axes`, with a "?" for each role that was guessed."""
        return "".join("?" if role in self.guessed else role for role in self.axes)

    @property
    def label_axes(self) -> str:
        """The axes that scribbles and labels have: all but the channels."""
        return self.axes.replace("C", "")

    @property
    def label_shape(self) -> tuple[int, ...]:
        return label_shape(self.shape, self.axes)

    @property
    def space_axes(self) -> str:
        return self.label_axes.replace("T", "")

    @property
    def space_shape(self) -> tuple[int, ...]:
        return tuple(map(self.length, self.space_axes))

    def length(self, role: str) -> int:
        """The length of the axis with that role, or 1 if there is none."""
        return self.shape[self.axes.index(role)] if role in self.axes else 1

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The pixel size along `space_axes`: in micrometres if there are units, None if unknown.

        An axis without a unit is taken to share that of the others.
        """
        places = [self.axes.index(role) for role in self.space_axes]
        factors = [MICROMETERS.get(self.units[place] or "") for place in places]
        known = [factor for factor in factors if factor]
        if not known and all(self.scale[place] == 1 for place in places):
            return None
        fallback = known[-1] if known else 1.0
        pairs = zip(places, factors, strict=True)
        return tuple(abs(self.scale[place]) * (factor or fallback) for place, factor in pairs)

    @property
    def has_physical_size(self) -> bool:
        """Whether `spacing` is in micrometres."""
        return any(unit in MICROMETERS for unit in self.units)

    def in_one_unit(self) -> "Stack":
        """The same image with all its lengths in the unit of X, as viewers convert none."""
        unit = self.units[self.axes.index("X")]
        if unit not in MICROMETERS:
            return self
        factors = [MICROMETERS.get(own or "", MICROMETERS[unit]) for own in self.units]
        ratios = np.divide(factors, MICROMETERS[unit])
        return replace(
            self,
            scale=(self.scale * ratios).tolist(),
            translate=(self.translate * ratios).tolist(),
            units=[unit if own in MICROMETERS else own for own in self.units],
        )

    def to_world(self, axes: str | None = None) -> NDArray[np.float64]:
        """The homogeneous matrix from indices along `axes`, by default `space_axes`, to the world.

        It is in the unit of X. A single slice stays in the world of its own plane.
        """
        matrix, image = np.eye(4), self.in_one_unit()
        for row, role in enumerate("XYZ"):
            if (axis := self.axes.find(role)) >= 0:
                matrix[row, [row, 3]] = image.scale[axis], image.translate[axis]
        kept = [*map("XYZ".index, axes or self.space_axes), 3]
        if self.to_patient is not None and len(kept) == len(matrix):
            matrix = self.to_patient @ matrix
        return matrix[np.ix_(kept, kept)]

    def grid_in_file(self, role: str) -> tuple[float, float]:
        """A pixel's size and the first one's place, in pixels of the whole image's finest level."""
        return self.file_grid.get(role, (1, 0))

    def with_roles(
        self, axes: str | None = None, scribble_shape: Sequence[int] | None = None
    ) -> "Stack":
        """The same pixels with these `axes`, or else guessed anew to suit such scribbles.

        `axes` may leave out all the axes of length 1.
        """
        if axes is None:
            roles = _guess(self.shape, self.stated_axes, scribble_shape)
        else:
            if len(axes) < len(self.shape) and len(axes) == sum(n > 1 for n in self.shape):
                given, spare = iter(axes), (role for role in "TCZ" if role not in axes.upper())
                axes = "".join(next(given) if n > 1 else next(spare, "?") for n in self.shape)
            roles = {"axes": check_axes(axes, self.shape), "guessed": "", "doubt": None}
        renamed = dict(zip(self.axes, roles["axes"], strict=True))
        keeps_channels = self.axes.find("C") == roles["axes"].find("C")
        return replace(
            self,
            level_grids=[{renamed.get(r, r): g[r] for r in g} for g in self.level_grids],
            rgb=self.rgb and keeps_channels,
            has_alpha=self.has_alpha and keeps_channels,
            channel_names=self.channel_names if keeps_channels else (),
            **roles,
        )

    def with_spacing(self, spacing: Sequence[float], unit: str | None = None) -> "Stack":
        """The same pixels with another size along `space_axes`."""
        if len(spacing) == 1 and "Z" not in self.axes:
            spacing = [spacing[0]] * 2
        if len(spacing) != len(self.space_axes) or not all(0 < s < np.inf for s in spacing):
            raise ValueError(
                f"The spacing needs a positive size for each of the axes {self.space_axes}."
            )
        scale, units, translate = list(self.scale), list(self.units), list(self.translate)
        for role, size in zip(self.space_axes, spacing, strict=True):
            axis = self.axes.index(role)
            translate[axis] *= size / abs(scale[axis])
            scale[axis], units[axis] = np.copysign(size, scale[axis]), unit
        return replace(self, scale=scale, units=units, translate=translate)

    def at_level(self, level: int) -> "Stack":
        """The pyramid from that level down, where the file puts it or else on the same extent."""
        if not 0 <= level < len(self.levels):
            last = len(self.levels) - 1
            has = f"levels 0 to {last}" if last else "only level 0"
            raise ValueError(f"There is no pyramid level {level}: {self.name} has {has}.")
        steps = np.divide(self.shape, self.levels[level].shape)
        shifts, grids = (steps - 1) / 2, []
        if len(self.level_grids) == len(self.levels):
            own = self.level_grids[level]
            steps, shifts = np.transpose([own.get(role, (1, 0)) for role in self.axes])
            grids = [
                {r: (g[r][0] / step, (g[r][1] - shift) / step) for r, (step, shift) in own.items()}
                for g in self.level_grids[level:]
            ]
        return replace(self._resampled(self.levels[level:], steps, shifts), level_grids=grids)

    def crop(self, window: Window) -> "Stack":
        """The part in `window`, which has a slice for each of `label_axes`. It stays lazy."""
        index = self._index(dict(zip(self.label_axes, window, strict=True)))
        ranges = [range(length)[part] for length, part in zip(self.shape, index, strict=True)]
        starts, steps = [r.start for r in ranges], [r.step for r in ranges]
        return self._resampled((sliceable(self.pixels)[index],), steps, starts)

    def _resampled(self, levels: Sequence[Any], steps: Any, shifts: Any) -> "Stack":
        """`levels`, whose pixels are `steps` of these long and begin at the index `shifts`."""
        grids = zip(self.axes, map(self.grid_in_file, self.axes), steps, shifts, strict=True)
        return replace(
            self,
            levels=levels,
            scale=np.multiply(self.scale, steps).tolist(),
            translate=np.add(self.translate, np.multiply(self.scale, shifts)).tolist(),
            file_grid={r: (size * step, at + size * shift) for r, (size, at), step, shift in grids},
        )

    def take(self, role: str, index: int) -> "Stack":
        """One time point, slice or channel, without that axis. It stays lazy."""
        if role not in self.axes:
            return self
        levels = [sliceable(level)[self._index({role: index})] for level in self.levels]
        return self.along(self.axes.replace(role, ""), levels)

    def with_channels(self, names: Sequence[str]) -> "Stack":
        """Only those channels, in that order, if each is one of its own; otherwise all of them.

        A channel goes by its own name, and by that of `numbered_channels`.
        """
        for own in map(list, (self.channel_names, numbered_channels(self.length("C")))):
            if names and own != list(names) and all(own.count(name) == 1 for name in names):
                index = self._index({"C": [own.index(name) for name in names]})
                levels = [sliceable(level)[index] for level in self.levels]
                return replace(self, levels=levels, rgb=False, channel_names=tuple(names))
        return self

    def with_axis(self, role: str) -> "Stack":
        """The same image with a leading axis of length 1, unless it has that role."""
        if role in self.axes:
            return self
        return self.along(role + self.axes, [sliceable(level)[None] for level in self.levels])

    def transposed(self, axes: str) -> "Stack":
        """The same image with its axes in that order."""
        order = [self.axes.index(role) for role in axes]
        return self.along(axes, [sliceable(level).transpose(order) for level in self.levels])

    def labelled(self, labels: Any, names: Sequence[str] = ()) -> "Stack":
        """`labels` with this image's geometry; with `names`, a leading axis holds candidates."""
        stack = self.along(("C" if names else "") + self.label_axes, [labels])
        return replace(stack, rgb=False, channel_names=tuple(names))

    def read(self, time: int = 0) -> NDArray[Any]:
        """One time point in memory, with axes `space_axes` and then always the channels."""
        frame = self.take("T", time)
        pixels = load(frame.pixels)
        if "C" not in frame.axes:
            return pixels[..., np.newaxis]
        return np.moveaxis(pixels, frame.axes.index("C"), -1)

    def _index(self, by_role: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(by_role.get(role, slice(None)) for role in self.axes)

    def along(self, axes: str, levels: Sequence[Any]) -> "Stack":
        """`levels`, whose axes are `axes`, with the geometry that those roles have here."""

        def pick(values: Sequence[Any], default: Any) -> list[Any]:
            by_role = dict(zip(self.axes, values, strict=True))
            return [by_role.get(role, default) for role in axes]

        return replace(
            self,
            levels=tuple(levels),
            axes=axes,
            scale=pick(self.scale, 1.0),
            units=pick(self.units, None),
            translate=pick(self.translate, 0.0),
            rgb=self.rgb and "C" in axes,
            guessed="".join(role for role in self.guessed if role in axes),
        )


def _guess(
    shape: Sequence[int], stated: str, scribble_shape: Sequence[int] | None = None
) -> dict[str, Any]:
    axes, doubt = guess_axes(shape, stated, scribble_shape=scribble_shape)
    guessed = "".join(role for role, given in zip(axes, stated, strict=False) if role != given)
    return {"axes": axes, "guessed": guessed, "doubt": doubt}


def numbered_channels(count: int) -> list[str]:
    """Names for channels that have none. They match only in files with as many channels."""
    return [f"channel {number} of {count}" for number in range(1, count + 1)]


def tiles(shape: Sequence[int], tile: Sequence[int]) -> Iterator[Window]:
    """Windows of at most `tile` that cover `shape`, in C order."""
    along = [
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape, tile, strict=True)
    ]
    return product(*along)


def sliceable(array: Any) -> Any:
    """The array in a form that slicing does not load."""
    if isinstance(array, np.ndarray) or hasattr(array, "dask"):
        return array
    import dask.array

    chunks = getattr(array, "chunks", None) or "auto"
    meta = np.empty(0, array.dtype)
    return dask.array.from_array(array, chunks, name=False, meta=meta)  # type: ignore[no-untyped-call]


def load(array: Any) -> NDArray[Any]:
    """The array in memory. Dask reads it in this thread, even beside or on a cluster."""
    if hasattr(array, "dask"):
        try:
            array = array.compute(scheduler="synchronous")
        except (MemoryError, OSError):
            raise
        except Exception as error:  # Each codec has its own exception for a damaged chunk.
            raise ValueError(f"Part of the image or labels cannot be read: {error}") from error
    return np.asarray(array)


def join_channels(stacks: Sequence[Stack]) -> Stack:
    """Several images of one scene as the channels of one. Lazy ones stay lazy."""
    first = stacks[0]
    if len(stacks) == 1:
        return first
    for other in stacks[1:]:
        if (other.label_axes, other.label_shape) != (first.label_axes, first.label_shape):
            raise ValueError(
                f"{other.name} ({other.label_axes} {shape_text(other.label_shape)}) cannot be a "
                f"channel of {first.name} ({first.label_axes} {shape_text(first.label_shape)}): "
                "channels need the same axes and size."
            )

    def channels_first(stack: Stack, level: int) -> Any:
        pixels = sliceable(stack.levels[level])
        if "C" not in stack.axes:
            return pixels[np.newaxis]
        return np.moveaxis(pixels, stack.axes.index("C"), 0)

    levels = []
    for level in range(min(len(stack.levels) for stack in stacks)):
        parts = [channels_first(stack, level) for stack in stacks]
        if len({part.shape[1:] for part in parts}) > 1:
            break
        levels.append(np.concatenate(parts))
    joined, files = (
        first.along("C" + first.label_axes, levels),
        [f for s in stacks for f in s.files],
    )
    return replace(joined, rgb=False, channel_names=(), files=files)
