"""The ways to read the strokes. Each is a recipe for an energy."""

from collections.abc import Collection
from dataclasses import replace

from ..evidence.cues import CUES
from ..evidence.cues.outlines import ALIKE, TOUCHED, with_deep
from ..evidence.gathering import Evidence
from .recipe import Recipe
from .weigher import Weighing

# Those whose weights are learnt: a name, a bias that makes up for how the boundary's price shrinks
# the objects, and the prices.
_WEIGHED = {
    "likeliest": ("best guess", 0.4, (0.6, 6, 6)),
    "detail": ("finest detail", 0, (0.25, 2.5, 2.5)),
    "pixels": ("pixel by pixel", 0, (0.15, 1.5, 1.5)),
}
_FOR_FINE_OBJECTS = 0.2, (0.1, 1, 1)


def _cues(*shares: float) -> dict[str, float]:
    names = "colour", "texture", "detail", "surroundings", "region", "distance"
    return {name: share for name, share in zip(names, shares, strict=False) if share}


def _fixed(cues: Collection[str]) -> list[Recipe]:
    """These do not hedge as learnt weights do, so they are right or wrong in other places."""
    similar = with_deep(ALIKE[0], cues, deep=0.45)
    touched = with_deep(TOUCHED[0], cues, deep=0.3, prompted=0.5)
    nearest = with_deep(_cues(0.25, 0.31, 0, 0, -0.34, 0.5), cues, deep=0.45)
    smooth = with_deep(_cues(0.13, 0.55, 0.23, -0.05, 0.25), cues, deep=0.7)
    thin, lines = _cues(0.15, 0.3, 0.3, -0.6, 0.1), _cues(0.06, 0.05, 1.15, -0.3)
    return [
        Recipe("similar", "look-alikes", similar, *ALIKE[1:]),
        Recipe("touched", "only touched", touched, *TOUCHED[1:], connected=True),
        Recipe("nearest", "by distance", nearest, -0.03, (7, 61, 27)),
        Recipe("smooth", "smoother", smooth, 0.17, (1, 33, 33)),
        Recipe("thin", "thin parts", thin, 0, (0.6, 11, 0), cooperative=True),
        Recipe("lines", "fine lines", lines, -2, (0.05, 0.5, 0.3)),
        Recipe("colour", "colour alone", _cues(1), 0, (0.5, 10, 0)),
        Recipe("paper", "paper's model", {}, 0, (0, 0, 0), cooperative=True),
    ]


def recipes_for(evidence: Evidence, weighing: Weighing, exact: bool = False) -> dict[str, Recipe]:
    """Those that the evidence allows, by their value of the `reading` setting."""
    recipes = {recipe.reading: recipe for recipe in _fixed(evidence.costs)}
    for reading, (name, bias, prices) in _WEIGHED.items():
        if weighing.is_fine and reading == "likeliest":
            bias, prices = _FOR_FINE_OBJECTS
        weights, offsets = weighing.readings[reading]
        recipes[reading] = Recipe(reading, name, weights, bias, prices, offsets=offsets)
    # The best guess from whatever there is. Learnt weights hold less well on other images.
    blind = recipes["similar"]
    if weighing.is_fine:
        blind = replace(recipes["lines"], bias=-0.75, prices=(0.6, 8, 6))
    blind = replace(blind, reading="likeliest", name=recipes["likeliest"].name)
    if not evidence.has_every_stroke:
        recipes["likeliest"] = blind

    def completed(recipe: Recipe) -> Recipe:
        stand_in = None
        if recipe.needs_strokes:
            stand_in = completed(blind if recipe.reading == "likeliest" else recipes["similar"])
        weights = {cue.name: cue.weight for cue in CUES if cue.weight} | dict(recipe.weights)
        return replace(recipe, weights=weights, exact=exact, stand_in=stand_in)

    return {
        reading: completed(recipe)
        for reading, recipe in recipes.items()
        if evidence.has_every_stroke or not recipe.needs_strokes
    }
