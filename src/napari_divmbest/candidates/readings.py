"""The ways to read the strokes. Each is a recipe for an energy."""

from collections.abc import Collection
from dataclasses import replace

from ..evidence.cues import CUES
from .recipe import Recipe


def _cues(*shares: float) -> dict[str, float]:
    names = "colour", "texture", "detail", "surroundings", "region", "distance"
    return {name: share for name, share in zip(names, shares, strict=False) if share}


# The weights, the bias and the prices. `benchmarks/tune.py` fits them.
_SIMILAR = _cues(0.11, 0.52, 0.52, -0.37, 0.2), 0.11, (2.4, 22, 53)
_TOUCHED = _cues(0.23, 0.38, 0.16, -0.04, -0.5, 0.42), 0.11, (2.5, 55, 36)
_NEAREST = _cues(0.25, 0.31, 0, 0, -0.34, 0.5), -0.03, (7, 61, 27)
_SMOOTH = _cues(0.13, 0.55, 0.23, -0.05, 0.25), 0.17, (1, 33, 33)
_DETAIL = _cues(0.06, 0.05, 1.15, -0.3), -0.75, (0.6, 8, 6)
_LINES = _DETAIL[0], -2, (0.05, 0.5, 0.3)
_PIXELS = _cues(0.55, 0.2, 0.45), 0, (1.5, 1, 8)
_THIN = _cues(0.15, 0.3, 0.3, -0.6, 0.1), 0, (0.6, 11, 0)

# Each reading, and the share of its evidence that deep features take over when there are any.
_READINGS = {
    recipe.reading: (recipe, deep)
    for recipe, deep in (
        (Recipe("similar", "look-alikes", *_SIMILAR), 0.45),
        (Recipe("touched", "only touched", *_TOUCHED, connected=True), 0.3),
        (Recipe("nearest", "by distance", *_NEAREST), 0.45),
        (Recipe("thin", "thin parts", *_THIN, cooperative=True), 0),
        (Recipe("smooth", "smoother", *_SMOOTH), 0.7),
        (Recipe("detail", "finest detail", *_DETAIL), 0.1),
        (Recipe("lines", "fine lines", *_LINES), 0),
        (Recipe("pixels", "pixel by pixel", *_PIXELS), 0.25),
        (Recipe("colour", "colour alone", _cues(1), 0, (0.5, 10, 0)), 0),
        (Recipe("paper", "paper's model", {}, 0, (0, 0, 0), cooperative=True), 0),
    )
}


def recipe_for(reading: str, cues: Collection[str], exact: bool = False) -> Recipe:
    """The recipe of a reading, for evidence that has these cues."""
    recipe, deep = _READINGS[reading]
    weights = recipe.weights
    if deep and "deep" in cues:
        weights = {name: (1 - deep) * weight for name, weight in weights.items()} | {"deep": deep}
    weights = {cue.name: cue.weight for cue in CUES if cue.weight} | weights
    stand_in = recipe_for("similar", cues, exact) if recipe.needs_strokes else None
    return replace(recipe, weights=weights, exact=exact, stand_in=stand_in)
