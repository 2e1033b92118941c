"""One file for each cue. To add a cue, list it here."""

from ..cue import Cue
from . import colour, deep, distance, linear, nearby, prompted, relative, scores, texture, weighed

CUES: list[type[Cue]] = [
    colour.Colour,
    texture.Texture,
    texture.CoarseTexture,
    texture.Detail,
    relative.Relative,
    linear.Shade,
    linear.Linear,
    linear.Contrast,
    deep.Deep,
    prompted.Prompted,
    weighed.Weighed,
    weighed.Placed,
    nearby.Surroundings,
    nearby.Region,
    distance.Distance,
    scores.Scores,
]


def cue_named(name: str) -> type[Cue]:
    return {cue.name: cue for cue in CUES}[name]
