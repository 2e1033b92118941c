"""The small network that weighs the cues. `training/train.py` makes its numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..evidence.gathering import Evidence
from .summary import DEEP_NUMBERS, are_fine, summarise

NUMBERS = Path(__file__).with_name("weigher.npz")
USUAL_NATS = 1.5  # A class's offset is its cost where every cue costs this much.
HEAVIEST = 3.9  # a weight whose product with any byte still fits the energies' integers

Weights = dict[str, tuple[float, ...]]  # by the cue's name, one for each class


@dataclass(frozen=True, eq=False)
class Weighing:
    """What the network makes of one image and its strokes."""

    readings: dict[str, tuple[Weights, tuple[float, ...]]]  # with each class's offset
    is_fine: bool  # whether the objects are lines or specks, which a dear boundary would erase
    # For readings with a reward: how much IoU each adds, on average, to those of more merit.
    merits: dict[tuple[str, float], float]


def weigh(evidence: Evidence) -> Weighing:
    """Without strokes of every class, the weighing is that of a usual image."""
    numbers, count = load_numbers(NUMBERS), evidence.class_count
    own = np.zeros((count, len(numbers["mean"])))
    if evidence.has_every_stroke and count > 1:
        own = np.clip((summarise(evidence) - numbers["mean"]) / numbers["deviation"], -4, 4)
    inputs = np.stack([own, (own.sum(axis=0) - own) / max(count - 1, 1)], axis=2)
    plain = inputs[:, :-DEEP_NUMBERS].reshape(count, -1)
    outputs = _layers(numbers, "plain", plain)
    if "deep" in evidence.costs:
        outputs += _layers(numbers, "deep", inputs.reshape(count, -1))
    readings = {}
    by_reading = outputs.T.reshape(len(numbers["readings"]), -1, count)
    for reading, uses, (*rows, offsets) in zip(
        numbers["readings"].tolist(), numbers["uses"], by_reading, strict=True
    ):
        weights = {
            name: tuple((np.rint(32 * np.clip(row, -HEAVIEST, HEAVIEST)) / 32).tolist())
            for name, is_used, row in zip(numbers["cues"].tolist(), uses, rows, strict=True)
            if is_used and name in evidence.costs
        }
        offsets = offsets - USUAL_NATS * np.sum(list(weights.values()), axis=0)
        readings[reading] = weights, tuple(offsets.round(2).tolist())
    others = zip(numbers["others"].tolist(), numbers["rewards"].tolist(), strict=True)
    is_fine = evidence.has_every_stroke and count > 1 and are_fine(evidence)
    return Weighing(readings, is_fine, dict(zip(others, numbers["merits"].tolist(), strict=True)))


@cache
def load_numbers(path: Path) -> dict[str, Array]:
    with np.load(path) as arrays:
        return dict(arrays)


def _layers(numbers: Mapping[str, Array], name: str, inputs: Array) -> Array:
    """One hidden layer of rectified units."""
    hidden = np.einsum("ci,hi->ch", inputs, numbers[f"{name}.0.weight"]) + numbers[f"{name}.0.bias"]
    outputs = np.einsum("ch,oh->co", np.maximum(hidden, 0), numbers[f"{name}.1.weight"])
    return np.asarray(outputs + numbers[f"{name}.1.bias"])
