"""The model's candidates for one image, read just as a batch reads it. Off the main thread."""

from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from threading import Event

import numpy as np

from ...arrays import Array
from ...io.project.packed import Packed
from ...io.project.records import Batch, Work
from ...jobs.figures import ImageLabels
from ...jobs.matching import Overrides, spacing_for
from ...objects.filters import Filter
from ...segmentation.axes import shape_text, without_ones
from ...segmentation.model import Model
from ...segmentation.result import Segmentation
from ...segmentation.series import SeriesSegmenter
from ...segmentation.stack import Stack
from .classes import Classes
from .corrections import corrected_answer, corrected_strokes
from .own_labels import OwnLabels, own_labels
from .project import Project, previous_of
from .review import address_of


def packed(model: Model) -> Packed:
    np.savez(file := BytesIO(), allow_pickle=False, **model.to_arrays())
    return Packed(np.frombuffer(file.getvalue(), np.uint8))


@lru_cache(maxsize=1)
def unpacked(model: Packed) -> Model:
    try:
        arrays = dict(np.load(BytesIO(model.array.tobytes())))
    except Exception as error:  # A damaged archive fails in many ways.
        raise ValueError("The project's model is damaged: teach it again.") from error
    return Model.from_arrays(arrays)


def predicted(
    batch: Batch, model: Model, work: Work, previous: Array | None, cancel: Event
) -> Segmentation:
    """Over the image's region, and agreeing with its strokes."""
    image = _in_order(_read(batch, model, work))
    mask = work.mask.array.astype(bool) if work.mask else None
    marks = work.strokes
    if model.splitter and (work.mixes or work.edits):  # They cannot lie on top of objects.
        background = int(model.classes[0])
        marks = corrected_strokes(replace(work, candidates=None), background)
        previous = None if previous is None else corrected_answer(work, previous, background)
    if not np.isin(marks.values, model.classes).all():
        raise ValueError("The model does not know one of these classes yet: teach it again.")
    strokes = marks.dense(work.shape, work.region) if marks else None
    segmenter = SeriesSegmenter(image.crop(work.region) if work.box else image, mask)
    spacing, _ = spacing_for(model, image)
    result = segmenter.apply(model, strokes, spacing=spacing, previous=previous, cancel=cancel)
    if result.notes and not work.is_predicted:  # A batch fails on it too.
        raise ValueError(f"{result.notes[0]} Paint each class on it, or exclude it.")
    return result


def standing_in(
    batch: Batch, model: Model, work: Work, classes: Classes, cancel: Event
) -> ImageLabels:
    """A reviewed image's own labels, in its file's order of axes. The model fills any gaps."""
    image = _read(batch, model, work)
    ordered, filters = _in_order(image), filters_of(model)
    scene = ordered.with_spacing(spacing_for(model, image)[0])
    own = own_labels(work, classes, scene, filters)
    seen = own is not None
    if own is None or not own[0].all():
        anew = Project()
        whole = replace(
            work, box=None, mask=None, candidates=None, history={}, picks={}, results=()
        )
        anew.put(whole)
        anew.show(whole.id)
        anew.set_result(predicted(batch, model, whole, _last_seen(work), cancel))
        own = _filled(own, own_labels(anew.work, classes, scene, filters))
    labels, objects = own
    parts = (part.reshape(ordered.label_shape) for part in (labels, objects) if part is not None)
    return ImageLabels(
        *(ordered.labelled(one).transposed(image.label_axes).pixels for one in parts), seen=seen
    )


def _last_seen(work: Work) -> Array | None:
    """The answer that was left on show, if a solve of the whole image would start from it."""
    if work.box or work.mask or not work.history or (found := work.candidates) is None:
        return None
    labels = previous_of(work) if found.rough == work.current else found.labels[work.current]
    return labels.array if labels else None


def filters_of(model: Model) -> tuple[Filter, ...]:
    """As a project holds them, with the channels called by their numbers."""
    numbers = {name: number for number, name in enumerate(model.filter_channels, 1)}
    columns = (one.column.partition(" ") for one in model.filters)
    return tuple(
        replace(one, column=f"{figure}{space}{numbers.get(channel, channel)}")
        for one, (figure, space, channel) in zip(model.filters, columns, strict=True)
    )


def _filled(own: OwnLabels | None, rest: OwnLabels | None) -> OwnLabels:
    assert rest is not None
    if own is None:
        return rest
    gaps, objects = own[0] == 0, own[1]
    if objects is not None and rest[1] is not None:
        objects = np.where(gaps & (rest[1] > 0), rest[1] + objects.max(), objects)
    elif objects is not None:  # only some would be told apart
        objects = None
    return np.where(gaps, rest[0], own[0]), objects


def _read(batch: Batch, model: Model, work: Work) -> Stack:
    address = address_of(work)
    assert address is not None
    overrides = Overrides(batch.axes, batch.spacing, batch.channels, batch.level)
    image, _ = overrides.read(*address, model)
    shape = _in_order(image).label_shape
    if work.grid and without_ones(shape) != without_ones(work.shape):
        raise ValueError(
            f"It is shown as {shape_text(work.shape)}, but the model reads it as "
            f"{shape_text(shape)}: give it the axes and level of the taught images."
        )
    return image


def _in_order(image: Stack) -> Stack:
    return image.transposed("".join(role for role in "TZYXC" if role in image.axes))
