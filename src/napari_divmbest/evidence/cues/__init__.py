"""One file for each cue. To add a cue, list it here."""

from ..cue import Cue
from . import (
    colour,
    deep,
    distance,
    linear,
    nearby,
    outlines,
    position,
    prompted,
    relative,
    scores,
    texture,
)

CUES: list[type[Cue]] = [
    colour.Colour,
    texture.Texture,
    texture.Detail,
    relative.Relative,
    linear.Shade,
    linear.Linear,
    deep.Deep,
    nearby.Surroundings,
    nearby.Region,
    nearby.NearTexture,
    nearby.NearRelative,
    nearby.NearShade,
    nearby.FarShade,
    nearby.Peak,
    outlines.Alike,
    nearby.NearAlike,
    distance.Distance,
    position.Remoteness,
    position.Barrier,
    position.Straight,
    position.Position,
    outlines.Touched,
    nearby.NearTouched,
    prompted.Prompted,
    scores.Scores,
]


def cue_named(name: str) -> type[Cue]:
    return {cue.name: cue for cue in CUES}[name]
