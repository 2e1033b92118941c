"""What the blocks of a large image must agree on, found once on a coarse grid over all of it.

Each block is first sketched: its pixels and evidence are averaged over the grid's cells. The
sketches together are small enough to solve whole. That answer then holds the rim of every block.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from ..arrays import Array, Window, block_means, shrink
from ..evidence.scene import Scene
from .candidates import Candidate, as_values, solve
from .evidence import BLURRED, Cues, blurred_cues, distance_cue
from .model import Model
from .problem import Problem

_FAR_REACHING = {"region", "distance"}  # cues that a block cannot work out from its own pixels

Sketch = dict[str, Array]
"""Cell means, (planes, *cells): of the cues, of the "pixels", and the cells' "marks"."""


def sketch(problem: Problem, pixels: Array, core: Window, cell: Sequence[int]) -> Sketch:
    """Of the `core` of a block, whose `pixels` have their channels first."""
    cues = {name: cue[:, *core] for name, cue in problem.cues.items() if name not in BLURRED}
    return {name: block_means(cue, cell).astype(np.uint8) for name, cue in cues.items()} | {
        "pixels": block_means(pixels[:, *core], cell),
        "marks": shrink(problem.marks[core], cell, np.maximum)[np.newaxis],
    }


@dataclass(frozen=True)
class Survey:
    """The far-reaching cues and the candidates on the coarse grid, and where finer pixels lie."""

    cues: Cues
    groups: tuple[tuple[Candidate, ...], ...]  # the candidates, in runs that are solved together
    marks: tuple[Array, ...]  # for each group, like the marks of strokes
    places: tuple[Array, ...]  # along each axis, of each pixel, in cells
    rim: tuple[tuple[int, int], ...] = ()  # the axis and the end of each face inside the image

    @classmethod
    def of(
        cls,
        model: Model,
        candidates: Sequence[Candidate],
        whole: Sketch,
        shape: Sequence[int],
        spacing: Sequence[float],
        cell: Sequence[int],
        cancel: Event | None,
    ) -> "Survey":
        """From the sketch of a whole image of that `shape` and `spacing`."""
        cues = dict(whole)
        steps = model.steps(np.multiply(spacing, cell).tolist())
        scene, (marks,) = Scene(cues.pop("pixels"), steps, model.calibration), cues.pop("marks")
        if model.appearance:
            cues |= blurred_cues(scene, cues)
        if not all(candidate.recipe.transfers for candidate in candidates):
            cues["distance"] = distance_cue(scene, marks, len(model.classes), model.rest)[0]
        problem = model.problem(scene, cues, marks).coarse
        groups: tuple[tuple[Candidate, ...], ...]
        if candidates[0].member is None:
            groups = tuple((candidate,) for candidate in candidates)
            held = [answer.labels + 1 for answer in solve(problem, candidates, cancel)]
        else:  # The labelings of one diverse solve share their constraints.
            groups = (tuple(candidates),)
            every = np.array([answer.labels for answer in solve(problem, model.candidates, cancel)])
            held = [(every[0] + 1) * (every == every[0]).all(axis=0)]
        places = []
        for length, size, step in zip(shape, cell, model.steps(spacing), strict=True):
            # A solve in one piece holds these cues for each pair of fine pixels. So do the blocks.
            pair = min(size, 2 if step < 2 else 1)
            centres = (np.arange(length) // pair + 0.5) * pair
            places.append(np.clip(centres / size - 0.5, 0, (length - 1) // size))
        far = {name: cue for name, cue in cues.items() if name in _FAR_REACHING}
        return cls(far, groups, tuple(held), tuple(places))

    def part(self, window: Window) -> "Survey":
        """No more than `window` needs, to send to a worker."""
        places = [along[side] for along, side in zip(self.places, window, strict=True)]
        cut = [slice(int(along[0]), int(along[-1]) + 2) for along in places]
        return Survey(
            {name: cue[:, *cut] for name, cue in self.cues.items()},
            self.groups,
            tuple(marks[*cut] for marks in self.marks),
            tuple(along - side.start for along, side in zip(places, cut, strict=True)),
            tuple(
                (axis, end)
                for axis, side in enumerate(window)
                for end, is_inside in (
                    (0, side.start > 0),
                    (-1, side.stop < len(self.places[axis])),
                )
                if is_inside
            ),
        )

    def solve(self, model: Model, block: Problem, cancel: Event | None) -> Array:
        """The labels of the block that this part covers, in the classes' own values."""
        far = {
            name: np.array([self._spread(row) for row in cue]) for name, cue in self.cues.items()
        }
        block = replace(block, cues=block.cues | far)
        answers = []
        for group, marks in zip(self.groups, self.marks, strict=True):
            answers += solve(block.with_marks(self._with_rim(block.marks, marks)), group, cancel)
        return as_values(answers, model.classes)

    def _with_rim(self, strokes: Array, held: Array) -> Array:
        marks, cells = strokes.copy(), [np.rint(along).astype(np.intp) for along in self.places]
        for axis, end in self.rim:
            others = cells[:axis] + cells[axis + 1 :]
            face = held.take(cells[axis][end], axis)[np.ix_(*others)]
            np.moveaxis(marks, axis, 0)[end] = face
        return np.where(strokes, strokes, marks)

    def _spread(self, cells: Array) -> Array:
        """Linear interpolation at the pixels."""
        values = cells.astype(np.float32)
        for axis, along in enumerate(self.places):
            below = along.astype(np.intp)
            share = (along - below).astype(np.float32).reshape(-1, *[1] * (cells.ndim - axis - 1))
            lower, values = values.take(below, axis), values.take(below + 1, axis, mode="clip")
            values -= lower
            values *= share
            values += lower
        spread: Array = np.rint(values, out=values).astype(np.uint8)
        return spread
