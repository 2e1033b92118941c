"""The ways to read the strokes. Each is a recipe for an energy."""

from collections.abc import Mapping
from dataclasses import replace

from ..evidence.cue import Cue
from ..evidence.cues import CUES
from ..evidence.cues.weighed import Placed, Weighed, weighed
from ..evidence.gathering import Evidence
from ..evidence.unet import HEADS
from ..evidence.weighing import TOUCHED
from ..settings import Settings
from .recipe import Recipe

_LIKELIEST, _ALIKE, _LOOK_ALIKES = "likeliest", "likeliest_alike", "look-alikes"
# The other heads are named for how they differ on the image at hand.
_HEADS = {0: (_LIKELIEST, "best guess"), TOUCHED: ("likeliest_touched", "only touched")}


def _cues(*shares: float) -> dict[str, float]:
    names = "colour", "texture", "detail", "surroundings", "region", "distance"
    return {name: share for name, share in zip(names, shares, strict=False) if share}


# What users can ask for by name: the candidate's name, the weights, the bias, the prices, and the
# share that the deep cue takes over.
_DETAIL = _cues(0.06, 0.05, 1.15, -0.3)
_FIXED = {
    "similar": ("look-alikes", _cues(0.11, 0.52, 0.52, -0.37, 0.2), 0.11, (2.4, 22, 53), 0.45),
    "touched": (
        "only touched",
        _cues(0.23, 0.38, 0.16, -0.04, -0.5, 0.42),
        0.11,
        (2.5, 55, 36),
        0.3,
    ),
    "nearest": ("by distance", _cues(0.25, 0.31, 0, 0, -0.34, 0.5), -0.03, (7, 61, 27), 0.45),
    "thin": ("thin parts", _cues(0.15, 0.3, 0.3, -0.6, 0.1), 0, (0.6, 11, 0), 0),
    "smooth": ("smoother", _cues(0.13, 0.55, 0.23, -0.05, 0.25), 0.17, (1, 33, 33), 0.7),
    "detail": ("finest detail", _DETAIL, -0.75, (0.6, 8, 6), 0.1),
    "lines": ("fine lines", _DETAIL, -2, (0.05, 0.5, 0.3), 0),
    "pixels": ("pixel by pixel", _cues(0.55, 0.2, 0.45), 0, (1.5, 1, 8), 0.25),
    "colour": ("colour alone", _cues(1), 0, (0.5, 10, 0), 0),
    "paper": ("paper's model", {}, 0, (0, 0, 0), 0),
}
_WITHOUT_WEIGHER = "similar", "pixels", "smooth", "lines"  # for scores alone, or a sliver


def is_one_energy(settings: Settings) -> bool:
    return settings.reading != "auto" or settings.method != "joint"


def cues_to_gather(cues: Mapping[str, Cue], settings: Settings) -> list[str]:
    """Those that `recipes_for` will weigh."""
    if not _is_weighed(cues, settings):
        return [name for recipe in _unweighed(cues, settings) for name in recipe.weights]
    return [*[Placed.name] * (settings.reading != _ALIKE), Weighed.name, *_always()]


def recipes_for(evidence: Evidence, settings: Settings) -> list[Recipe]:
    """Those that the settings ask to be tried, the likeliest first."""
    weighings = evidence.weighings
    if not _is_weighed(evidence.cues, settings):
        recipes = _unweighed(evidence.cues, settings)
    elif Placed.name in weighings:
        recipes = [_weighed(evidence, settings, Placed.name, head) for head in range(TOUCHED + 1)]
        recipes.append(look_alikes(recipes[0]))
    elif settings.reading == _ALIKE:
        first = _weighed(evidence, settings, Weighed.name, 0)
        recipes = [replace(first, reading=_ALIKE, name=_LOOK_ALIKES)]
    else:
        recipes = [_weighed(evidence, settings, Weighed.name, head) for head in range(HEADS)]
    if settings.reading not in ("auto", _LIKELIEST):
        recipes = [one for one in recipes if one.reading == settings.reading]
    if not recipes:
        raise ValueError(f"the reading {settings.reading!r} needs strokes of every class")
    if not is_one_energy(settings):
        return recipes
    return [_exact(replace(recipes[0], name=recipes[0].name or f"guess {recipes[0].head + 1}"))]


def look_alikes(recipe: Recipe) -> Recipe:
    """What looks alone make of a recipe that is weighed with the strokes' places."""
    assert recipe.stand_in
    return replace(recipe.stand_in, reading=_ALIKE, name=_LOOK_ALIKES)


def prices_at(level: float) -> tuple[float, float, float]:
    return round(level / 10, 2), level, level


def _is_weighed(cues: Mapping[str, Cue], settings: Settings) -> bool:
    return Weighed.name in cues and settings.reading not in _FIXED


def _always() -> dict[str, float]:
    return {cue.name: cue.weight for cue in CUES if cue.weight}


def _exact(recipe: Recipe) -> Recipe:
    return replace(recipe, exact=True, stand_in=recipe.stand_in and _exact(recipe.stand_in))


def _unweighed(cues: Mapping[str, Cue], settings: Settings) -> list[Recipe]:
    if settings.reading not in _FIXED:
        return [_fixed(reading, cues) for reading in _WITHOUT_WEIGHER]
    recipe = _fixed(settings.reading, cues)
    needed = ["distance"] * recipe.needs_strokes + ["colour"] * (recipe.reading == "paper")
    return [recipe] if all(name in cues for name in needed) else []


def _fixed(reading: str, cues: Mapping[str, Cue]) -> Recipe:
    name, weights, bias, prices, deep = _FIXED[reading]
    if deep and "deep" in cues:
        weights = {cue: (1 - deep) * weight for cue, weight in weights.items()} | {"deep": deep}
    weights = _always() | weights
    is_cooperative, is_connected = reading in ("thin", "paper"), reading == "touched"
    recipe = Recipe(reading, name, weights, bias, prices, is_cooperative, connected=is_connected)
    return replace(recipe, stand_in=_fixed("similar", cues)) if recipe.needs_strokes else recipe


def _weighed(evidence: Evidence, settings: Settings, cue: str, head: int) -> Recipe:
    reading, name = _HEADS.get(head, (f"guess{head + 1}", ""))
    # Another model's scores are as sure of themselves, and get the greater say.
    weights = _always() | {cue: 0.5 if "scores" in evidence.cues else 1}
    if settings.smoothness < 1:  # A head is smooth even where boundaries are free.
        weights |= dict.fromkeys(("colour", "detail"), 1 - settings.smoothness)
    if settings.absolute and cue == Weighed.name:  # It would know a dim object by its shape.
        weights["colour"] = 1
    bias, level, growth, in_volume, cheapest, dearest = (
        weighed(evidence.cues).numbers["pricing"].tolist()
    )
    thickness = next(iter(evidence.weighings.values())).thickness
    level = min(max(level * thickness**growth, cheapest), dearest)
    level *= in_volume if evidence.strokes.ndim == 3 else 1
    prices, is_quick = prices_at(round(level, 1)), level <= dearest
    stand_in = _weighed(evidence, settings, Weighed.name, head) if cue == Placed.name else None
    return Recipe(
        reading, name, weights, bias, prices, exact=is_quick, stand_in=stand_in, head=head
    )
