"""Writing the candidate on show into a result layer, and taking that back."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from ..arrays import Array
from ..io.project import AcceptedObject
from .layers import (
    CLASSES,
    OBJECTS,
    ORIGINS,
    OWNER,
    PURPOSE,
    add_layer,
    class_colormap,
    find_layers,
    object_colormap,
    write_undoably,
)
from .opening import identity
from .painting import clear_strokes
from .session import Session
from .workspace import Workspace

_UNDO_STEPS = 20


class AcceptAs(Enum):
    CLASSES = "as classes"
    OBJECT = "as the next object"
    INSTANCES = "as separate instances"


@dataclass(frozen=True)
class _Step:
    """An accept. `before` is the session as it was, for the parts that accepting changes."""

    layer: Labels
    indices: tuple[Array, ...]
    old_values: Array
    old_origins: dict[int, AcceptedObject]
    before: Session
    cleared_strokes: bool


class Acceptance(QObject):
    """Classes and objects go to two layers, so that one kind never overwrites the other."""

    accepted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.steps: list[_Step] = []
        self.latest = OBJECTS
        workspace.synced.connect(self._follow_undo)
        workspace.layers_changed.connect(self._drop_lost_steps)

    def layer(self, purpose: str) -> Labels | None:
        """The result layer of the present image. Another image's is never written over."""
        canvas, images = self.workspace.canvas, self.workspace.inputs.images
        for layer in reversed(find_layers(self.workspace.viewer, purpose)):
            is_own = layer.metadata[OWNER] in (None, *map(identity, images))
            if canvas and is_own and canvas.source.locate(layer) == canvas:
                return layer
        return None

    def layers(self) -> list[Labels]:
        """The result layers, the one last used first."""
        purposes = dict.fromkeys((self.latest, OBJECTS, CLASSES))
        return [layer for purpose in purposes if (layer := self.layer(purpose)) is not None]

    def accept(self, how: AcceptAs) -> None:
        workspace, session = self.workspace, self.workspace.session
        if session.candidates is None:
            raise ValueError("There is nothing to accept yet. Paint strokes and press Segment.")
        canvas = workspace.need_canvas()
        workspace.candidate_layers.check(thorough=True)
        classes = session.version(session.current).write(
            np.zeros(session.shape, workspace.scribbles.data.dtype)
        )
        solved = np.zeros(session.shape, bool)
        solved[session.region] = True if session.mask is None else session.mask
        solved |= classes != 0
        classes[classes == session.background] = 0
        if how is AcceptAs.CLASSES:
            self._accept_classes(classes, solved)
        elif not classes.any():
            raise ValueError("This candidate is all background, so there is no object to accept.")
        elif how is AcceptAs.OBJECT:
            self._accept_object(classes)
        else:
            from ..objects.instances import split_instances

            def done(instances: Array) -> None:
                workspace.sync()
                if workspace.session is session and workspace.canvas == canvas:
                    self._accept_instances(instances, classes, solved)

            workspace.chores.start(
                "Splitting objects",
                lambda job: split_instances(classes, canvas.spacing, job.cancel),
                done,
            )

    def _accept_classes(self, classes: Array, solved: Array) -> None:
        layer = self._need_layer(CLASSES)
        layer.colormap = class_colormap(self.workspace.session.colours(background=False), "white")
        self._write(layer, np.where(solved, classes, self.workspace.view(layer.data)))
        self.workspace.say(f'Accepted into "{layer.name}". Measure or export it under Results.')

    def _accept_object(self, classes: Array) -> None:
        session, layer = self.workspace.session, self._need_layer(OBJECTS)
        objects = self.workspace.view(layer.data)
        free = (classes != 0) & (objects == 0)
        if not free.any():
            raise ValueError("Earlier objects already cover all of this one.")
        number = int(objects.max()) + 1
        values, counts = np.unique(classes[free], return_counts=True)
        self._write(layer, np.where(free, number, objects), clears_strokes=True)
        layer.metadata[ORIGINS][number] = AcceptedObject(int(values[counts.argmax()]), split=False)
        session.drop_corrections()
        session.candidates = None
        clear_strokes(self.workspace)
        self.workspace.candidate_layers.show()
        self.workspace.say(f"Accepted object {number}. Paint strokes for the next one.")

    def _accept_instances(self, instances: Array, classes: Array, solved: Array) -> None:
        """These replace an earlier split of the same area, but not objects accepted one by one."""
        layer = self._need_layer(OBJECTS)
        objects, origins = self.workspace.view(layer.data).copy(), layer.metadata[ORIGINS]
        split = [number for number, known in origins.items() if known.split]
        objects[solved & np.isin(objects, split)] = 0
        inside = np.nonzero(instances)
        found, free = instances[inside], objects[inside] == 0
        is_new = np.bincount(found, free) > np.bincount(found) / 2
        numbers = (np.cumsum(is_new) + objects.max()) * is_new
        objects[inside] = np.where(free, numbers[found], objects[inside])
        self._write(layer, objects)
        values = np.zeros(len(numbers), np.int64)
        values[found] = classes[inside]
        for number, value in zip(numbers[is_new].tolist(), values[is_new].tolist(), strict=True):
            origins[number] = AcceptedObject(value, split=True)
        count = f"{is_new.sum()} object{'s' * int(is_new.sum() != 1)}"
        self.workspace.say(f"Accepted {count}. Measure or export them under Results.")

    def _need_layer(self, purpose: str) -> Labels:
        workspace, self.latest = self.workspace, purpose
        if (layer := self.layer(purpose)) is None:
            canvas = workspace.need_canvas()
            dtype = np.int32 if purpose == OBJECTS else workspace.scribbles.data.dtype
            layer = canvas.make_layer(
                np.zeros(canvas.layer_shape, dtype),
                name=purpose,
                colormap=object_colormap(),
                opacity=0.55,
                metadata={PURPOSE: purpose, OWNER: identity(canvas.source.layers[0]), ORIGINS: {}},
            )
            add_layer(workspace.viewer, layer, under=workspace.lowest_overlay())
        layer.events.set_data.connect(workspace.sync_soon)
        return layer

    def _write(self, layer: Labels, labels: Array, *, clears_strokes: bool = False) -> None:
        workspace, session = self.workspace, self.workspace.session
        changed = np.nonzero(labels != workspace.view(layer.data))
        indices = workspace.need_canvas().layer_indices(changed)
        if len(changed[0]):
            origins, before = dict(layer.metadata[ORIGINS]), replace(session, candidates=None)
            step = _Step(layer, indices, layer.data[indices], origins, before, clears_strokes)
            self.steps = [*self.steps[1 - _UNDO_STEPS :], step]
        write_undoably(layer, indices, labels[changed])
        self.accepted.emit()
        # The result is easier to judge without the candidate showing through it.
        for slot in workspace.candidate_layers.in_use:
            if slot.layer is not None and slot.layer.visible:
                slot.layer.visible = False

    def undo(self) -> None:
        """Take back the last accept, with the strokes and corrections that it cleared."""
        workspace, session = self.workspace, self.workspace.session
        step = self.steps.pop()
        write_undoably(step.layer, step.indices, step.old_values)
        step.layer.metadata[ORIGINS] |= step.old_origins
        if step.cleared_strokes:
            strokes = step.before.strokes.without(session.strokes.indices)
            places = np.unravel_index(strokes.indices, session.shape)
            indices = workspace.need_canvas().layer_indices(places)
            write_undoably(workspace.scribbles, indices, strokes.values)
            workspace.sync()
            session.choices, session.edits = step.before.choices, step.before.edits
            session.covered = step.before.covered
        workspace.candidate_layers.show()
        workspace.say("The last accept was undone.")

    def _follow_undo(self) -> None:
        """napari's own undo, on either layer that an accept changed, undoes all of it."""
        if not self.steps:
            return
        step = self.steps[-1]
        strokes = step.before.strokes
        if (step.cleared_strokes and strokes and self.workspace.session.strokes == strokes) or (
            step.layer.data[tuple(axis[0] for axis in step.indices)] == step.old_values[0]
            and np.array_equal(step.layer.data[step.indices], step.old_values)
        ):
            self.undo()

    def _drop_lost_steps(self) -> None:
        layers = self.layers() if self.steps else []
        self.steps = [step for step in self.steps if step.layer in layers]
