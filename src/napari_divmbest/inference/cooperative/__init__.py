"""Cooperative cuts: fixing one linear piece for each edge group leaves an ordinary cut."""

from .freezing import freeze, slopes_at
from .solver import minimize_cooperative

__all__ = ["freeze", "minimize_cooperative", "slopes_at"]
