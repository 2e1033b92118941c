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
    bias: float = 0.0  # nats a pixel against the surrounding class
    cooperative: bool = False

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


def _recipe(
    reading: str,
    name: str,
    boundary: tuple[float, float, float],
    deep: float,
    bias: float = 0,
    **cues: float,
) -> tuple[str, Recipe]:
    return reading, Recipe(reading, name, cues, *boundary, deep, bias, reading in ("thin", "paper"))


RECIPES = dict(
    [
        _recipe(
            "similar",
            "look-alikes",
            (25, 0.09, 4),
            0.5,
            colour=0.2,
            texture=0.5,
            detail=0.4,
            surroundings=-0.5,
        ),
        _recipe(
            "smooth", "smoother", (30, 0.01, 2), 0.8, colour=0.3, texture=0.7, surroundings=-0.3
        ),
        _recipe("detail", "finest detail", (3, 1, 1), 0.0, colour=1.0, detail=0.4),
        _recipe(
            "touched",
            "only touched",
            (40, 0.03, 2),
            0.5,
            colour=0.25,
            texture=0.4,
            distance=0.6,
            surroundings=-0.1,
        ),
        _recipe("nearest", "by distance", (40, 0.03, 2), 0.5, texture=0.25, distance=1.0),
        _recipe(
            "thin",
            "thin parts",
            (6, 0.01, 1),
            0.1,
            -0.4,
            colour=0.4,
            texture=0.6,
            detail=0.2,
            surroundings=-0.6,
        ),
        _recipe("colour", "colour alone", (20, 0.05, 1), 0.0, colour=1.0),
        _recipe("paper", "paper's model", (0, 0, 1), 0.0),
    ]
)
