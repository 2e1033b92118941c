"""How well a model's labels survive a change of exposure, of lighting and of the field.

python benchmarks/exposure.py DATA [--absolute]

Each kind's model is taught on its first case. A change scores the IoU between the labels of the
changed image and those of the unchanged one, on the taught image and on the kind's second.
"""

from collections import defaultdict
from itertools import groupby, islice

import numpy as np
from cases import load_cases
from quality import case_parser, iou

from napari_divmbest import segment


def changes(image, channel_axis):
    values = image.astype(np.float32)
    width = np.linspace(1, 0.75, image.shape[-2 if channel_axis else -1], dtype=np.float32)
    top = 255 if image.dtype == np.uint8 else np.inf
    return {
        "half": values / 2,
        "twice": values * 2,
        "half, rounded": values / 2 if image.dtype.kind == "f" else image // 2,
        "twice, clipped": np.minimum(values * 2, top),
        "offset": values + 0.15 * np.ptp(values),
        "light falls": values * (width[:, None] if channel_axis else width),
    }


def first_candidate(model, case, image):
    """A refusal scores as no labels."""
    try:
        return model.apply(image, channel_axis=case.channel_axis, candidates=[0])[0]
    except ValueError:
        return np.zeros_like(case.truth)


def main():
    parser = case_parser(__doc__)
    parser.add_argument("--absolute", action="store_true", help="without levelling")
    arguments = parser.parse_args()
    scores = defaultdict(lambda: ([], []))
    for _, cases in groupby(load_cases(arguments.data, arguments.kinds), lambda c: c.kind):
        taught, *others = islice(cases, 2)
        given = taught.image, taught.scribbles, 1, taught.channel_axis, taught.spacing
        model = segment(*given, absolute=arguments.absolute).model.transferable()
        for case in [taught, *(c for c in others if c.channel_axis == taught.channel_axis)]:
            usual = first_candidate(model, case, case.image)
            for name, image in (
                changes(case.image, case.channel_axis).items() if usual.any() else ()
            ):
                score = iou(first_candidate(model, case, image), usual)
                scores[name][case is not taught].append(score)
    print("| Change | The taught image | The kind's second case |\n|---|---|---|")
    for name, (first, second) in scores.items():
        print(f"| {name} | {np.mean(first):.2f} | {np.mean(second):.2f} |")


if __name__ == "__main__":
    main()
