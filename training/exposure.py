"""Compares the penalties with which an image's exposure is levelled, each at a third and at thrice.

python training/exposure.py DATA

Each kind's first case teaches. Errors are in levels, of which the taught image's range is 1:
- a part of that image, with the fewest or the most objects, should stay as it is;
- in the kind's next cases, each class's median should come to lie where it was taught.
"""

import sys
from dataclasses import replace
from itertools import groupby, islice, product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

from cases import load_cases

from napari_divmbest import segment
from napari_divmbest.evidence.exposure import Penalties

WORST = 0.3


def pixels_of(case):
    return np.moveaxis(case.image, -1, 0) if case.channel_axis else case.image[None]


def levels(pixels, space):
    live = space.span != 0
    return (pixels[live].reshape(live.sum(), -1)[:, ::37].T - space.low[live]) / space.span[live]


def errors(exposure, taught, others):
    def levelled(pixels):
        found = exposure.level(pixels, exposure.space)
        return levels(found.pixels, found.space)

    def medians(values, case):
        truth = case.truth.reshape(-1)[::37]
        return {value: np.median(values[truth == value], axis=0) for value in set(truth) - {0}}

    height, width = taught.truth.shape[-2:]
    corners = product(range(0, height * 2 // 3, height // 8), range(0, width * 2 // 3, width // 8))
    windows = [np.s_[..., y : y + height // 3, x : x + width // 3] for y, x in corners]
    windows.sort(key=lambda window: np.mean(taught.truth[window] > 1))
    parts = [pixels_of(taught)[window] for window in (windows[0], windows[-1])]
    moved = [abs(levelled(part) - levels(part, exposure.space)).mean() for part in parts]
    usual, gaps = medians(levels(pixels_of(taught), exposure.space), taught), []
    for case in others:
        found = medians(levelled(pixels_of(case)), case)
        gaps.append(np.mean([abs(found[value] - usual[value]) for value in found.keys() & usual]))
    return [*np.minimum(moved, WORST), np.minimum(gaps or [0], WORST).mean()]


def main():
    kinds = []
    for _, cases in groupby(load_cases(sys.argv[1]), lambda case: case.kind):
        taught, *others = islice(cases, 3)
        model = segment(
            taught.image, taught.scribbles, 1, taught.channel_axis, taught.spacing
        ).model
        kinds.append(
            (model.exposure, taught, [c for c in others if c.channel_axis == taught.channel_axis])
        )
    usual = Penalties()
    changes = [{name: value * k} for name, value in usual._asdict().items() for k in (1 / 3, 3)]
    print("fewest objects, most objects, other cases")
    for change in [{}, *changes]:
        penalties = usual._replace(**change)
        rows = [errors(replace(one, penalties=penalties), *cases) for one, *cases in kinds]
        print(np.mean(rows, axis=0).round(3), change or "as shipped", flush=True)


if __name__ == "__main__":
    main()
