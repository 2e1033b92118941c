"""What the values of labels stand for, as other programs are told."""

from collections.abc import Mapping
from colorsys import hsv_to_rgb
from dataclasses import dataclass, field

_GOLDEN_SECTION = 0.618034  # As a step in hue, it keeps any run of colours apart.


@dataclass(frozen=True)
class Legend:
    """Each value's class name and colour ("#rrggbb"), where it has one.

    If the values `are_objects`, each is one outline however many pieces it has.
    """

    names: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, str] = field(default_factory=dict)
    are_objects: bool = False

    def name(self, value: int) -> str:
        return self.names.get(value) or ("object" if self.are_objects else f"class {value}")

    def rgb(self, value: int) -> tuple[int, ...]:
        if value in self.colours:
            return tuple(bytes.fromhex(self.colours[value].removeprefix("#"))[:3])
        shade = hsv_to_rgb(value * _GOLDEN_SECTION % 1, 0.75, 255 if value else 0)
        return tuple(map(round, shade))
