"""The time of segmenting, as a share of the forest peer's.

python benchmarks/segment_speed.py DATA
"""

import time
from collections import defaultdict

import numpy as np
from cases import geometric_mean, load_cases
from peers import forest
from quality import case_parser
from simulated_user import add_stroke

from napari_divmbest import Segmenter, segment


def timed(function, *arguments):
    start = time.perf_counter()
    outcome = function(*arguments)
    return time.perf_counter() - start, outcome


def measure(case):
    """Seconds for the peer, for a fresh `segment`, and for the answers to one more stroke."""
    peer, _ = timed(forest, case)
    cold, result = timed(segment, case.image, case.scribbles, 5, case.channel_axis, case.spacing)
    segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
    segmenter.segment(case.scribbles)
    more = add_stroke(case.scribbles, result.labels[0], case.truth)
    warm, _ = timed(segmenter.segment, more)
    preview, _ = timed(segmenter.preview, case.scribbles)
    return peer, cold, warm, preview


def main():
    arguments = case_parser(__doc__).parse_args()
    cases = list(load_cases(arguments.data, arguments.kinds, arguments.every))
    segment(np.eye(64), np.eye(64, dtype=int) + 2 * np.eye(64, k=9, dtype=int))  # pay for imports
    times = defaultdict(list)
    for case in cases:
        times[case.kind].append(measure(case))
    times["**all**"] = [row for rows in times.values() for row in rows]
    print("| Kind | Forest, s | `segment`, s | Speed-up | Least | Next stroke | Preview |")
    print("|---" * 7 + "|")
    for kind, rows in times.items():
        peer, cold, warm, preview = map(geometric_mean, zip(*rows, strict=True))
        least = min(row[0] / row[1] for row in rows)
        print(
            f"| {kind} | {peer:.2f} | {cold:.2f} | {peer / cold:.1f}x | {least:.1f}x "
            f"| {peer / warm:.1f}x | {peer / preview:.0f}x |"
        )


if __name__ == "__main__":
    main()
