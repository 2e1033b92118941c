"""One labeling of least energy."""

from threading import Event

from ..energy import Energy
from ..energy.costs import Array
from .cutter import Cutter, WarmStart
from .integer import IntegerEnergy, solve_in_integers
from .moves import descend
from .results import Labeling


def minimize(
    energy: Energy, *, cancel: Event | None = None, warm: WarmStart | None = None
) -> Labeling:
    """Minimise an energy: exactly for two labels, and by expansion or swap moves for more.

    Parameters
    ----------
    cancel
        Set it from another thread to end the solve with `Cancelled`.
    warm
        Pass the same one to related solves to reuse their flow. The answer is the same.

    >>> minimize(Energy.graph([[0, 3], [2, 0]], edges=[[0, 1]], weights=[5])).labels
    array([0, 0], dtype=uint8)
    """
    exact = energy.label_count <= 2
    flows = warm if exact else warm or WarmStart()

    def solve(integers: IntegerEnergy) -> Array:
        cutter = Cutter(energy.neighbours, integers.unary.dtype, cancel, flows)
        return descend(integers, cutter)[None]

    (labels,), (value,) = solve_in_integers(energy, solve)
    return Labeling(labels.reshape(energy.shape), value, value if exact else None, exact)
