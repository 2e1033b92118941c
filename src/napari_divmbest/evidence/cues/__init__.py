"""One file for each cue. To add a cue, list it here."""

from ..cue import Cue
from . import colour, deep, distance, nearby, scores, texture

CUES: list[type[Cue]] = [
    colour.Colour,
    texture.Texture,
    texture.Detail,
    nearby.Surroundings,
    nearby.Region,
    deep.Deep,
    distance.Distance,
    scores.Scores,
]


def cue_named(name: str) -> type[Cue]:
    return {cue.name: cue for cue in CUES}[name]
