"""How many corrective strokes a simulated user needs to reach an IoU of 0.85.

python benchmarks/strokes.py DATA

After each answer the user paints the right class along the middle of the largest error. A case that
is not done after 20 strokes counts as 20.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from cases import load_cases
from peers import peers_for
from quality import case_parser, iou, print_table
from scipy import ndimage
from skimage.morphology import skeletonize

from napari_divmbest import Segmenter

GOAL, MOST_STROKES = 0.85, 20
REACH = 20  # pixels that a stroke runs to either side of its centre


def add_stroke(scribbles, labels, truth):
    """A three-pixel brush on the skeleton of the largest error, in one slice, at its widest."""
    pieces = []
    for value in np.unique(truth[truth > 0]):
        parts, count = ndimage.label((truth == value) & (labels != value) & (scribbles == 0))
        if count:
            sizes = np.bincount(parts.ravel())[1:]
            pieces.append((sizes.max(), value, parts == sizes.argmax() + 1))
    if not pieces:
        return scribbles
    _, value, error = max(pieces, key=lambda piece: piece[:2])
    plane = np.unravel_index(error.sum(axis=(-2, -1)).argmax(), error.shape[:-2])
    error = error[plane]
    skeleton = skeletonize(error)
    depth = ndimage.distance_transform_edt(np.pad(error, 1))[1:-1, 1:-1]
    centre = np.unravel_index((depth * skeleton).argmax(), error.shape)
    window = np.zeros_like(error)
    window[tuple(slice(max(at - REACH, 0), at + REACH + 1) for at in centre)] = True
    lines, _ = ndimage.label(skeleton & window, np.ones((3, 3)))
    scribbles = scribbles.copy()
    scribbles[plane][ndimage.binary_dilation(lines == lines[centre]) & error] = value
    return scribbles


def correct(case, answer, most=MOST_STROKES, goal=GOAL):
    """The IoU before any corrective stroke and after each, until the goal or the limit."""
    scribbles, scores = case.scribbles, []
    while True:
        labels = max(answer(scribbles), key=lambda labels: iou(labels, case.truth))
        scores.append(iou(labels, case.truth))
        if scores[-1] >= goal or len(scores) > most:
            return scores
        scribbles = add_stroke(scribbles, labels, case.truth)


def measure(case, tools):
    """Strokes for each tool, and two IoUs of ours."""
    segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
    answers = {"best of 5": lambda scribbles: segmenter.segment(scribbles).labels}
    for name, peer in peers_for(case).items():
        answers[name] = lambda scribbles, peer=peer: [peer(replace(case, scribbles=scribbles))]
    # The last stroke's answer would not change the count.
    runs = {
        name: correct(case, answers[name], MOST_STROKES - 1) for name in tools if name in answers
    }
    strokes = {name: len(run) - (run[-1] >= GOAL) for name, run in runs.items()}
    if "best of 5" not in runs:
        return strokes, {}
    first = correct(case, lambda scribbles: segmenter.segment(scribbles, m=1).labels, 1, np.inf)
    return strokes, {"best of 5": runs["best of 5"][0], "first, one more stroke": first[1]}


def main():
    parser = case_parser(__doc__)
    parser.add_argument("--tools", nargs="+", default=["best of 5", "forest", "grabCut"])
    arguments = parser.parse_args()
    tables = [defaultdict(lambda: defaultdict(list)) for _ in range(2)]
    for case in load_cases(arguments.data, arguments.kinds, arguments.every):
        figures = measure(case, arguments.tools)
        print(case.kind, case.name, *figures, flush=True)
        for table, row in zip(tables, figures, strict=True):
            for name, value in row.items():
                table[name][case.kind].append(value)
    print("\nStrokes to reach", GOAL)
    print_table(tables[0], digits=1)
    if tables[1]:
        print("\nIoU")
        print_table(tables[1])


if __name__ == "__main__":
    main()
