"""From an image and scribbles to ranked candidates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .memory import estimate_memory as estimate_memory
    from .model import Model as Model
    from .result import Segmentation as Segmentation
    from .segmenter import Segmenter as Segmenter
    from .segmenter import segment as segment
    from .settings import Settings as Settings

# Loaded on first use, so that `divmbest --help` reads the settings without importing NumPy.
_HOMES = {
    "Model": "model",
    "Segmentation": "result",
    "Segmenter": "segmenter",
    "Settings": "settings",
    "estimate_memory": "memory",
    "segment": "segmenter",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
