"""Reading the text of an option's value."""

import argparse
import re


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def gigabytes(text: str) -> int:
    found = re.fullmatch(r"(\d*\.?\d+) ?(gb?)?", text.lower())
    if not found or float(found[1]) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of gigabytes, such as 4")
    return int(float(found[1]) * 1e9)


def sizes(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, re.split(r"[,x ]+", text.strip())))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2,0.3,0.3") from None


def limits(text: str) -> tuple[str, float | None, float | None]:
    column, _, span = text.rpartition("=")
    try:
        low, high = (float(end) if end.strip() else None for end in span.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like size=20:500") from None
    return re.sub("^(area|volume)$", "size", column.strip()), low, high


def box(text: str) -> dict[str, tuple[float, float]]:
    sides = [re.fullmatch(r"([TZYX])=(\d+):(\d+)", p.strip()) for p in text.upper().split(",")]
    if not all(sides):
        raise argparse.ArgumentTypeError(f"{text!r} is not like y=0:512,x=100:900")
    return {side[1]: (int(side[2]), int(side[3])) for side in sides if side}
