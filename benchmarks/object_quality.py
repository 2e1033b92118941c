"""Separate objects against two classical peers: F1, time beside the classes', and corrections.

python benchmarks/object_quality.py DATA [--peers] [--edits] [--kinds a,b]
"""

import argparse
from collections import defaultdict
from time import process_time

import numpy as np
from cases import geometric_mean, load_cases
from object_edits import errors_after_edits
from object_peers import PEERS
from rows import heading, show

from napari_divmbest import Segmenter
from napari_divmbest.objects.numbering import ious


def f1(labels, truth):
    """Of objects matched at an IoU over a half."""
    count = sum(len(np.unique(one[one > 0])) for one in (labels, truth))
    return 2 * np.count_nonzero(ious(labels, truth)[2] > 0.5) / count


def timed(case, **settings):
    start = process_time()
    segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
    return segmenter.segment(case.scribbles, **settings), process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--kinds", type=lambda text: text.split(","))
    parser.add_argument("--peers", action="store_true", help="run the peers too")
    parser.add_argument("--edits", action="store_true", help="make ten simulated edits")
    arguments = parser.parse_args()
    rows, ratios, edited = defaultdict(list), defaultdict(list), defaultdict(list)
    for case in load_cases(arguments.data, arguments.kinds, folder="objects"):
        if not rows:
            timed(case, objects=True, border=3)  # imports
        result, seconds = timed(case, objects=True, border=3)
        ratios[case.kind].append(seconds / timed(case)[1])
        scores = [f1(labels, case.truth) for labels in result.objects]
        peers = [f1(peer(case), case.truth) for peer in PEERS.values() if arguments.peers]
        rows[case.kind].append([scores[0], max(scores), *peers])
        if arguments.edits:
            edited[case.kind].append(errors_after_edits(case, result.objects))
    peers, ratio = list(PEERS) * arguments.peers, "Time over that of classes"
    edits = [
        "Errors before and after ten edits",
        "Cases that lose a third of them (all, of up to ten)",
    ] * arguments.edits
    heading("Kind", "Cases", "First", "Best of five", *peers, ratio, *edits)
    means = {kind: np.mean(scores, axis=0) for kind, scores in rows.items()}
    for kind, scores in means.items():
        cells = [*(f"{score:.2f}" for score in scores), f"{geometric_mean(ratios[kind]):.1f}"]
        if arguments.edits:
            before, after = np.transpose(edited[kind])
            met = np.where(before <= 10, after == 0, after <= before * 2 / 3)
            cells += [f"{before.sum()}, {after.sum()}", met.sum()]
        show(f"`{kind}`", len(rows[kind]), *cells)
    scores = np.mean(list(means.values()), axis=0)
    show("Mean", "", *(f"{score:.2f}" for score in scores), "", *[""] * len(edits))


if __name__ == "__main__":
    main()
