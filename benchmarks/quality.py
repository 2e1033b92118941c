"""How close the candidates come to the truth, with one set of defaults for every kind of image.

python benchmarks/quality.py DATA [--held-out WORK] [--deep] [--spread] [--peers]

With --held-out, each kind is segmented by a weigher that has seen neither it nor its relatives.
Those are trained first, unless the folder WORK has them.
"""

import argparse
import subprocess
import sys
from collections import defaultdict
from contextlib import nullcontext
from itertools import combinations, groupby
from pathlib import Path

import numpy as np
from cases import first_few, load_cases
from encodings_kept import kept_encodings
from groups import GROUPS, numbers_without
from peers import peers_for

from napari_divmbest import Segmenter
from napari_divmbest.evidence.cues import weighed


def iou(labels, truth):
    """The object's IoU for two classes, the mean over classes for more. Truth 0 is ignored."""
    labels, truth = labels[truth > 0], truth[truth > 0]
    classes = np.flatnonzero(np.bincount(truth))
    scored = classes[1:] if len(classes) == 2 else classes
    return np.mean(
        [
            np.count_nonzero((labels == c) & (truth == c))
            / np.count_nonzero((labels == c) | (truth == c))
            for c in scored
        ]
    )


def print_table(columns, digits=3):
    """`columns` maps a heading to {kind: values}. A column that lacks a kind has no mean."""
    kinds = sorted({kind for column in columns.values() for kind in column})
    print("| Kind |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    means = [[np.mean(column.get(kind, np.nan)) for column in columns.values()] for kind in kinds]
    for kind, row in zip([*kinds, "**mean**"], [*means, np.mean(means, axis=0)], strict=True):
        cells = ("-" if np.isnan(value) else f"{value:.{digits}f}" for value in row)
        print(f"| {kind} |", " | ".join(cells), "|")


def case_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="the folder that holds cases/")
    parser.add_argument("--kinds", nargs="+", help="only these kinds")
    parser.add_argument("--every", type=int, default=1, help="only every nth case of each kind")
    return parser


def spread(labelings):
    """The mean share of the pixels on which two candidates differ."""
    return np.mean([np.mean(first != second) for first, second in combinations(labelings, 2)] or 0)


def measure(case, is_deep, arguments):
    segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
    result = segmenter.segment(case.scribbles)
    scores = [iou(labels, case.truth) for labels in result.labels]
    figures = {"first": scores[0], "best of 5": max(scores)}
    if arguments.spread:
        low, usual, high = (spread(result.with_diversity(value)) for value in (0.25, 1, 4))
        figures["spread grows"] = low < usual < high
    if is_deep:
        work = arguments.held_out
        with kept_encodings(work / "encodings", case) if work else nullcontext():
            result = segmenter.segment(case.scribbles, features="deep")
        deep = [iou(labels, case.truth) for labels in result.labels]
        figures |= {"deep, first": deep[0], "deep, best of 5": max(deep)}
        figures["deep's gain"] = deep[0] - scores[0]
    for name, peer in peers_for(case).items() if arguments.peers else ():
        figures[name] = iou(peer(case), case.truth)
    return figures


def main():
    parser = case_parser(__doc__)
    parser.add_argument("--held-out", type=Path, metavar="WORK", help="as for training/train.py")
    parser.add_argument("--deep", action="store_true", help="also deep features, on a few cases")
    parser.add_argument("--spread", action="store_true", help="does it grow with the diversity?")
    parser.add_argument("--peers", action="store_true", help="also run the classical peers")
    arguments = parser.parse_args()
    work, columns = arguments.held_out, defaultdict(lambda: defaultdict(list))
    if work and not all(numbers_without(group[0], work).exists() for group in GROUPS):
        script = Path(__file__).parents[1] / "training" / "train.py"
        subprocess.run(
            [sys.executable, script, arguments.data, work, "--only", "held-out"], check=True
        )
    cases = load_cases(arguments.data, arguments.kinds, arguments.every)
    for kind, group in groupby(cases, lambda case: case.kind):
        if work:
            weighed.NUMBERS = numbers_without(kind, work)
        some = list(group)
        for index, case in enumerate(some):
            is_deep = arguments.deep and index < len(first_few(some))
            for name, value in measure(case, is_deep, arguments).items():
                columns[name][kind].append(value)
    print_table(columns)


if __name__ == "__main__":
    main()
