"""From a project file to layers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import AVAILABLE_COLORMAPS

from ..arrays import Array
from ..io.project import (
    AcceptedObject,
    Header,
    ImageEntry,
    Placement,
    fingerprint,
    read_project,
)
from ..segmentation.sparse import SparseLabels
from ..settings import Settings
from .inputs import SCRIBBLES
from .layers import (
    CHANNEL,
    CLASSES,
    FILE,
    OBJECTS,
    ORIGINS,
    OWNER,
    PURPOSE,
    class_colormap,
    layer_options,
    object_colormap,
)
from .opening import identity, read_with
from .session import Session
from .workspace import SESSIONS


@dataclass(frozen=True)
class Reopened:
    """What the widget must do for a project's layers once they are in its viewer."""

    images: tuple[Image, ...]
    scores: dict[int, Image]
    problems: list[str]


REOPENED: WeakKeyDictionary[Labels, Reopened] = WeakKeyDictionary()


def project_layers(path: Path) -> list[Layer]:
    """The layers of a project. The widget takes up its session when they reach a viewer."""
    project = read_project(path)
    try:
        return _make_layers(path.resolve(), project.header, project.arrays)
    except (TypeError, ValueError, LookupError) as error:
        raise ValueError(f"Cannot open {path.name}: it is damaged ({error}).") from error


def _make_layers(path: Path, header: Header, arrays: dict[str, Array]) -> list[Layer]:
    images, scores, problems, token = [], {}, [], uuid4()
    for number, entry in enumerate(header.images):
        data, problem, file = arrays.get(f"image_{number}"), None, None
        if entry.path is not None and entry.reader is not None:
            file = ((path.parent / entry.path).resolve(), entry.reader)
            data, problem = find_pixels(entry, *file)
        elif data is None:
            problem = f'The image "{entry.name}" came from no file. Open it again to go on.'
        if problem is not None and problem not in problems:
            problems.append(problem)
        if data is not None:
            image = Image(
                data,
                name=entry.name,
                rgb=entry.rgb,
                colormap=entry.colormap if entry.colormap in AVAILABLE_COLORMAPS else "gray",
                contrast_limits=entry.contrast_limits,
                blending=entry.blending,
                visible=entry.scores is None,
                metadata={FILE: file},
                **layer_options(entry.placement),
            )
            if entry.scores is None:
                if entry.channel is not None:
                    image.metadata[CHANNEL] = *entry.channel, token
                images.append(image)
            else:
                scores[entry.scores] = image

    session = Session(
        settings=Settings(**header.settings),
        shape=tuple(header.shape),
        classes={known.value: known for known in header.classes},
        background=header.background,
        box=tuple(slice(*side) for side in header.box) if header.box else None,
        mask=arrays["mask"].astype(bool) if "mask" in arrays else None,
        preferred=header.candidate,
        choices=SparseLabels(*arrays["choices"]),
        edits=SparseLabels(*arrays["edits"]),
    )
    owner, colours = identity(images[0]) if images else None, session.colours(background=False)
    stored: list[tuple[str, str, str, Placement, dict[int, AcceptedObject], bool]] = [
        (f"other_{n}", one.name, one.kind, one.placement, one.objects, one.same_image)
        for n, one in enumerate(header.others)
    ]
    stored += [
        (kind, kind, kind, header.placement, origins, True)
        for kind, origins in ((CLASSES, {}), (OBJECTS, header.objects))
        if kind in arrays
    ]
    results = [
        Labels(
            arrays[key],
            name=name,
            opacity=0.55,
            colormap=class_colormap(colours, "white") if kind == CLASSES else object_colormap(),
            metadata={PURPOSE: kind, OWNER: owner if is_own else token, ORIGINS: dict(origins)},
            **layer_options(placement),
        )
        for key, name, kind, placement, origins, is_own in stored
    ]
    scribbles = Labels(
        arrays[SCRIBBLES],
        name=SCRIBBLES,
        opacity=0.9,
        colormap=class_colormap(session.colours(background=True), "white"),
        metadata={PURPOSE: SCRIBBLES},
        **layer_options(header.placement),
    )
    SESSIONS[scribbles] = session
    REOPENED[scribbles] = Reopened(tuple(images), scores, problems)
    return [*scores.values(), *images, *results, scribbles]


def find_pixels(entry: ImageEntry, path: Path, reader: str) -> tuple[Any, str | None]:
    """An entry's pixels, if they can be had, and what is wrong with them, if anything."""
    if not path.exists():
        return None, f"The image {entry.path} is missing. Open it to go on."
    try:
        found = read_with(reader, path)
    except Exception as error:  # another plugin's reader may raise anything
        return None, f"The image {entry.path} cannot be read: {error}"
    fitting = []
    for data, options in found:
        levels = data if isinstance(data, list) else [data]
        if list(levels[0].shape) == entry.shape:
            if fingerprint(levels[-1]) == entry.fingerprint:
                return data, None
            fitting.append((options.get("name") == entry.name, data))
    if not fitting:
        return None, f"The image {entry.path} has changed its size since the project was saved."
    data = max(fitting, key=lambda named: named[0])[1]
    return data, f"The image {entry.path} has changed since the project was saved."
