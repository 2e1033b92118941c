"""The ways to read the strokes. Each is a recipe for an energy."""

from dataclasses import dataclass, field

LOCAL_CUES = ("distance",)  # the cues that need strokes on the image itself


@dataclass(frozen=True)
class Recipe:
    """How much each cue counts, and what a boundary costs."""

    reading: str
    name: str
    cues: dict[str, float] = field(hash=False)
    smoothness: float  # nats for a boundary one pixel long, where the image is flat
    floor: float = 0.1  # the share of that which is left along a strong edge

    @property
    def transfers(self) -> bool:
        """Whether it works on an image that has no strokes."""
        return not any(cue in self.cues for cue in LOCAL_CUES)


RECIPES = (
    Recipe("similar", "look-alikes", {"colour": 0.3, "texture": 0.7}, 4),
    Recipe("touched", "only touched", {"colour": 0.1, "texture": 0.2, "distance": 1.0}, 10),
    Recipe("smooth", "smoother", {"colour": 0.3, "texture": 0.7}, 20),
    Recipe("thin", "thin parts", {"colour": 0.6, "texture": 0.4}, 1),
    Recipe("colour", "colour alone", {"colour": 1.0}, 20),
    Recipe("paper", "paper's model", {"colour": 1.0}, 20),
)
