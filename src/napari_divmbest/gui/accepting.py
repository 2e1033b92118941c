"""The Accept button."""

from enum import Enum

import numpy as np

from ..arrays import Array
from .editor import Editor
from .state import accepting


class AcceptAs(Enum):
    CLASSES = "as classes"
    OBJECT = "as the next object"
    INSTANCES = "as separate instances"


def can_accept(editor: Editor) -> bool:
    """Whether the candidate on show is that of the present strokes, settings and filters."""
    candidates = editor.project.work.candidates
    return candidates is not None and not candidates.is_stale and editor.counter.is_settled


def accept(editor: Editor, how: AcceptAs) -> None:
    """Classes and objects go to two layers, so that one kind never overwrites the other."""
    project, work = editor.project, editor.project.work
    background = project.classes.background
    tally = editor.counter.settled()
    of_objects = tally.classes()[tally.shown] if tally else None
    classes, solved = accepting.classes_on_show(work, background, project.label_dtype, of_objects)
    if how is AcceptAs.CLASSES:
        step = accepting.as_classes(work, classes, solved)
        _take(editor, step, f'Accepted into "{step.after.name}". Export or measure it.')
    elif not classes.any() and (tally is None or how is AcceptAs.OBJECT):
        raise ValueError("This candidate is all background, so there is no object to accept.")
    elif how is AcceptAs.OBJECT:
        step = accepting.as_next_object(work, classes)
        number = step.after.labels.array.max()
        _take(editor, step, f"Accepted object {number}. Paint strokes for the next one.")
    elif tally is None:
        _split_and_accept(editor, classes, solved)
    else:
        objects = np.zeros(work.shape, np.int32)
        objects[work.region] = tally.shown
        step, count = accepting.as_instances(work, objects, classes, solved, tally.parents())
        _take(editor, step, _accepted(count))


def undo(editor: Editor) -> None:
    """Take back the last accept, with the strokes and corrections that it cleared."""
    editor.candidate_layers.is_veiled = False
    editor.project.undo_accept()
    editor.say("The last accept was undone.")


def _accepted(count: int) -> str:
    return f"Accepted {count} object{'s' * (count != 1)}. Export or measure them."


def _split_and_accept(editor: Editor, classes: Array, solved: Array) -> None:
    from ..objects.instances import split_instances

    project, image, canvas = editor.project, editor.project.work.id, editor.images.require_canvas()

    def done(instances: Array) -> None:
        """The user may have gone on to another image by now."""
        work = project.images.get(image)
        if work is None or work.grid != canvas.grid:
            editor.complain("The image changed while its objects were split. Accept them again.")
            return
        step, count = accepting.as_instances(work, instances, classes, solved)
        _take(editor, step, _accepted(count), image)

    editor.chores.start(
        "Splitting objects", lambda run: split_instances(classes, canvas.spacing, run.cancel), done
    )


def _take(editor: Editor, step: accepting.Accept, text: str, image: str | None = None) -> None:
    if image in (None, editor.project.shown):
        # The result is easier to judge without the candidate showing through it.
        editor.candidate_layers.is_veiled = True
    editor.project.accept(step, image)
    editor.say(text)
