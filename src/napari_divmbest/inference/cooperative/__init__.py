"""Cooperative cuts: fixing one linear piece for each edge group leaves an ordinary cut."""

from .freezing import freeze, slopes_at
from .several import diverse_cooperative

__all__ = ["diverse_cooperative", "freeze", "slopes_at"]
