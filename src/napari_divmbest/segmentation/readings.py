"""The ways to read the strokes. Each is a recipe for an energy."""

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    """How much each cue counts, and what a boundary costs.

    The cues are colour (mixtures), texture and detail (forests on all scales and on the finest),
    surroundings (those three, blurred: subtracting it favours what stands out) and distance.
    """

    reading: str
    name: str
    cues: dict[str, float] = field(hash=False)
    smoothness: float  # nats for a boundary one pixel long, where the image is flat
    floor: float  # the share of that which is left along a strong edge
    sharpness: float  # the higher, the fainter the edges that count as strong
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


def _cues(**shares: float) -> dict[str, float]:
    return shares


_SIMILAR = _cues(colour=0.4, texture=0.5, detail=0.4, surroundings=-0.7)
_TOUCHED = _cues(colour=0.25, texture=0.4, detail=0.2, surroundings=-0.3, distance=0.6)
_THIN = _cues(colour=0.15, texture=0.4, detail=0.3, surroundings=-0.6)

RECIPES = {
    recipe.reading: recipe
    for recipe in (
        Recipe("similar", "look-alikes", _SIMILAR, 36, 0.04, 4, deep=0.3),
        Recipe("touched", "only touched", _TOUCHED, 18, 0.03, 1, deep=0.35, connected=True),
        Recipe("nearest", "by distance", _cues(texture=0.25, distance=1), 40, 0.03, 2, deep=0.55),
        Recipe("thin", "thin parts", _THIN, 12, 0.05, 2, deep=0.1, cooperative=True),
        Recipe("smooth", "smoother", _cues(colour=0.5, texture=0.7), 45, 0.07, 4, deep=0.75),
        Recipe("detail", "finest detail", _cues(colour=0.9, detail=0.6), 3, 1, 1, deep=0.1),
        Recipe("colour", "colour alone", _cues(colour=1), 10, 0.05, 1, deep=0),
        # Its energy is that of `models.paper`.
        Recipe("paper", "paper's model", {}, 0, 0, 0, deep=0, cooperative=True),
    )
}
