"""Whole regions with closed outlines: quick cuts of a slice of an overview, for the weigher.

A network of its size cannot tell by itself what a long outline encloses.
"""

import numpy as np

from ..arrays import Array, Floats, pieces_at
from ..energy import Energy
from ..inference import minimize
from .contrast import OFFSETS, edge_lengths, gains_for, squared_differences, usual_squares
from .filters import blur
from .overview import PLANES

_STEPS = 256  # of the energy in one unit of a plane
_SQUARE = 1, 1


def draw_outlines(stack: Floats) -> None:
    """Fill "alike" in a slice's `PLANES`, and "touched" if the class has strokes there."""
    planes = dict(zip(PLANES, stack, strict=True))
    colours = np.array([planes[f"colour {index}"] for index in range(3)])
    usual = usual_squares(colours)
    squares = squared_differences(colours, OFFSETS[2], gains_for(usual, usual))
    nearby = blur(squares.mean(axis=0), (1, 2), _SQUARE) + 0.2
    flatness = 0.6 * np.exp(-2.4 * np.minimum(squares / nearby, 8))
    flatness += 0.4 * np.exp(-4 * np.minimum(squares, 5))

    def cut(gains: Array, price: float) -> Array:
        unary = np.zeros((*gains.shape, 2), np.int32)
        unary[..., 0] = gains * _STEPS
        per_edge = (_STEPS / edge_lengths(_SQUARE)).astype(np.float32)[:, None, None]
        weights = ((0.1 + price * flatness) * per_edge).astype(np.int32)
        return minimize(Energy.grid(unary, weights, OFFSETS[2])).labels

    colour, texture, detail = (planes[name] for name in ("colour", "coarse texture", "detail"))
    near = blur((colour + texture + detail) / 3, (1, 2), _SQUARE)
    far = blur(near, (4, 8), _SQUARE)
    found = {"alike": cut(0.1 * colour + (texture + detail) / 2 - 0.4 * near + 0.2 * far + 0.05, 2)}
    if (own := planes["own strokes"] > 0).any():
        to_own, to_other = (np.expm1(3 - 2 * planes[f"{whose} path"]) for whose in ("own", "other"))
        # Objects are usually inside the picture, so its frame is a stroke that lies some way off.
        inward = (np.minimum(along, along[::-1]) for along in map(np.arange, own.shape))
        to_frame, usual = (
            np.minimum.outer(*inward).astype(np.float32),
            np.minimum(to_own, to_other).mean() + 0.1,
        )
        nearer = np.log((np.minimum(to_other, to_frame + usual) + 0.5) / (to_own + 0.5))
        gains = 0.23 * colour + 0.38 * texture + 0.16 * detail - 0.35 * far + 0.05
        gains += 0.42 * np.clip(nearer - np.exp(-to_frame / usual) / 4, -2, 2)
        labels = cut(gains + 500 * own - 250 * planes["other strokes"], 4)
        found["touched"] = pieces_at(labels, np.flatnonzero(own & (labels == 1))) != 0
    for name, labels in found.items():
        planes[name][:] = np.where(labels, 1, -1)
