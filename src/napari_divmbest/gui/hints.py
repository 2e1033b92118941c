"""What the user should do next."""

from dataclasses import replace
from functools import partial

from ..segmentation.axes import ROLES
from . import file_choices
from .comparing import Comparison
from .editor import Editor, Message
from .painting import new_scribbles, use_current_view
from .solving import Solver
from .source import is_too_large
from .state.classes import MOST_CLASSES
from .state.objects import has_objects


def next_step(
    editor: Editor, solver: Solver, comparison: Comparison, *, is_counting: bool = False
) -> Message:
    message, obstacle = editor.message, _obstacle(editor, solver, is_counting)
    if message is not None and (message.is_problem or obstacle is None):
        is_explained = obstacle and obstacle.is_problem and not message.offer
        return replace(message, offer=obstacle.offer) if obstacle and is_explained else message
    if obstacle is not None:
        return obstacle
    project, images = editor.project, editor.images
    work, counts = project.work, project.stroke_counts
    notes = [
        f"{name} has changed since the project was saved." for name in images.changed_files[:1]
    ]
    if images.doubt and images.source:
        roles = ", ".join(ROLES[role] for role in images.source.roles)
        notes.append(f"The axes are a guess ({roles}): check them in the Image tab.")
    offer = None
    if not counts and file_choices.is_one_of_several(editor):
        among = images.stated.among
        notes.append(f"Its file holds {among} images: choose another in the Image tab, or add all.")
        offer = f"Add all {among} to the list", partial(file_choices.add_all, editor)
    notes += [] if counts else file_choices.notes(editor)
    unpainted = [one for one in project.classes.known.values() if one.value not in counts]
    if is_counting and not solver.has_evidence:
        step = (
            "Paint a short stroke inside each of a few objects, and some on the background. With "
            "no gaps, paint cell walls as background."
        )
    elif not solver.has_evidence and not counts:
        step = "Click Paint beside a class, and draw a stroke on the image. Each class needs one."
    elif not solver.has_evidence:
        step = f'Now click Paint beside "{unpainted[0].name}", and draw a stroke on it.'
    elif work.candidates is None and solver.runner.runs:
        step = f"{solver.runner.runs[0].text}… You can go on painting."
    elif is_counting and (solver.is_stale or not has_objects(work)):
        step = "Counting…" if solver.runner.runs else "Press Count."
    elif is_counting:
        step = "Pick a candidate (the , and . keys), then correct, filter and export."
        if project.settings.border not in counts:
            step += " If neighbours merge, paint their walls with a border class."
    elif work.candidates is None:
        step = "Press Segment, or add a stroke."
    elif solver.is_stale and not solver.runner.runs:
        step = "These candidates are out of date. Press Segment."
    elif comparison.is_mixing:
        step = "Click a pink region to cycle just that region through the candidates."
    elif has_objects(work):
        step = "Compare with the , and . keys. Then correct, filter and export in the Count tab."
    else:
        step = "Compare with the , and . keys. Paint where all are wrong, or Accept the best."
        notes += work.candidates.result.notes if work.candidates.result else []
    if work.box and len(work.strokes.within(work.shape, work.region)) < len(work.strokes):
        notes.append("Strokes outside the region are ignored.")
    notes += filter(None, [solver.encoder.status])
    is_problem = bool(images.changed_files or solver.encoder.problem)
    return Message(" ".join([step, *notes]), is_problem, offer)


def _obstacle(editor: Editor, solver: Solver, is_counting: bool) -> Message | None:
    project, images, work = editor.project, editor.images, editor.project.work
    if images.problem is not None:
        return Message(images.problem, is_problem=True)
    if images.source is None and project.images:
        return Message("Choose an image from the list, or drag another into the window.")
    if images.source is None:
        name = "nuclei" if is_counting else "micrograph"
        sample = partial(editor.viewer.open_sample, "napari-divmbest", name)
        return Message("Drag an image into the window to start.", offer=("Try a sample", sample))
    unmatched = editor.labels.scribbles if editor.canvas is None else None
    if (layer := unmatched or (None if work.strokes else editor.stray)) is not None:
        shape = images.source.canvas(0).grid.layer_shape
        if layer.multiscale or is_too_large(layer):
            cause = "is a pyramid" if layer.multiscale else "is lazy, and too large to load"
        elif tuple(layer.data.shape) == shape:
            cause = f'has another scale or position than "{work.name}"'
        else:
            cause = f'has shape {tuple(layer.data.shape)}, but "{work.name}" needs {shape}'
        remake = partial(new_scribbles, editor, carry=True)
        return Message(f'"{layer.name}" {cause}.', True, ("Make a matching layer", remake))
    if len(project.stroke_counts) > MOST_CLASSES:
        return Message(
            f'"{work.strokes_name}" has more than {MOST_CLASSES} values, too many for scribbles. '
            "Make a new layer, then start from this one as a mask.",
            True,
            ("Make a new layer", partial(new_scribbles, editor)),
        )
    if solver.needs_region:
        return Message(
            "This image is too large to load whole. Zoom in on a part, or choose a region or a "
            "coarser level in the Image tab.",
            offer=("Use the current view", partial(use_current_view, editor)),
        )
    if (cover := images.covering()) is not None and (other := images.work_of(cover)):
        return Message(
            f'"{cover.name}" hides "{work.name}", which the strokes belong to.',
            offer=("Go to the upper image", partial(project.show, other.id)),
        )
    return None
