"""What the user should do next."""

from dataclasses import replace
from functools import partial

from napari.layers import Image

from ..segmentation.axes import ROLES
from .comparing import Comparison
from .inputs import is_too_large
from .regions import region_in_view
from .session import MOST_CLASSES
from .solving import Solver
from .workspace import Message, Workspace


def next_step(workspace: Workspace, solver: Solver, comparison: Comparison) -> Message:
    message, obstacle = workspace.message, _obstacle(workspace, solver)
    if message is not None and (message.is_problem or obstacle is None):
        is_explained = obstacle and obstacle.is_problem and not message.offer
        return replace(message, offer=obstacle.offer) if obstacle and is_explained else message
    if obstacle is not None:
        return obstacle
    session = workspace.session
    candidates = session.candidates
    notes = []
    if workspace.inputs.doubt and (source := workspace.inputs.source):
        roles = ", ".join(ROLES[role] for role in source.roles)
        notes.append(f"The axes are a guess ({roles}): check them in the Image tab.")
    unpainted = [one for one in session.classes.values() if one.value not in session.stroke_counts]
    if not solver.has_evidence and not session.stroke_counts:
        step = "Click Paint beside a class, and draw a stroke on the image. Each class needs one."
    elif not solver.has_evidence:
        step = f'Now click Paint beside "{unpainted[0].name}", and draw a stroke on it.'
    elif candidates is None and solver.runner.jobs:
        step = f"{solver.runner.jobs[0].text}… You can go on painting."
    elif candidates is None:
        step = "Press Segment, or add a stroke."
    elif solver.is_stale and not solver.runner.jobs:
        step = "These candidates are out of date. Press Segment."
    elif comparison.is_mixing:
        step = "Click a pink region to cycle just that region through the candidates."
    else:
        step = "Compare with the , and . keys. Paint where all are wrong, or Accept the best."
        notes += candidates.result.notes if candidates.result else []
    if session.box is not None and session.strokes_outside_region():
        notes.append("Strokes outside the region are ignored.")
    return Message(" ".join([step, *notes]))


def use_current_view(workspace: Workspace) -> None:
    canvas = workspace.need_canvas()
    whole = canvas.source.canvas(canvas.level)
    workspace.set_region(canvas.level, *region_in_view(workspace.viewer, whole))


def _obstacle(workspace: Workspace, solver: Solver) -> Message | None:
    inputs, layer = workspace.inputs, workspace.scribbles
    if inputs.problem is not None:
        return Message(inputs.problem, is_problem=True)
    if inputs.source is None:
        sample = partial(workspace.viewer.open_sample, "napari-divmbest", "micrograph")
        return Message("Drag an image into the window to start.", offer=("Try a sample", sample))
    if layer is not None and workspace.canvas is None:
        image = inputs.images[0]
        shape = inputs.source.canvas(0).layer_shape
        if layer.multiscale or is_too_large(layer):
            cause = "is a pyramid" if layer.multiscale else "is lazy, and too large to load"
        elif tuple(layer.data.shape) == shape:
            cause = f'has another scale or position than "{image.name}"'
        else:
            cause = f'has shape {tuple(layer.data.shape)}, but "{image.name}" needs {shape}'
        remake = partial(workspace.new_scribbles, keep_strokes=True)
        return Message(f'"{layer.name}" {cause}.', True, ("Make a matching layer", remake))
    if len(workspace.session.stroke_counts) > MOST_CLASSES:
        return Message(
            f'"{layer.name}" has more than {MOST_CLASSES} values, too many for scribbles. Make '
            "a new layer, then start from this one as a mask.",
            True,
            ("Make a new layer", workspace.new_scribbles),
        )
    if solver.needs_region:
        return Message(
            "This image is too large to load whole. Zoom in on a part, or choose a region or a "
            "coarser level in the Image tab.",
            offer=("Use the current view", partial(use_current_view, workspace)),
        )
    if layer is not None and (other := inputs.covering_image()) is not None:
        return Message(
            f'"{other.name}" hides "{inputs.images[0].name}", which the strokes belong to.',
            offer=("Start on the upper image", partial(_start_on, workspace, other)),
        )
    return None


def _start_on(workspace: Workspace, image: Image) -> None:
    workspace.inputs.choose_image(image)
    workspace.reread()
    workspace.new_scribbles()
