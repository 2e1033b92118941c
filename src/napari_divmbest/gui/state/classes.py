"""The classes, which all the images of a project share."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Self

from ...io.project.records import ScribbleClass

MOST_CLASSES = 64
_COLOURS = ("#3d8bfd", "#22e06b", "#ff9f1c", "#f050c8", "#f5e642", "#22d3ee", "#a78bfa", "#ef4444")
_FIRST = (ScribbleClass(1, "background", _COLOURS[0]), ScribbleClass(2, "object", _COLOURS[1]))


@dataclass(frozen=True)
class Classes:
    """`known` maps each value to its class, in ascending order."""

    known: dict[int, ScribbleClass] = field(default_factory=lambda: {c.value: c for c in _FIRST})
    background: int = 1

    @classmethod
    def named_after(cls, values: Collection[int]) -> Self:
        """For scribbles that came ready-made: the lowest of their values is the background."""
        named = zip(sorted(values), _FIRST if len(values) == 2 else _FIRST[:1], strict=False)
        known = {value: replace(first, value=value) for value, first in named}
        return cls(known, min(values)).including(values)

    @property
    def names(self) -> dict[int, str]:
        return {value: known.name for value, known in self.known.items()}

    def free_value(self) -> int:
        if len(self.known) >= MOST_CLASSES:
            raise ValueError(f"There can be at most {MOST_CLASSES} classes.")
        return next(value for value in count(1) if value not in self.known)

    def including(self, values: Collection[int]) -> Self:
        known = dict(self.known)
        for value in sorted(set(values) - known.keys()):
            colour = min(_COLOURS[1:], key=[one.colour for one in known.values()].count)
            known[value] = ScribbleClass(value, f"class {value}", colour)
        return replace(self, known=dict(sorted(known.items())))

    def without(self, value: int) -> Self:
        if len(self.known) <= 2:
            raise ValueError("Two classes are the fewest that can be told apart.")
        known = {other: one for other, one in self.known.items() if other != value}
        background = min(known) if value == self.background else self.background
        return replace(self, known=known, background=background)

    def changed(self, value: int, **changes: str) -> Self:
        """With another name or colour."""
        changed = replace(self.known[value], **changes)  # type: ignore[arg-type]
        return replace(self, known=self.known | {value: changed})

    def with_background(self, value: int) -> Self:
        """The two default names describe roles, so they move with the role."""
        classes = replace(self, background=value)
        if self.known[self.background].name == "background":
            classes = classes.changed(self.background, name="object")
            if self.known[value].name == "object":
                classes = classes.changed(value, name="background")
        return classes

    def colours(self, *, background: bool) -> dict[int, str]:
        return {
            value: known.colour
            for value, known in self.known.items()
            if background or value != self.background
        }
