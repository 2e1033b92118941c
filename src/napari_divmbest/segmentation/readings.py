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


RECIPES = {
    recipe.reading: recipe
    for recipe in (
        Recipe("similar", "look-alikes", {'colour': 0.06, 'texture': 0.41, 'detail': 0.58, 'surroundings': -0.35, 'region': 0.29}, 0.12, (1.3, 13.8, 63.0), deep=0.3),
        Recipe("touched", "only touched", {'colour': 0.23, 'texture': 0.36, 'detail': 0.17, 'surroundings': -0.02, 'region': -0.51, 'distance': 0.43}, 0.12, (2.7, 54.3, 37.1), deep=0.35, connected=True),
        Recipe("nearest", "by distance", {'colour': 0.25, 'texture': 0.31, 'region': -0.36, 'distance': 0.5}, -0.05, (7.8, 61.7, 27.2), deep=0.55),
        Recipe(
            "thin",
            "thin parts",
            {"colour": 0.15, "texture": 0.4, "detail": 0.3, "surroundings": -0.6},
            -0.2,
            (0.6, 11, 0),
            deep=0.1,
            cooperative=True,
        ),
        Recipe("smooth", "smoother", {'colour': 0.04, 'texture': 0.47, 'detail': 0.35, 'surroundings': 0.19, 'region': -0.07}, 0.18, (1.2, 29.5, 42.7), deep=0.75),
        Recipe("detail", "finest detail", {'colour': 0.12, 'texture': 0.1, 'detail': 1.0, 'surroundings': -0.25}, -0.4, (0.7, 8, 5), deep=0.1),
        Recipe("colour", "by colour", {'colour': 0.55, 'texture': 0.2, 'detail': 0.45}, 0, (1.5, 1, 8), deep=0.1),
        # Its energy is that of `models.paper`.
        Recipe("paper", "paper's model", {}, 0, (0, 0, 0), deep=0, cooperative=True),
    )
}
