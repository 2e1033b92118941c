"""One model from images whose files may differ in their channels, pixel size and time points."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from threading import Event
from typing import Any

from ..arrays import Array
from ..segmentation.marks import Marks
from ..segmentation.model import Model
from ..segmentation.segmenter import Progress
from ..segmentation.stack import Stack
from ..segmentation.training import train
from ..settings import Settings
from .channels import with_named_channels


def teach(
    images: Sequence[Stack],
    marks: Sequence[Marks],
    settings: Settings,
    cancel: Event | None = None,
    progress: Progress | None = None,
    labels: Sequence[Array | None] = (),
) -> Model:
    """`train` on each time point that has strokes, with the first image's channels.

    `labels` are each image's accepted classes, if any. Without strokes, a series teaches
    by its middle time point.
    """
    first = images[0]
    parts: dict[str, list[Any]] = {"images": [], "scribbles": [], "spacing": [], "labels": []}
    for given, strokes, accepted in zip(images, marks, labels or [None] * len(images), strict=True):
        try:
            image = with_named_channels(given, first.channel_names)
        except ValueError as error:
            raise ValueError(f"{given.name}: {error}") from error
        if (image.length("C"), image.space_axes) != (first.length("C"), first.space_axes):
            raise ValueError(
                f"{image.name} is {image.space_axes} with {image.length('C')} channel(s), but "
                f"{first.name} is {first.space_axes} with {first.length('C')}."
            )
        are_comparable = image.has_physical_size and first.has_physical_size
        spacing, painted = (image if are_comparable else first).spacing, strokes.by_time(image)
        for time in painted or [image.length("T") // 2] * (accepted is not None):
            scribbles = painted[time].dense(image.space_shape) if painted else None
            known = None if accepted is None else image.labelled(accepted).take("T", time).pixels
            for part, value in zip(
                parts.values(), (image.read(time), scribbles, spacing, known), strict=True
            ):
                part.append(value)
    options: dict[str, Any] = parts | asdict(settings) | {"cancel": cancel, "progress": progress}
    model = train(channel_axis=-1, **options)
    return replace(model, channel_names=tuple(first.channel_names))
