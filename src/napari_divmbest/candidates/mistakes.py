"""What says how far the mistake reaches that a corrective stroke has touched."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from ..arrays import Array, Floats, block_means, pieces_at, shrink, spread_indices
from ..evidence.description import Description
from ..evidence.filters import blur
from ..evidence.forest import Forest
from ..evidence.gathering import Evidence
from ..evidence.geodesics import geodesic, plain_lengths
from ..evidence.nats import STEPS_PER_NAT
from ..threads import parallel_map

_SAMPLES = 1000
_CLOSE, _SLIVER = 19, 3  # pixels
_AGREED = 0.75  # of the new answers
_SAY = 3  # nats


@dataclass(frozen=True, eq=False)
class Mistake:
    """The strokes of one class, where they lie on labels of another."""

    suspects: Array  # flat indices of the pixels that have such a label
    in_reach: Array  # those of them that the `allowance` lets change
    _image: Description
    _fine: Sequence[Array]
    _coarse: Floats  # (clues, cells)
    _overall: Floats

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        labels: Array,
        index: int,
        fresh: Sequence[Array],
        cancel: Event | None,
    ) -> "Mistake":
        """`fresh` answer all the strokes: the first, the nearest to `labels`, and then all."""
        image, strokes = evidence.image, evidence.strokes
        is_wrong = (strokes == index + 1) & (labels != index)
        wrong = np.flatnonzero(is_wrong)
        is_suspect = np.isin(labels, np.unique(labels.take(wrong)), kind="table")
        suspects = np.flatnonzero(is_suspect)

        # What the stroke's pixels have that the others with their label lack.
        features = image.features(cancel)
        samples = [
            features.take(at[spread_indices(len(at), _SAMPLES)], 1) for at in (suspects, wrong)
        ]
        forest = Forest.fit(samples, np.arange(len(features)), groves=2, smallest=1, bag=64)
        unlike, like = forest.costs(features).reshape(2, *labels.shape)
        likeness = np.subtract(unlike, like, dtype=np.int16)
        changes = [is_suspect & (one == index) for one in fresh]
        touched = [pieces_at(one, wrong) != 0 for one in changes[:2]]
        votes: Any = np.sum(changes, axis=0, dtype=np.uint8) * np.float32(1 / len(changes))
        fine: list[Array] = [
            likeness / np.float32(2 * STEPS_PER_NAT),
            *changes[:2],
            *touched,
            votes,
        ]

        def cells(mask: Array) -> Array:
            return shrink(mask, image.factors, np.logical_or)

        def nearby(values: Array, *scales: float) -> Floats:
            return blur(block_means(values, image.factors), scales, image.coarse.spacing)

        paths, stroke = image.path_lengths(), cells(is_wrong)
        straight = plain_lengths(image.coarse.shape, image.coarse.spacing)
        fenced = np.where(cells(is_suspect), paths, 20 * paths)
        others, own = cells((strokes != 0) & (strokes != index + 1)), ~cells(labels != index)
        starts = [
            (stroke, paths),
            (stroke, straight),
            (stroke, fenced),
            (others, paths),
            (others, straight),
            (own, straight),
            (own, paths),
        ]
        farthest = np.float32(np.linalg.norm(np.multiply(labels.shape, image.fine.spacing)))
        distances = parallel_map(
            lambda start: np.log1p(np.minimum(geodesic(*start), 4 * farthest)) / 3, starts
        )
        colours = image.coarse.colours
        painted = colours[:, stroke]
        offsets = (colours.T - painted.mean(axis=1)) / (painted.std(axis=1) + np.float32(0.02))
        coarse = np.array(
            [
                *distances,
                np.log1p(np.square(offsets).mean(axis=-1)).T / 2,
                nearby(fine[0], 2),
                nearby(fine[0], 2, 4, 8),
                nearby(votes, 2, 4),
                nearby(labels == index, 2, 4),
                nearby(labels == index, 2, 4, 8, 16),
            ],
            np.float32,
        ).reshape(-1, stroke.size)

        def size(mask: Array) -> float:
            return float(np.log((np.count_nonzero(mask) + 1) / labels.size) / 5)

        at_stroke = coarse[:, stroke.reshape(-1)]
        overall = [
            *at_stroke[3:].mean(axis=1),
            at_stroke[5].max(),
            *map(size, (is_wrong, is_suspect, labels == index, changes[1], touched[1])),
            np.log(farthest) / 5,
            index == evidence.outer,
            labels.ndim - 2,
        ]
        is_close = image.enlarged(distances[1] < np.log1p(_CLOSE) / 3)
        in_reach = np.flatnonzero(is_suspect & (is_close | touched[1] | (votes > _AGREED)))
        return cls(suspects, in_reach, image, fine, coarse, np.array(overall, np.float32))

    def allowance(self, clues: Floats) -> Floats:
        """Nats to add to the odds at those clues, so that a stroke leaves alone what was right.

        Away from the stroke, only what nearly all the new answers change may change, and no mere
        sliver along an outline.
        """
        touched, votes, straight, to_class, votes_around = clues[[4, 5, 7, 11, 16]]
        is_sliver = (to_class < np.log1p(_SLIVER) / 3) & (votes_around < 1 / 3)
        is_agreed = votes > _AGREED
        is_close = (touched > 0) | (straight < np.log1p(_CLOSE) / 3)
        away = np.where(is_agreed & ~is_sliver, -_SAY, -np.inf)
        return np.where(is_close, _SAY * is_agreed * touched, away).astype(np.float32)

    def clues(self, pixels: Array) -> Floats:
        """(clues, pixels), at those flat indices."""
        cells = self._image.cells_at(pixels)
        overall = np.broadcast_to(self._overall[:, None], (len(self._overall), len(pixels)))
        fine: list[Array] = [plane.take(pixels) for plane in self._fine]
        return np.vstack([*fine, self._coarse.take(cells, axis=1), overall], dtype=np.float32)
