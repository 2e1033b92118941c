"""What the solvers return."""

from dataclasses import dataclass

from ..energy.costs import Array


@dataclass(eq=False, slots=True)
class Labeling:
    """The result of `minimize`."""

    labels: Array  # of the energy's shape
    energy: float
    bound: float | None  # no labeling has a lower energy
    exact: bool  # whether `energy` is proven to be the minimum


@dataclass(eq=False, slots=True)
class Labelings:
    """The result of `diverse`."""

    labels: Array  # (m, *shape)
    energies: Array  # (m,)
    objective: float  # the sum of the energies, less lambda times the diversity
    bound: float | None  # no m labelings have a lower objective
    exact: bool  # whether `objective` is proven to be the minimum
