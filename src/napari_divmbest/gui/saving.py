"""Projects: from the workspace to a file, and from a file to layers."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import AVAILABLE_COLORMAPS

from ..io.atomic import check_spares_inputs
from ..io.project import (
    AcceptedObject,
    Header,
    ImageEntry,
    OtherResult,
    Placement,
    Project,
    fingerprint,
    read_project,
    relative_path,
    write_project,
)
from ..segmentation.editing.sparse import Array, SparseLabels
from ..segmentation.settings import Settings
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
    find_layers,
    layer_options,
    levels_of,
    object_colormap,
    placement_of,
)
from .opening import file_of, identity, read_with
from .session import Session
from .workspace import SESSIONS, Workspace


@dataclass(frozen=True)
class Reopened:
    """What the widget must do for a project's layers once they are in its viewer."""

    images: tuple[Image, ...]
    scores: dict[int, Image]
    problems: list[str]


REOPENED: WeakKeyDictionary[Labels, Reopened] = WeakKeyDictionary()


def refuse_to_overwrite_images(workspace: Workspace, path: Path) -> None:
    files = [file_of(layer) for layer in workspace.inputs.image_layers()]
    check_spares_inputs(path, [file[0] for file in files if file])


def save_project(workspace: Workspace, results: list[Labels], path: Path) -> None:
    """Take a copy of the state now, and write it in the background."""
    workspace.need_canvas()
    refuse_to_overwrite_images(workspace, path)
    workspace.candidate_layers.check(thorough=True)
    session, inputs = workspace.session, workspace.inputs
    arrays = {layer.metadata[PURPOSE]: np.array(layer.data) for layer in results}
    arrays[SCRIBBLES] = np.array(workspace.scribbles.data)
    for name, marks in (("choices", session.choices), ("edits", session.edits)):
        arrays[name] = np.stack([marks.indices, marks.values])
    if session.mask is not None:
        arrays["mask"] = session.mask
    # Only the labels of another open image are left out: they belong in its own project.
    others: list[OtherResult] = []
    for layer in (*find_layers(workspace.viewer, CLASSES), *find_layers(workspace.viewer, OBJECTS)):
        kind, owner, origins = (layer.metadata[key] for key in (PURPOSE, OWNER, ORIGINS))
        is_own = owner in (None, *map(identity, inputs.images))
        if layer not in results and (is_own or owner not in map(identity, inputs.image_layers())):
            arrays[f"other_{len(others)}"] = np.array(layer.data)
            others.append(OtherResult(layer.name, kind, placement_of(layer), dict(origins), is_own))
    layers = [*((None, layer) for layer in inputs.images), *inputs.scores.items()]
    header = Header(
        images=[_describe(layer, scores) for scores, layer in layers],
        placement=placement_of(workspace.scribbles),
        shape=list(session.shape),
        classes=list(session.classes.values()),
        background=session.background,
        settings=asdict(session.settings),
        box=[(side.start, side.stop) for side in session.box] if session.box else None,
        candidate=session.preferred,
        objects={n: origin for one in results for n, origin in one.metadata[ORIGINS].items()},
        others=others,
    )
    sources = [(levels_of(layer), file_of(layer)) for _, layer in layers]

    def work(_: object) -> None:
        for number, (levels, file) in enumerate(sources):
            entry = replace(header.images[number], fingerprint=fingerprint(levels[-1]))
            if file is not None and _find(entry, *file)[1] is None:
                entry = replace(entry, path=relative_path(file[0], path), reader=file[1])
            elif type(levels[0]) is np.ndarray:
                arrays[f"image_{number}"] = levels[0]
            header.images[number] = entry
        write_project(path, Project(header, arrays))

    workspace.chores.start("Saving", work, lambda _: workspace.say(f"Saved {path.name}."))


def _describe(layer: Image, scores: int | None) -> ImageEntry:
    low, high = layer.contrast_limits
    return ImageEntry(
        name=layer.name,
        path=None,
        reader=None,
        shape=[int(size) for size in layer.data.shape],
        fingerprint=0,
        rgb=bool(layer.rgb),
        placement=placement_of(layer),
        colormap=layer.colormap.name,
        contrast_limits=(float(low), float(high)),
        blending=layer.blending,
        scores=scores,
        channel=layer.metadata[CHANNEL][:2] if CHANNEL in layer.metadata else None,
    )


def _find(entry: ImageEntry, path: Path, reader: str) -> tuple[Any, str | None]:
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
            data, problem = _find(entry, *file)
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
