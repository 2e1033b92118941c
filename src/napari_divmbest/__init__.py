"""Diverse segmentations from scribbles, and the graph-cut solvers under them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cancellation import Cancelled as Cancelled
    from .energy import Energy as Energy
    from .inference import diverse as diverse
    from .inference import minimize as minimize
    from .segmentation import Model as Model
    from .segmentation import Segmenter as Segmenter
    from .segmentation import Settings as Settings
    from .segmentation import segment as segment

# Loaded on first use, because napari imports this package at every start.
_HOMES = {
    "Cancelled": "cancellation",
    "Energy": "energy",
    "Model": "segmentation",
    "Segmenter": "segmentation",
    "Settings": "segmentation",
    "diverse": "inference",
    "minimize": "inference",
    "segment": "segmentation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
