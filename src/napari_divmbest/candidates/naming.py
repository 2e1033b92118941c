"""Short names that say how the candidates differ."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from ..arrays import Array, pieces_at
from .recipe import CORRECTED, Candidate

_MOSTLY = 0.7  # of the pixels that differ


def how_it_differs(labels: Array, first: Array, outer: int) -> str:
    """From the first candidate."""
    mine, usual = labels != outer, first != outer
    differing = np.count_nonzero(labels != first)
    for more, less, words in (
        (mine, usual, ("larger", "more objects")),
        (usual, mine, ("smaller", "fewer objects")),
    ):
        if np.count_nonzero(more & ~less) > _MOSTLY * differing:
            return words[bool(2 * np.count_nonzero(apart_from(more, less)) > differing)]
    return "other outline"


def apart_from(objects: Array, others: Array) -> Array:
    """The objects of a mask that share no pixel with another mask."""
    apart: Array = objects & (pieces_at(objects, np.flatnonzero(objects & others)) == 0)
    return apart


def named(candidates: Sequence[Candidate], classes: Array, outer: int) -> tuple[Candidate, ...]:
    """With short names that say how they differ. "More" is more of all but the lowest class."""
    # A reward takes from the outer class, which need not be the background.
    words = ("more", "less") if outer == 0 else ("less", "more")
    of_what = f" of {classes[outer]}" if outer and len(classes) > 2 else ""
    names: list[str] = []
    for candidate in candidates:
        name = candidate.recipe.name
        if candidate.name == CORRECTED:
            name = CORRECTED
        elif candidate.alternative is not None:
            name = f"alternative {len(names)}" if names else name
        elif candidate.reward:
            milder = sum(
                other.name != CORRECTED
                and other.recipe == candidate.recipe
                and 0 < other.reward / candidate.reward < 1
                for other in candidates
            )
            degree = f" {milder + 1}" if milder else ""
            name += f", {words[candidate.reward < 0]}{degree}{of_what}"
        numbered = (f"{name} {number}" for number in count(2))
        names.append(next(one for one in chain([name], numbered) if one not in names))
    return tuple(replace(one, name=name) for one, name in zip(candidates, names, strict=True))
