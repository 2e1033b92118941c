"""How well a model that is taught on two images does on others, which have no strokes.

python benchmarks/experiments.py DATA [--held-out WORK] [--peer]

Each kind's first two cases teach, and the next four at most are scored.
"""

from collections import defaultdict
from itertools import groupby, islice

import numpy as np
from cases import load_cases
from groups import numbers_without
from peers import forest_of
from quality import case_parser, iou, print_table

from napari_divmbest import train
from napari_divmbest.evidence.cues import weighed

KINDS = ["dic", "glands", "hela_nuclei", "membranes", "myelin", "retina", "roads", "superalloy"]


def main():
    parser = case_parser(__doc__)
    parser.add_argument("--peer", action="store_true", help="also run the forest")
    parser.add_argument("--accepted", action="store_true", help="teach with the true labels too")
    parser.add_argument("--held-out", metavar="WORK", help="as for quality.py")
    arguments = parser.parse_args()
    columns = defaultdict(lambda: defaultdict(list))
    every = load_cases(arguments.data, arguments.kinds or KINDS)
    for kind, cases in groupby(every, lambda case: case.kind):
        if arguments.held_out:
            weighed.NUMBERS = numbers_without(kind, arguments.held_out)
        cases = list(islice(cases, 6))
        taught, axis = cases[:2], cases[0].channel_axis
        labels = [case.truth for case in taught] if arguments.accepted else None
        images, scribbles = zip(*((case.image, case.scribbles) for case in taught), strict=True)
        model = train(images, scribbles, axis, cases[0].spacing, labels=labels)
        peer = forest_of(taught) if arguments.peer else None
        for case in cases[2:]:
            rows = model.apply(case.image, channel_axis=axis)
            scores = [iou(row, case.truth) for row in rows]
            columns["first"][kind].append(scores[0])
            columns["best of 5"][kind].append(max(scores))
            width = np.linspace(1, 0.75, case.truth.shape[-1]).reshape(-1, *[1] * bool(axis))
            shaded = model.apply(case.image * width, channel_axis=axis, candidates=[0])[0]
            columns["light falls, against even"][kind].append(iou(shaded, rows[0]))
            if peer:
                columns["forest"][kind].append(iou(peer(case), case.truth))
    print_table(columns)


if __name__ == "__main__":
    main()
