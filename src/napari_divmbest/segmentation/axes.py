"""What each axis of an image means: T (time), Z (depth), C (channel), Y or X."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from math import isclose
from threading import Lock
from typing import Any

ROLES = {"T": "time", "Z": "depth", "C": "channel", "Y": "height", "X": "width"}

_NAMES = {
    "T": ("t", "time", "frame", "frames"),
    "Z": ("z", "depth", "slice", "slices", "plane"),
    "C": ("c", "ch", "channel", "channels"),
    "Y": ("y", "height", "row"),
    "X": ("x", "width", "col", "column"),
}
_ROLE_OF_NAME = {name: role for role, names in _NAMES.items() for name in names}
_MOST_LIKELY_CHANNELS = 4

# The units that images have, under their names in OME-Zarr.
MICROMETERS = {
    "picometer": 1e-6,
    "angstrom": 1e-4,
    "nanometer": 1e-3,
    "micrometer": 1.0,
    "millimeter": 1e3,
    "centimeter": 1e4,
    "decimeter": 1e5,
    "meter": 1e6,
    "kilometer": 1e9,
    "inch": 25400.0,
    "foot": 304800.0,
}
SECONDS = {
    "picosecond": 1e-12,
    "nanosecond": 1e-9,
    "microsecond": 1e-6,
    "millisecond": 1e-3,
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": 86400.0,
}
# Loading Pint takes a third of a second, which the commonest spellings are spared.
_COMMON_UNITS = (
    {name: name for name in MICROMETERS | SECONDS}
    | dict.fromkeys(("µm", "um", "micron"), "micrometer")
    | dict.fromkeys(("s", "sec"), "second")
    | dict.fromkeys(("", "None", "pixel"))
)
_PARSING = Lock()  # While one thread loads Pint's units, another would find none.


def unit_name(unit: object) -> str | None:
    """The OME-Zarr name of a unit of length or time; None for pixels and anything else."""
    # ImageJ writes "µm" as "\u00B5m".
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(unit).strip())
    if text in _COMMON_UNITS:
        return _COMMON_UNITS[text]
    with _PARSING:
        return _parsed_unit(text)


@cache
def _parsed_unit(text: str) -> str | None:
    import pint

    registry: Any = pint.get_application_registry()  # type: ignore[no-untyped-call]
    for spelling in (text, text.lower()):
        for base, sizes in (("micrometer", MICROMETERS), ("second", SECONDS)):
            try:
                size = registry.convert(1.0, registry.get_name(spelling), base)
            except pint.PintError:
                continue
            return next((name for name in sizes if isclose(sizes[name], size)), None)
    return None


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def without_ones(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def check_axes(axes: str, shape: Sequence[int]) -> str:
    """`axes` in capitals, if it gives each axis of `shape` a role of its own."""
    roles = axes.upper()
    if len(set(roles)) != len(roles) or not {"Y", "X"} <= set(roles) <= set(ROLES):
        raise ValueError(
            f"The axes {axes!r} must name Y and X, and may name T (time), Z (depth) and "
            "C (channel), each once, as in ZCYX."
        )
    if len(roles) != len(shape):
        raise ValueError(
            f"The axes {roles} do not fit an image of {shape_text(shape)}: "
            f"give {len(shape)} letters."
        )
    return roles


def guess_axes(
    shape: Sequence[int],
    labels: Sequence[str] | None = None,
    rgb: bool | None = None,
    scribble_shape: Sequence[int] | None = None,
) -> tuple[str, str | None]:
    """The likeliest roles, and a sentence for the user if other roles are possible.

    `labels` are the axes' names, such as "z" or "time"; those that name no role are ignored.
    `rgb` says whether the last axis holds colours, if that is known. Scribbles have every axis
    but the channels, so their shape settles which axis that is.

    >>> guess_axes((2, 32, 32), scribble_shape=(32, 32))
    ('CYX', None)
    """
    options = possible_axes(shape, labels, rgb)
    if scribble_shape is not None:
        wanted = without_ones(scribble_shape)
        fitting = [axes for axes in options if without_ones(label_shape(shape, axes)) == wanted]
        options = fitting or options
    # Roles that differ only on axes of length 1 lead to the same result.
    distinct: dict[str, str] = {}
    for axes in options:
        distinct.setdefault("".join(r for r, n in zip(axes, shape, strict=True) if n > 1), axes)
    best, *others = distinct.values()
    others = [axes for axes in others if not _is_far_fetched(shape, axes)][:3]
    if not others:
        return best, None
    return best, (
        f"The image ({shape_text(shape)}) does not say what its axes are. They were taken as "
        f"{best} ({', '.join(ROLES[role] for role in best)}) but could be {' or '.join(others)}."
    )


def possible_axes(
    shape: Sequence[int], labels: Sequence[str] | None = None, rgb: bool | None = None
) -> list[str]:
    """Every set of roles that agrees with `labels` and `rgb`, the likeliest first."""
    if not 2 <= len(shape) <= len(ROLES):
        raise ValueError(
            f"An image needs 2 to 5 axes (time, depth, channel, height, width), "
            f"and this one has {len(shape)} ({shape_text(shape)})."
        )
    known = [_ROLE_OF_NAME.get(str(label).lower()) for label in labels or ()]
    known += [None] * (len(shape) - len(known))
    if rgb:
        known[-1] = "C"

    def agrees(axes: str) -> bool:
        if rgb is False and axes[-1] == "C" and known[-1] != "C":
            return False
        return all(role in (None, letter) for role, letter in zip(known, axes, strict=True))

    usual = list(_usual_orders(len(shape)))
    unusual = ("".join(p) for p in permutations(ROLES, len(shape)) if {"Y", "X"} <= set(p))
    options = list(filter(agrees, usual)) or list(filter(agrees, unusual)) or usual

    def oddness(axes: str) -> int:
        if "C" not in axes:
            return 1
        return 0 if shape[axes.index("C")] <= _MOST_LIKELY_CHANNELS < shape[axes.index("Y")] else 2

    return sorted(options, key=lambda axes: (_is_far_fetched(shape, axes), oddness(axes)))


def colour_axis(
    shape: Sequence[int], scribble_shape: Sequence[int] = (), channels: int | None = None
) -> int | None:
    """-1 if the last axis of a bare array holds colours or channels, and otherwise None.

    It does if it is the one axis that the scribbles lack, and has 3 or 4 entries or the number
    of `channels` that a model expects.
    """
    *space, last = shape or (0,)
    is_colour = last in (3, 4) if channels is None else last == channels > 1
    return -1 if is_colour and tuple(space) == tuple(scribble_shape) else None


def axes_that_suit(shape: Sequence[int], stated: str, channels: int, ndim: int) -> str | None:
    """The likeliest roles that give an image so many channels and axes of space, if any do."""
    for axes in possible_axes(shape, stated):
        count = shape[axes.index("C")] if "C" in axes else 1
        if (count, 2 + ("Z" in axes)) == (channels, ndim):
            return axes
    return None


def label_shape(shape: Sequence[int], axes: str) -> tuple[int, ...]:
    """The shape of the scribbles and labels of such an image."""
    return tuple(length for length, role in zip(shape, axes, strict=True) if role != "C")


def _usual_orders(ndim: int) -> Iterator[str]:
    for plain in ("YX", "ZYX", "TYX", "TZYX"):
        if len(plain) == ndim:
            yield plain
        elif len(plain) == ndim - 1:
            for place in (len(plain), *range(len(plain) - 1)):
                yield f"{plain[:place]}C{plain[place:]}"


def _is_far_fetched(shape: Sequence[int], axes: str) -> bool:
    """Whether the roles give more channels than the image is high or wide."""
    sizes = dict(zip(axes, shape, strict=True))
    return sizes.get("C", 0) >= max(min(sizes["Y"], sizes["X"]), _MOST_LIKELY_CHANNELS + 1)
