"""What a project holds. A field added here, with a default, is saved and reopened.

Records never change, so a save or an undo step needs no copy. Strokes, candidates and
corrections have the axes time, depth, rows and columns, leaving out those that the image lacks.
"""

from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import uuid4

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from ...arrays import Array, Window
from ...objects.filters import Filter
from ...segmentation.marks import Marks, whole
from ...settings import Settings
from .packed import Packed
from .pixels import File, Pixels

Kind = Literal["accepted classes", "accepted objects", "kept"]
CLASSES: Kind = "accepted classes"
OBJECTS: Kind = "accepted objects"
KEPT: Kind = "kept"
SCRIBBLES = "scribbles"
ALL_CLASSES = 0


def _write_marks(marks: Marks, info: Any) -> dict[str, Any] | None:
    if not marks:
        return None
    listed = Packed(np.stack([marks.indices, marks.values.astype(np.int64)]))
    return {"shape": marks.shape, "marks": listed.to_json(info)}


def _read_marks(fields: Any, info: Any) -> Marks:
    if fields is None:
        return NO_MARKS
    indices, values = Packed.from_json(fields["marks"], info).array
    if indices.dtype.kind != "i" or (np.diff(indices) <= 0).any():
        raise ValueError("marks out of order")
    return Marks.listed(fields["shape"], indices, values)


NO_MARKS = Marks.listed(())
StoredMarks = Annotated[Marks, PlainValidator(_read_marks), PlainSerializer(_write_marks)]
Box = tuple[tuple[int, int], ...]
# napari hands a unit to a parser of expressions.
Unit = Annotated[str, Field(pattern=r"^([\w °%/-]| \* ){0,60}( \*\* -?\d)?$")]


def _new_id() -> Any:
    return field(default_factory=lambda: uuid4().hex)


def _require(is_sound: object, part: str) -> None:
    if not is_sound:
        raise ValueError(f"damaged {part}")


@dataclass(frozen=True)
class ScribbleClass:
    value: Annotated[int, Field(gt=-(2**63), lt=2**63)]
    name: str
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]


@dataclass(frozen=True)
class AcceptedObject:
    """The class that an object came from, and whether it was split off automatically."""

    value: int
    split: bool
    parent: int | None = None  # of a track: the one that it divided from, or 0


@dataclass(frozen=True)
class Placement:
    """Where an array lies in the world. The fields are those of a napari layer."""

    scale: list[float]
    translate: list[float]
    rotate: list[list[float]]
    shear: list[float]
    affine: list[list[float]]
    units: list[Unit]
    axis_labels: list[str]

    def __post_init__(self) -> None:
        n = len(self.scale)
        lengths = {len(one) for one in (self.translate, self.units, self.axis_labels)}
        squares = np.shape(self.rotate), np.shape(self.affine)
        _require(lengths == {n} and squares == ((n, n), (n + 1, n + 1)), "placement")


@dataclass(frozen=True)
class LabelGrid:
    """What labels lie on. `axes` picks time, depth, rows and columns from a layer's axes."""

    placement: Placement
    layer_shape: tuple[int, ...]
    axes: tuple[int, ...]

    def __post_init__(self) -> None:
        every = range(len(self.layer_shape))
        _require(len(every) == len(self.placement.scale) and min(self.layer_shape) > 0, "grid")
        _require(2 <= len(self.axes) == len(set(self.axes) & set(every)), "grid")
        _require(prod(self.shape) == prod(self.layer_shape), "grid")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.layer_shape[axis] for axis in self.axes)

    def is_like(self, other: "LabelGrid | None") -> bool:
        """Whether they differ in their placement at most."""
        return other is not None and (self.layer_shape, self.axes) == (
            other.layer_shape,
            other.axes,
        )

    def view(self, data: Array) -> Array:
        """A layer's data with `shape`, sharing its memory."""
        ordered = np.moveaxis(data, self.axes, range(len(self.axes)))
        return ordered.squeeze(tuple(range(len(self.axes), ordered.ndim)))

    def layer_data(self, marks: Marks, dtype: Any) -> Array:
        data = np.zeros(self.layer_shape, dtype)
        marks.write(self.view(data))
        return data


@dataclass(frozen=True)
class Picture:
    """One Image layer. `scores` is the class whose probabilities it holds, or ALL_CLASSES."""

    name: str
    pixels: Pixels
    placement: Placement
    rgb: bool = False
    colormap: str = "gray"
    contrast_limits: tuple[float, float] = (0, 1)
    blending: Literal[
        "translucent", "translucent_no_depth", "additive", "minimum", "opaque", "multiplicative"
    ] = "translucent"
    is_channel: bool = True
    scores: int | None = None
    sample: str | None = None  # its key in napari.yaml, if it is one of ours


@dataclass(frozen=True)
class Candidates:
    """Labels over the image's region, before any mixes and edits.

    With `objects`, those are the candidates: `object_classes` has the class of each one's numbers,
    and `labels` repeats the classes that they were found in. `rough` is the index of one that a
    preview has replaced. `result` is the solve that gave them, while the image is on show.
    """

    labels: tuple[Packed, ...]
    names: tuple[str, ...]
    energies: tuple[float | None, ...]
    objects: tuple[Packed, ...] = ()
    object_classes: tuple[Packed, ...] = ()
    rough: int | None = None
    is_stale: bool = False
    placed: tuple[int, ...] = ()  # those that rest on distance from the strokes
    result: Annotated[Any, Field(exclude=True), PlainValidator(lambda _: None)] = None


@dataclass(frozen=True)
class Covered:
    """Corrections that a stroke overruled, and the `strokes` that their pixels had before it."""

    strokes: StoredMarks
    mixes: StoredMarks
    edits: StoredMarks


@dataclass(frozen=True)
class Result:
    """Accepted labels, or a layer that is kept as it is. They have the grid's `layer_shape`.

    One `is_undone` if no accept is left in it. Its blank labels then say nothing of the image.
    """

    kind: Kind
    name: str
    grid: LabelGrid
    labels: Packed
    objects: dict[int, AcceptedObject] = field(default_factory=dict)
    is_undone: bool = False
    id: str = _new_id()

    def __post_init__(self) -> None:
        labels = self.labels
        _require(labels.shape == self.grid.layer_shape and labels.dtype.kind in "iu", "labels")


@dataclass(frozen=True)
class Listing:
    """An image's `place` in the folder that was added, and the `name` that its results get."""

    place: str
    name: str

    def __post_init__(self) -> None:
        name = Path(self.name)
        _require(name.name and not name.anchor and ".." not in name.parts, "name of results")


@dataclass(frozen=True)
class Batch:
    """The one model of all the images, as the bytes of its file, and how it is applied to them.

    `root` is the first folder that was added, and the fields from `output` to `block` are those of
    `apply_batch`. `written` says of each image that was run whether its labels were the user's.
    `is_open` says that the folder is the job in hand. While it is not, `objects` remembers whether
    it counts objects.
    """

    id: str = _new_id()
    model: Packed | None = None
    root: File | None = None
    output: File | None = None
    candidate: Annotated[int, Field(ge=0)] = 0
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    channels: tuple[str, ...] = ()
    level: Annotated[int, Field(ge=0)] = 0
    format: str = "tif"
    block: int | None = None
    pattern: str = ""
    written: dict[str, bool] = field(default_factory=dict)
    is_open: bool = False
    objects: bool | None = None


@dataclass(frozen=True)
class Work:
    """An image, and everything that was done on it.

    One with a `file` and no `pictures` is only listed: it is read, with `axes`, when first shown.
    `image` names one of that file's several images.
    `box` is the region of the grid that is solved, and `mask` has its shape. `history` maps a
    checksum of each recent set of strokes to the labels on show when it was painted, and `picks`
    to the name of the candidate that was then picked. `results` end with the latest accept's.
    `is_predicted` says that its candidates come from the batch's model, and not from its strokes.
    """

    name: str
    id: str = _new_id()
    file: File | None = None
    image: str | None = None
    axes: str | None = None
    doubt: str | None = None
    pictures: tuple[Picture, ...] = ()
    grid: LabelGrid | None = None
    strokes: StoredMarks = field(default_factory=lambda: NO_MARKS)
    strokes_name: str = SCRIBBLES
    strokes_file: File | None = None
    history: dict[str, Packed | None] = field(default_factory=dict)
    picks: dict[str, str] = field(default_factory=dict)
    box: Box | None = None
    mask: Packed | None = None
    candidates: Candidates | None = None
    current: int = 0
    preferred: str | None = None
    mixes: StoredMarks = field(default_factory=lambda: NO_MARKS)
    edits: StoredMarks = field(default_factory=lambda: NO_MARKS)
    covered: tuple[Covered, ...] = ()
    object_edits: tuple[dict[str, Any], ...] = ()  # each is an `Edit.to_data()`, over the grid
    undone_edits: tuple[dict[str, Any], ...] = ()
    results: tuple[Result, ...] = ()
    listing: Listing | None = None
    is_predicted: bool = False
    is_excluded: bool = False

    def __post_init__(self) -> None:
        shape, marks = self.shape, (self.strokes, self.mixes, self.edits)
        _require(all(one.shape == shape for one in marks if one), "strokes")
        sides = zip(self.region, shape, strict=True)
        _require(all(0 <= side.start < side.stop <= size for side, size in sides), "region")
        inside = [self.mask, *self.history.values()]
        if (found := self.candidates) is not None:
            count = len(found.labels)
            _require(
                0 <= self.current < count == len(found.names) == len(found.energies), "candidates"
            )
            numbered = [*found.objects, *found.object_classes]
            _require(len(found.objects) == len(found.object_classes) in (0, count), "objects")
            _require(all(one.dtype.kind in "iu" for one in numbered), "objects")
            _require(all(len(one.shape) == 1 for one in found.object_classes), "objects")
            inside += [*found.labels, *found.objects]
        size = tuple(side.stop - side.start for side in self.region)
        _require(all(one.shape == size for one in inside if one), "region")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape if self.grid else ()

    @property
    def region(self) -> Window:
        return tuple(slice(*side) for side in self.box) if self.box else whole(self.shape)

    @property
    def channels(self) -> list[Picture]:
        return [picture for picture in self.pictures if picture.is_channel]

    @property
    def files(self) -> list[Any]:
        """Every file that it was read from, the image's own first."""
        pictures = [file for picture in self.pictures for file in picture.pixels.files]
        pictures += [file for picture in self.pictures for file in picture.pixels.stated.files]
        return [file for file in (self.file, *pictures, self.strokes_file) if file]

    @property
    def is_touched(self) -> bool:
        """Whether the user has done more on it than look."""
        is_picked = self.preferred and self.candidates
        is_corrected = self.mixes or self.edits or self.object_edits
        has_results = not all(one.is_undone for one in self.results)
        return bool(self.strokes or is_corrected or is_picked or has_results)

    @property
    def is_blank(self) -> bool:
        return not (self.is_touched or self.candidates or self.is_excluded)

    def accepted(self, kind: Kind) -> Result | None:
        result = self.result(kind)
        return None if result is None or result.is_undone else result

    def result(self, kind: Kind) -> Result | None:
        """Where an accept goes. Those of another level or region are never written over."""
        return next(
            (one for one in self.results if (one.kind, one.grid) == (kind, self.grid)), None
        )


@dataclass(frozen=True)
class Saved:
    """A whole project. `shown` is the id of the image on show."""

    images: tuple[Work, ...]
    classes: tuple[ScribbleClass, ...]
    background: int
    settings: Settings
    shown: str | None = None
    filters: tuple[Filter, ...] = ()
    batch: Batch = field(default_factory=Batch)

    def __post_init__(self) -> None:
        _require(self.background in [known.value for known in self.classes], "classes")
        _require(len({work.id for work in self.images}) == len(self.images), "images")
