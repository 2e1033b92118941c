"""One model from the work on all of a project's images. This runs off the main thread."""

from dataclasses import replace
from math import isclose
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import USER_ERRORS, describe
from ...io.project.packed import Packed
from ...io.project.records import Saved, Work
from ...jobs.teaching import teach
from ...segmentation.marks import Marks
from ...segmentation.model import Model
from ...segmentation.stack import Stack
from ...settings import Settings
from ..layers import picture_layer
from ..opening import channel_names_in_file, corrected_axes, stored_image
from ..runner import Run
from ..source import Canvas, Source
from ..state.classes import Classes
from ..state.corrections import corrected_strokes
from ..state.own_labels import own_labels
from ..state.predicting import filters_of, packed, unpacked
from ..state.review import accepted_of, address_of, teachers


def model_for(
    saved: Saved, classes: Classes, run: Run, *, again: bool
) -> tuple[Packed, dict[str, Any]] | None:
    """The model that a run needs, and its options, unless that is the project's own.

    One that no longer answers to the settings, classes or pixel size is taught `again` anyway.
    """
    settings, options = _settings_of(saved), dict[str, Any]()
    model = old = unpacked(saved.batch.model) if saved.batch.model else None
    marks = (_strokes_of(work, classes) for work in teachers(saved.images))
    spacing = next(map(_typed_spacing, teachers(saved.images)), None)
    if (
        again
        or spacing not in (None, saved.batch.spacing)
        or model is None
        or replace(model.settings, reading="auto") != settings
        or not all(np.isin(one.values, model.classes).all() for one in marks)
    ):
        model, options = _taught(replace(saved, settings=settings), classes, run)
        options["spacing"] = spacing
    if model.splitter and filters_of(model) != saved.filters:
        model = model.with_filters(saved.filters, [str(n + 1) for n in range(model.channels)])
    return None if model is old else (packed(model), options)


def _settings_of(saved: Saved) -> Settings:
    """What the strokes mean on one image, such as "only these", says nothing of the others."""
    settings = saved.settings
    if settings.objects and saved.background != min(one.value for one in saved.classes):
        raise ValueError("To count a folder's objects, the first class must be the background.")
    return replace(settings, reading="auto")


def _taught(saved: Saved, classes: Classes, run: Run) -> tuple[Model, dict[str, Any]]:
    """Also the options with which a batch reads other files as the first image was read."""
    images, strokes, labels, options = [], [], [], dict[str, Any]()
    for work in teachers(saved.images):
        try:
            canvas = _canvas_of(work)
        except USER_ERRORS as error:
            raise ValueError(
                f'"{work.name}" cannot teach: {describe(error).rstrip(".")}. '
                "Put its file back, or exclude it."
            ) from error
        source, image = canvas.source, _image_of(work, canvas)
        marks = _strokes_of(work, classes)
        images.append(image.crop(work.region))
        strokes.append(Marks.of(marks.write(np.zeros(work.shape, np.int64))[work.region]))
        labels.append(_labels_of(work, classes, image, bool(saved.filters)))
        axes = corrected_axes(work, source.layers[0], source.roles) or work.axes
        options = options or {"axes": axes, "level": canvas.level, "candidate": 0}
    if not images:
        raise ValueError("Nothing teaches yet. Paint a stroke of each class on one of the images.")
    model = teach(images, strokes, saved.settings, run.cancel, run.progress, labels=labels)
    return model, options


def _typed_spacing(work: Work) -> tuple[float, ...] | None:
    """In micrometres, if the user gave the image another pixel size than its file does."""
    if (address := address_of(work)) is None:
        return None
    try:
        image = _canvas_of(work).source.stacks[0]
    except USER_ERRORS:  # Only teaching needs the image.
        return None
    stored = stored_image(address[0], address[1] or None)
    stated = stored.spacing if stored and stored.has_physical_size else None
    if not (image.has_physical_size and image.spacing):
        return None
    pairs = zip(image.spacing[::-1], (stated or (0,))[::-1], strict=False)
    return None if all(isclose(*pair, rel_tol=1e-4) for pair in pairs) else image.spacing


def _strokes_of(work: Work, classes: Classes) -> Marks:
    """Without what only the image on show knows, so that it does not matter which that is."""
    return corrected_strokes(replace(work, candidates=None), classes.background)


def _labels_of(work: Work, classes: Classes, image: Stack, is_filtered: bool) -> Array | None:
    """What the user vouched for, or painted until it looked right, if that holds elsewhere too.

    An object that a filter dropped is no sample of the background.
    """
    found = work.candidates
    is_vouched_for = accepted_of(work) or work.preferred or work.object_edits
    is_general = found and not (found.objects or work.is_predicted or work.current in found.placed)
    if not (is_vouched_for or is_general) or (own := own_labels(work, classes, image)) is None:
        return None
    labels = own[0][work.region]
    if is_filtered and accepted_of(work) and found and found.objects:
        labels[(found.objects[work.current].array > 0) & (labels == classes.background)] = 0
    return labels


def _canvas_of(work: Work) -> Canvas:
    """On layers that are in no viewer, so the image is read just as it is when on show."""
    pictures = [replace(one, pixels=replace(one.pixels)) for one in work.channels]
    if not (pictures and work.grid):
        raise ValueError("its image is closed")
    for picture in pictures:
        if not picture.pixels.open():
            raise ValueError("its file has changed since it was painted on")
    source, _ = Source.guessed(tuple(map(picture_layer, pictures)), work.grid.layer_shape)
    stated = {layer: one.pixels.stated for layer, one in zip(source.layers, pictures, strict=True)}
    source = replace(source, stated=stated)
    if (canvas := source.find(work.grid.placement, work.grid.layer_shape)) is None:
        raise ValueError("its strokes do not lie on it")
    return canvas


def _image_of(work: Work, canvas: Canvas) -> Stack:
    image = canvas.image()
    names = channel_names_in_file(work, image.length("C"))
    return replace(image, name=work.name, channel_names=names)
