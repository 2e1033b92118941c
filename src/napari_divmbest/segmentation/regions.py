"""The part of a large image that a user works in."""

from math import ceil

from ..arrays import Window
from .stack import Stack


def box_window(image: Stack, bounds: dict[str, tuple[float, float]], level: int = 0) -> Window:
    """The window at a pyramid level that covers a box given in the finest level's pixels.

    `bounds` has (start, stop) by role, such as {"Y": (0, 512)}. Other axes stay whole.
    """
    if unknown := set(bounds) - set(image.label_axes):
        raise ValueError(f"The region names {min(unknown)}, but {image.name} is {image.axes}.")
    window, coarse = [], image.at_level(level)
    for role in image.label_axes:
        length, finest = coarse.length(role), image.length(role)
        start, stop = bounds.get(role, (0, finest))
        first, last = (
            max(0, int(start * length / finest)),
            min(length, ceil(stop * length / finest)),
        )
        if first >= last:
            raise ValueError(
                f"The region has nothing of {image.name}, whose {role} runs from 0 to {finest}."
            )
        window.append(slice(first, last))
    return tuple(window)
