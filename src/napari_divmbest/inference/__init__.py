"""How energies are minimised: one labeling, M labelings, bounds."""

from ..reuse import reusing_memory
from .binary import ladder
from .cutter import WarmStart
from .results import Labeling, Labelings
from .several import diverse
from .single import minimize

__all__ = ["Labeling", "Labelings", "WarmStart", "diverse", "ladder", "minimize", "reusing_memory"]
