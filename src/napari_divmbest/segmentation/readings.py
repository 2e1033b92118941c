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
        Recipe(
            "similar",
            "look-alikes",
            {"colour": 0.2, "texture": 0.43, "detail": 0.49, "surroundings": -0.38, "region": 0.26},
            0.16,
            (1.4, 13.5, 52.3),
            deep=0.3,
        ),
        Recipe(
            "touched",
            "only touched",
            {
                "colour": 0.28,
                "texture": 0.36,
                "detail": 0.12,
                "surroundings": 0,
                "region": -0.52,
                "distance": 0.44,
            },
            0.1,
            (2, 42, 39),
            deep=0.35,
            connected=True,
        ),
        Recipe(
            "nearest",
            "by distance",
            {"colour": 0.11, "texture": 0.43, "region": -0.19, "distance": 0.42},
            -0.14,
            (2.0, 47.1, 38.9),
            deep=0.55,
        ),
        Recipe(
            "thin",
            "thin parts",
            {"colour": 0.15, "texture": 0.4, "detail": 0.3, "surroundings": -0.6},
            -0.2,
            (0.6, 11, 0),
            deep=0.1,
            cooperative=True,
        ),
        Recipe(
            "smooth",
            "smoother",
            {
                "colour": 0.11,
                "texture": 0.57,
                "detail": 0.46,
                "surroundings": -0.2,
                "region": -0.06,
            },
            0.2,
            (0.7, 26.3, 44.3),
            deep=0.75,
        ),
        Recipe(
            "detail",
            "finest detail",
            {"colour": 0.55, "texture": 0.16, "detail": 0.37, "surroundings": 0.15},
            -0.16,
            (1.1, 0.4, 6.2),
            deep=0.1,
        ),
        Recipe("colour", "colour alone", {"colour": 1}, 0, (0.5, 10, 0), deep=0),
        # Its energy is that of `models.paper`.
        Recipe("paper", "paper's model", {}, 0, (0, 0, 0), deep=0, cooperative=True),
    )
}
