"""How many corrective strokes a simulated user needs to reach an IoU of 0.85.

python benchmarks/strokes.py DATA

After each answer the user paints the right class along the middle of the largest error. A case that
is not done after 20 strokes counts as 20.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

from cases import load_cases
from peers import peers_for
from quality import case_parser, iou, print_table
from simulated_user import GOAL, MOST_STROKES, corrections

from napari_divmbest import Segmenter


def strokes_needed(case, answer):
    states = islice(corrections(answer, case.scribbles, case.truth), MOST_STROKES)
    return next((count for count, (_, score) in enumerate(states) if score >= GOAL), MOST_STROKES)


def measure(case, tools):
    """Strokes for each tool, and two IoUs of ours."""
    segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
    answers = {"best of 5": lambda scribbles: segmenter.segment(scribbles).labels}
    for name, peer in peers_for(case).items():
        answers[name] = lambda scribbles, peer=peer: [peer(replace(case, scribbles=scribbles))]
    strokes = {name: strokes_needed(case, answers[name]) for name in tools if name in answers}
    if "best of 5" not in strokes:
        return strokes, {}
    best = max(iou(labels, case.truth) for labels in answers["best of 5"](case.scribbles))
    states = corrections(lambda marks: answers["best of 5"](marks)[:1], case.scribbles, case.truth)
    _, (_, corrected) = islice(states, 2)
    return strokes, {"best of 5": float(best), "first, one more stroke": float(corrected)}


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
