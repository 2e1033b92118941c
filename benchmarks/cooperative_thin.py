"""What the discount does to the IoU. Slope 1 is no discount: a plain cut of the same costs."""

from collections import defaultdict

import numpy as np
from cases import load_cases
from quality import case_parser, iou, print_table

from napari_divmbest import Segmenter

COLUMNS = {
    "Plain": {"reading": "thin", "slope": 1},
    "Cooperative": {"reading": "thin"},
    "Plain, less smooth": {"reading": "thin", "slope": 1, "smoothness": 0.25},
    "Paper, plain": {"reading": "paper", "slope": 1},
    "Paper, cooperative": {"reading": "paper"},
}


def main():
    arguments = case_parser(__doc__).parse_args()
    columns = defaultdict(lambda: defaultdict(list))
    for case in load_cases(arguments.data, arguments.kinds, arguments.every):
        segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
        for heading, settings in COLUMNS.items():
            (labels,) = segmenter.segment(case.scribbles, m=1, **settings).labels
            columns[heading][case.kind].append(iou(labels, case.truth))
    print_table(columns)
    for kind in columns["Plain"]:
        plain, cooperative = (np.mean(columns[name][kind]) for name in ("Plain", "Cooperative"))
        print(f"{kind}: {(cooperative - plain) / (1 - plain):.0%} of the error removed")


if __name__ == "__main__":
    main()
