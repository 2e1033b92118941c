"""The ways to read the strokes. Each is a recipe for an energy."""

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    """How much each cue counts, and what a boundary costs.

    The cues are colour (mixtures), texture and detail (forests on all scales and on the finest),
    surroundings and region (those three, blurred a little and a lot) and distance.
    """

    reading: str
    name: str
    cues: dict[str, float] = field(hash=False)
    bias: float  # nats a pixel against the class that surrounds the others
    prices: tuple[float, float, float]  # nats for a boundary one pixel long; see `boundary_weights`
    deep: float  # the share of the evidence that deep features take over, when there are any
    cooperative: bool = False
    connected: bool = False  # whether objects that hold no stroke are removed afterwards

    @property
    def transfers(self) -> bool:
        """Whether it works on an image that has no strokes."""
        return "distance" not in self.cues

    def shares(self, available: Collection[str]) -> dict[str, float]:
        """The weight of each of the available cues that it uses."""
        left = 1 - self.deep if "deep" in available else 1
        shares = {cue: left * share for cue, share in self.cues.items()}
        shares |= {"deep": self.deep, "scores": 1.0}
        return {cue: share for cue, share in shares.items() if share and cue in available}


def _cues(*shares: float) -> dict[str, float]:
    names = "colour", "texture", "detail", "surroundings", "region", "distance"
    return {name: share for name, share in zip(names, shares, strict=False) if share}


# The shares, the bias and the prices. `benchmarks/tune.py` fits them.
_SIMILAR = _cues(0.11, 0.52, 0.52, -0.37, 0.2), 0.11, (2.4, 22, 53)
_TOUCHED = _cues(0.23, 0.38, 0.16, -0.04, -0.5, 0.42), 0.11, (2.5, 55, 36)
_NEAREST = _cues(0.25, 0.31, 0, 0, -0.34, 0.5), -0.03, (7, 61, 27)
_SMOOTH = _cues(0.13, 0.55, 0.23, -0.05, 0.25), 0.17, (1, 33, 33)
_DETAIL = _cues(0.06, 0.05, 1.15, -0.3), -0.75, (0.6, 8, 6)
_LINES = _DETAIL[0], -2, (0.05, 0.5, 0.3)
_PIXELS = _cues(0.55, 0.2, 0.45), 0, (1.5, 1, 8)
_THIN = _cues(0.15, 0.3, 0.3, -0.6, 0.1), 0, (0.6, 11, 0)

RECIPES = {
    recipe.reading: recipe
    for recipe in (
        Recipe("similar", "look-alikes", *_SIMILAR, deep=0.45),
        Recipe("touched", "only touched", *_TOUCHED, deep=0.3, connected=True),
        Recipe("nearest", "by distance", *_NEAREST, deep=0.45),
        Recipe("thin", "thin parts", *_THIN, deep=0, cooperative=True),
        Recipe("smooth", "smoother", *_SMOOTH, deep=0.7),
        Recipe("detail", "finest detail", *_DETAIL, deep=0.1),
        Recipe("lines", "fine lines", *_LINES, deep=0),
        Recipe("pixels", "pixel by pixel", *_PIXELS, deep=0.25),
        Recipe("colour", "colour alone", _cues(1), 0, (0.5, 10, 0), deep=0),
        # Its energy is that of `models.paper`.
        Recipe("paper", "paper's model", {}, 0, (0, 0, 0), deep=0, cooperative=True),
    )
}
