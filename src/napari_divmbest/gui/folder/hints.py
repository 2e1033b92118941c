"""What the user should do next with a folder."""

from collections.abc import Callable
from dataclasses import replace

from ..editor import Message
from ..solving import Solver
from ..state.objects import has_objects
from ..state.project import Project
from ..state.review import State, address_of, is_reviewed
from .job import FolderJob


def lacks_images(project: Project) -> bool:
    """An image or a sample that was opened for another job is no folder yet."""
    if project.batch.root is not None or project.batch.model is not None:
        return not project.images
    return sum(address_of(work) is not None for work in project.images.values()) < 2


def next_step(
    job: FolderJob, solver: Solver, usual: Message, try_sample: Callable[[], object]
) -> Message:
    """`usual` is the step for one image, which holds while that has a problem or lacks strokes."""
    editor, project, work = job.editor, job.project, job.project.work
    if editor.message is not None and (editor.message.is_problem or not usual.is_problem):
        return editor.message
    if lacks_images(project):
        return Message(
            "Press Add folder, and choose a folder of images.",
            offer=("Try a sample folder", try_sample),
        )
    state, outcome = job.state_of(work.id) if work.id else None, job.outcomes.get(work.id)
    if state is State.EXCLUDED:
        return Message("This image is excluded: it does not teach, and its row says so.")
    if state is State.FAILED and outcome and work.candidates is None:
        advice = "Exclude it." if usual.is_problem else "Paint each class on it, or exclude it."
        return Message(f"{outcome.text.rstrip('.')}. {advice}", is_problem=True)
    if usual.is_problem or usual.offer:
        return usual
    if solver.is_stale and solver.has_evidence and not solver.runner.runs:
        return Message("This image is not up to date.", offer=("Segment it", solver.segment))
    taught = sum(is_reviewed(one) and not one.is_excluded for one in project.images.values())
    if work.candidates is None:
        may_teach = taught and not work.strokes and project.batch.model is None
        return Message(f"{usual.text} Or press Teach and run.") if may_teach else usual
    if state is State.ACCEPTED and not is_reviewed(work):
        return Message(
            "The results hold labels of this image that were accepted elsewhere. The model's "
            "are on show, and take their place only if you accept or correct them."
        )
    if state is State.ACCEPTED:
        return Message("These labels are accepted. To change them, paint and accept again.")
    model = work.candidates.result.model if work.is_predicted and work.candidates.result else None
    if model and replace(project.settings, reading=model.settings.reading) != model.settings:
        return Message("The settings have changed since the model was taught. Teach again.")
    if project.batch.model is None and is_reviewed(work):
        then = "press Teach and run" if taught > 1 else "do one more of the list, or Teach and run"
        counting = " To count things, tick Count objects." * (not has_objects(work))
        return Message(f"Paint on any mistake. Then {then}.{counting}")
    step = (
        "If it is right, accept it (key 0). If not, try another candidate, or paint on the mistake."
    )
    if model and set(model.classes.tolist()) <= {*project.stroke_counts, model.settings.border}:
        return Message(step, offer=("Use only my strokes here", solver.segment_without_model))
    return Message(step)
