"""What three corrective strokes do to the first candidate.

python benchmarks/correcting.py DATA [--held-out WORK]

A simulated user stays with the first candidate, and paints along its largest error.
"""

from collections import Counter, defaultdict

import numpy as np
from cases import load_cases
from groups import numbers_without
from quality import case_parser, iou, print_table
from simulated_user import add_stroke

from napari_divmbest import Segmenter
from napari_divmbest.evidence.cues import weighed


def scores_of(case, with_previous):
    segmenter, scribbles = Segmenter(case.image, case.channel_axis, case.spacing), case.scribbles
    labels = segmenter.segment(scribbles, m=1).labels[0]
    scores = [iou(labels, case.truth)]
    for _ in range(3):
        scribbles = add_stroke(scribbles, labels, case.truth)
        options = {"previous": labels} if with_previous else {"m": 1}
        labels = segmenter.segment(scribbles, **options).labels[0]
        scores.append(iou(labels, case.truth))
    return scores


def main():
    parser = case_parser(__doc__)
    parser.add_argument("--held-out", metavar="WORK", help="what training/train.py left out")
    parser.add_argument("--most", type=int, default=16, help="cases of a kind")
    parser.add_argument("--afresh", action="store_true", help="without `previous`")
    arguments = parser.parse_args()
    columns, seen = defaultdict(lambda: defaultdict(list)), Counter()
    for case in load_cases(arguments.data, arguments.kinds, arguments.every):
        seen[case.kind] += 1
        if seen[case.kind] > arguments.most:
            continue
        if arguments.held_out:
            weighed.NUMBERS = numbers_without(case.kind, arguments.held_out)
        scores = scores_of(case, not arguments.afresh)
        columns["before"][case.kind].append(scores[0])
        columns["after three"][case.kind].append(scores[-1])
        columns["error removed"][case.kind].append(1 - (1 - scores[-1]) / max(1 - scores[0], 1e-9))
        columns["strokes that harm"][case.kind].append(np.mean(np.diff(scores) < -0.01))
    print_table(columns)


if __name__ == "__main__":
    main()
