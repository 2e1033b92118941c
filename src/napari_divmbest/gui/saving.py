"""From the workspace to a project file."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from napari.layers import Image, Labels

from ..io.project import (
    Header,
    ImageEntry,
    OtherResult,
    Project,
    fingerprint,
    relative_path,
    write_project,
)
from .inputs import SCRIBBLES
from .layers import (
    CHANNEL,
    CLASSES,
    OBJECTS,
    ORIGINS,
    OWNER,
    PURPOSE,
    find_layers,
    levels_of,
    placement_of,
)
from .opening import file_of, identity
from .reopening import find_pixels
from .workspace import Workspace


def save_project(workspace: Workspace, results: list[Labels], path: Path) -> None:
    """Take a copy of the state now, and write it in the background."""
    workspace.need_canvas()
    workspace.inputs.check_spared(path)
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
            if file is not None and find_pixels(entry, *file)[1] is None:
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
