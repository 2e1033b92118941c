"""How close the candidates come to the truth, with one set of defaults for every kind of image.

python benchmarks/quality.py DATA [--deep] [--peers]
"""

import argparse
from collections import defaultdict

import numpy as np
from cases import load_cases
from peers import peers_for

from napari_divmbest import segment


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


def main():
    parser = case_parser(__doc__)
    parser.add_argument("--deep", action="store_true", help='also run features="deep"')
    parser.add_argument("--peers", action="store_true", help="also run the classical peers")
    arguments = parser.parse_args()
    columns = defaultdict(lambda: defaultdict(list))
    for case in load_cases(arguments.data, arguments.kinds, arguments.every):
        for features in ["standard", "deep"][: 1 + arguments.deep]:
            result = segment(
                case.image, case.scribbles, 5, case.channel_axis, case.spacing, features=features
            )
            scores = [iou(labels, case.truth) for labels in result.labels]
            columns[f"{features}, first"][case.kind].append(scores[0])
            columns[f"{features}, best of 5"][case.kind].append(max(scores))
        for name, peer in peers_for(case).items() if arguments.peers else ():
            columns[name][case.kind].append(iou(peer(case), case.truth))
    print_table(columns)


if __name__ == "__main__":
    main()
