"""What the user should do next."""

from dataclasses import replace
from functools import partial

from ..segmentation.axes import ROLES
from . import file_choices, practice
from .accepting import can_accept
from .comparing import Comparison
from .editor import Editor, Message
from .painting import brush_class, new_scribbles, use_current_view
from .solving import Solver
from .source import is_too_large
from .state.classes import MOST_CLASSES
from .state.objects import has_objects
from .state.review import accepted_of


def next_step(editor: Editor, solver: Solver, comparison: Comparison) -> Message:
    message, obstacle = editor.message, _obstacle(editor, solver)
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
        notes.append(f"The axes are a guess ({roles}): check them under Image setup.")
    offer = None
    if not counts and file_choices.is_one_of_several(editor):
        among = images.stated.among
        notes.append(f"Its file holds {among} images: choose one under Image setup, or add all.")
        offer = f"Add all {among} to the list", partial(file_choices.add_all, editor)
    if _is_other_jobs_sample(editor):
        offer = "Try this job's sample", partial(practice.open_sample, editor)
    notes += [] if counts else file_choices.notes(editor)
    step = _step(editor, solver, comparison)
    if can_accept(editor) and work.candidates and work.candidates.result and not has_objects(work):
        notes += work.candidates.result.notes
    if work.box and len(work.strokes.within(work.shape, work.region)) < len(work.strokes):
        notes.append("Strokes outside the region are ignored.")
    notes += filter(None, [solver.encoder.status])
    is_problem = bool(images.changed_files or solver.encoder.problem)
    return Message(" ".join([step, *notes]), is_problem, offer)


def _step(editor: Editor, solver: Solver, comparison: Comparison) -> str:
    project, work = editor.project, editor.project.work
    is_counting = project.settings.objects
    verb = "Count" if is_counting else "Segment"
    if not solver.has_evidence:
        is_next = not (work.strokes or project.batch.is_open) and any(
            one.strokes and one.files for one in project.images.values()
        )
        return _what_to_paint(editor) + " Or let Run a folder reuse your earlier strokes." * is_next
    if solver.is_stale and solver.runner.runs:
        return f"{verb}ing… You can go on painting."
    if work.candidates is None:
        return f"Press {verb}, or add a stroke."
    if solver.is_stale:
        return f"These candidates are out of date. Press {verb}."
    if comparison.is_mixing:
        return "Click a pink region to cycle just that region through the candidates."
    if is_counting != has_objects(work):
        return "The folder was taught for the other job. Change its Count objects, and teach again."
    if is_counting:
        return (
            "Click the picture that counts best. If many objects are wrong, paint on one; "
            "if a few are, correct them. Then export the table."
        )
    if editor.candidate_layers.is_veiled and accepted_of(work):
        return "These labels are accepted. Export or measure them, or paint to go on."
    return (
        "Click the best picture, or step through them with the , and . keys. Paint on any "
        "mistake. When it is right, Accept."
    )


def _is_other_jobs_sample(editor: Editor) -> bool:
    project, due = editor.project, practice.due_sample(editor)
    shown = practice.sample_of(project.work)
    if project.batch.is_open or shown is None or "nuclei" not in (shown, due):
        return False
    return due not in map(practice.sample_of, project.images.values())


def class_to_paint(editor: Editor) -> int:
    """One that lacks strokes: the one in hand, or else an object, which the user is after."""
    project, in_hand = editor.project, brush_class(editor)
    painted, background = project.stroke_counts, project.classes.background
    return min(project.classes.known, key=lambda v: (v in painted, v != in_hand, v == background))


def _what_to_paint(editor: Editor) -> str:
    project, classes = editor.project, editor.project.classes
    due = classes.known[class_to_paint(editor)]
    if due.value == classes.background and project.settings.objects:
        where = "between the objects, close to them too. With no gaps, follow their walls"
    elif due.value == classes.background:
        where = "on what you do not want"
    else:
        where = "inside each of a few objects" if project.settings.objects else "on what you want"
    if due.value == brush_class(editor):
        return f"Hold the mouse button down on the image, and draw a stroke {where}."
    click = "Now click" if project.stroke_counts else "Click"
    return f'{click} Paint beside "{due.name}", and draw a stroke {where}.'


def _obstacle(editor: Editor, solver: Solver) -> Message | None:
    project, images, work = editor.project, editor.images, editor.project.work
    if images.problem is not None:
        return Message(images.problem, is_problem=not images.is_reading)
    if images.source is None and project.images:
        return Message("Choose an image from the list, or drag another into the window.")
    if images.source is None:
        text = "Drag an image into the window, or press Open."
        return Message(text, offer=("Try a sample", partial(practice.open_sample, editor)))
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
            "coarser level under Image setup.",
            offer=("Use the current view", partial(use_current_view, editor)),
        )
    if (cover := images.covering()) is not None and (other := images.work_of(cover)):
        return Message(
            f'"{cover.name}" hides "{work.name}", which the strokes belong to.',
            offer=("Go to the upper image", partial(project.show, other.id)),
        )
    return None
