"""Measures written as text: "hamming", "hamming+500*label_cost", "hamming,hamming_ball"."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .measures import Hamming, Measure
from .set_measures import (
    BALL_RADIUS,
    HammingBall,
    LabelCost,
    LabelTransitions,
    MeasureSequence,
    MeasureSum,
)

_NAMED: dict[str, Measure] = {
    "hamming": Hamming(),
    "label_cost": LabelCost(),
    "label_transitions": LabelTransitions(),
    "hamming_ball": HammingBall(),
}
# How many nodes' worth of Hamming distance one unit of each penalty is, as a share of all nodes.
# The ball starts twice as steep as Hamming.
_SHARES = {"label_cost": 0.05, "label_transitions": 0.05, "hamming_ball": 2 * BALL_RADIUS}
_PLUS = re.compile(r"(?<![\d.]e)\+")  # but not the one in 1e+3
_TERM = re.compile(r"\s*(?:((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*\*)?(.*)", re.DOTALL)


def as_measure(measure: str | Measure) -> Measure:
    """A measure, or the one that text names: "+" makes a sum, "2*" a weight, "," a sequence."""
    if isinstance(measure, str):
        return _NAMED.get(measure) or _parse(measure, _NAMED)
    if not isinstance(measure, Measure):
        raise TypeError(f"a measure is a name or a Measure, not {measure!r}")
    return measure


def per_node(text: str, nodes: int, weights: ArrayLike | None = None) -> Measure:
    """The measure that text names, weighted so that a lambda that suits Hamming suits it too.

    `weights`, such as the sizes of superpixels, say how much each of the `nodes` counts.
    """
    total = nodes if weights is None else np.sum(weights).item()
    named = _NAMED | {"hamming": Hamming(weights), "hamming_ball": HammingBall(weights=weights)}
    for name, share in _SHARES.items():
        named[name] = MeasureSum([named[name]], [max(1, round(share * total))])
    return _parse(text, named)


def _parse(text: str, named: Mapping[str, Measure]) -> Measure:
    blocks = [_parse_sum(block, named) for block in text.lower().split(",")]
    return blocks[0] if len(blocks) == 1 else MeasureSequence(blocks)


def _parse_sum(text: str, named: Mapping[str, Measure]) -> Measure:
    measures, weights = [], []
    for term in _PLUS.split(text):
        number, words = _TERM.findall(term)[0]
        name = "_".join(words.replace("-", " ").split())
        if name not in named:
            raise ValueError(
                f"there is no measure {term.strip()!r}; choose from {', '.join(named)}, or join "
                "them as in 'hamming+500*label_cost' (a sum) or 'hamming,hamming_ball' (in turn)"
            )
        measures.append(named[name])
        weights.append(int(number or 1) if number.isdigit() or not number else float(number))
    return measures[0] if weights == [1] else MeasureSum(measures, weights)
