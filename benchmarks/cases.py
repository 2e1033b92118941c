"""Reading the evaluation cases: DATA/cases/KIND/CASE/{image,scribbles,truth}.* and spacing.txt"""

from dataclasses import dataclass
from pathlib import Path

import imageio.v3 as iio
import numpy as np


@dataclass
class Case:
    kind: str
    name: str
    image: np.ndarray
    scribbles: np.ndarray
    truth: np.ndarray
    spacing: tuple[float, ...] | None = None

    @property
    def channel_axis(self):
        return -1 if self.image.ndim > self.scribbles.ndim else None


def load_cases(data, kinds=None, every=1, folder="cases"):
    """Yield every `every`th case of each of the named kinds, or of all kinds."""
    for kind in sorted(Path(data, folder).iterdir()):
        if kinds is None or kind.name in kinds:
            for case in sorted(kind.iterdir())[::every]:
                stems = ("image", "scribbles", "truth")
                arrays = [iio.imread(next(case.glob(f"{stem}.*"))) for stem in stems]
                steps = case / "spacing.txt"
                spacing = tuple(np.loadtxt(steps).tolist()) if steps.exists() else None
                yield Case(kind.name, case.name, *arrays, spacing)


def first_few(cases):
    """As many of a kind's cases as deep networks get through in a minute or so."""
    if cases[0].truth.ndim == 3:
        return cases[: 1 if len(cases[0].truth) > 40 else 3]
    return cases[: 12 if len(cases) > 25 else 6]


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))
