"""From parsed options to what the library takes, and from its errors back to options."""

import argparse
from collections.abc import Sequence
from dataclasses import fields

from ..settings import Settings, with_implied_method


def class_names(classes: Sequence[int], names: Sequence[str]) -> dict[int, str]:
    if names and len(names) != len(classes):
        raise ValueError(
            f"--class-names needs a name for each of the classes {', '.join(map(str, classes))}."
        )
    return dict(zip(classes, names, strict=False))


def check_object_classes(classes: Sequence[int], border: int, background: int | None) -> None:
    """Refuse the options that separating objects would pass over."""
    if border and border not in classes[1:]:
        others = ", ".join(map(str, classes[1:]))
        raise ValueError(f"--border must be a painted class above the lowest ({others}).")
    if background not in (None, classes[0]):
        raise ValueError(
            f"Objects are sought in all but the lowest class, so --background must be "
            f"{classes[0]}. Paint the background with the lowest value, or in red."
        )


def with_options(message: str, parameters: Sequence[str], arguments: argparse.Namespace) -> str:
    """A library's message, with those of this command's options that would settle it."""
    flags = [f"--{name.replace('_', '-')}" for name in parameters if name in arguments]
    return f"{message} See {', '.join(flags)}." if flags else message


def settings_from(arguments: argparse.Namespace) -> Settings:
    """The chosen settings. A measure or a clique size implies the only method that has it."""
    given = {f.name: getattr(arguments, f.name) for f in fields(Settings) if f.name in arguments}
    return Settings(**with_implied_method(given))
